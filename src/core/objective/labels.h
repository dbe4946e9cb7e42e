#pragma once

#include <algorithm>
#include <string>

#include "core/base/error.h"
#include "core/data/row_info.h"

namespace histboost {

constexpr const char* kThisObjective = "this objective";

// Throws at the first label that is not accepted. `whose` names the labels and `use` what they are for.
template <class Accepts>
void check_each_label(const RowInfo& info, const std::string& whose, const std::string& wanted, const std::string& use,
                      const Accepts& accepts) {
  const double* refused = std::find_if_not(info.labels.begin(), info.labels.end(), accepts);
  if (refused == info.labels.end()) return;
  fail("The labels of ", whose, " must be ", wanted, " for ", use, ", but row ",
       (refused - info.labels.begin()) % info.rows + 1, " has ", *refused, ".");
}

void check_has_labels(const RowInfo& info, const std::string& whose);
void check_one_target(const RowInfo& info, const std::string& whose);
void check_class_labels(const RowInfo& info, size_t classes, const std::string& whose, const std::string& use);

// The labels as degrees of relevance: with an exponential or a linear gain, or as relevant or not.
void check_graded_labels(const RowInfo& info, bool exponential_gain, const std::string& whose, const std::string& use);
void check_binary_labels(const RowInfo& info, const std::string& whose, const std::string& use);

// Throws unless the rows of each query agree on its weight, apart from those whose weight is zero.
void check_query_weights(const RowInfo& info, const std::string& whose, const std::string& use);

// Throws unless every row has bounds that hold some positive time.
void check_bounds(const RowInfo& info, const std::string& whose, const std::string& use);

}  // namespace histboost
