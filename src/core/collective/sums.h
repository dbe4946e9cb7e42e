#pragma once

// Exact sums over every rank's terms.

#include "core/base/exact_sum.h"
#include "core/collective/group.h"

namespace histboost {

inline void add_up(Group group, Span<ExactSum> sums) {
  group.fold_each("adding up over the rows", sums, [](ExactSum sum, const ExactSum& other) {
    sum.add(other);
    return sum;
  });
}

template <class Term>
double exact_sum(Context& context, Group group, size_t count, const Term& term) {
  ExactSum sum = sum_terms(context, count, term);
  add_up(group, {&sum, 1});
  return sum.value();
}

}  // namespace histboost
