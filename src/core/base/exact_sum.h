#pragma once

#include <array>
#include <cmath>

#include "core/base/context.h"

namespace histboost {

// A sum of up to 2^31 doubles with no rounding on the way, and so with the same result in any order.
// It is one long fixed-point number in base 2^32, whose digits are wide enough to put off carrying until the end.
class ExactSum {
 public:
  static constexpr size_t kDigits = 68;

  // What a finite number adds to three digits, from the `first` up.
  struct Parts {
    unsigned first;
    int64_t amounts[3];
  };

  HB_HD static bool is_finite(double x) { return (bit_cast<uint64_t>(x) >> 52 & 0x7ff) != 0x7ff; }

  HB_HD static Parts parts_of(double x) {
    const auto bits = bit_cast<uint64_t>(x);
    const auto exponent = static_cast<unsigned>(bits >> 52) & 0x7ff;
    const uint64_t mantissa = (bits & 0xfffffffffffff) | (static_cast<uint64_t>(exponent != 0) << 52);
    const unsigned position = larger(exponent, 1U);
    const uint64_t upper = mantissa >> (32 - position % 32);
    const int64_t sign = x < 0 ? -1 : 1;
    return {position / 32,
            {sign * static_cast<uint32_t>(mantissa << (position % 32)), sign * static_cast<uint32_t>(upper),
             sign * static_cast<uint32_t>(upper >> 32)}};
  }

  void add(double x) {
    if (!is_finite(x)) {
      not_finite_ += x;
      return;
    }
    const Parts parts = parts_of(x);
    HB_UNROLL for (unsigned i = 0; i < 3; ++i) add_to_digit(parts.first + i, parts.amounts[i]);
  }

  void add_to_digit(size_t digit, int64_t amount) { digits_[digit] += amount; }

  void add(const ExactSum& other) {
    for (size_t i = 0; i < digits_.size(); ++i) digits_[i] += other.digits_[i];
    not_finite_ += other.not_finite_;
  }

  double value() const {
    if (not_finite_ != 0) return not_finite_;
    auto digits = digits_;
    carry(digits);
    const bool negative = digits.back() < 0;
    if (negative) {
      for (int64_t& digit : digits) digit = -digit;
      carry(digits);
    }
    double sum = 0;
    for (size_t i = 0; i < digits.size(); ++i) {
      if (digits[i] != 0) sum += std::ldexp(static_cast<double>(digits[i]), 32 * static_cast<int>(i) - 1075);
    }
    return negative ? -sum : sum;
  }

 private:
  using Digits = std::array<int64_t, kDigits>;

  // Brings every digit but the last into [0, 2^32); the last then holds the sign.
  static void carry(Digits& digits) {
    for (size_t i = 0; i + 1 < digits.size(); ++i) {
      digits[i + 1] += digits[i] >> 32;
      digits[i] &= 0xffffffff;
    }
  }

  Digits digits_{};  // digit i counts units of 2^(32 i - 1075)
  double not_finite_ = 0;
};

// Writes `count` terms, from the `first` on.
using FillTerms = std::function<void(size_t first, size_t count, double* terms)>;

// Fills with term(i) for each i. It borrows the `term`.
template <class Term>
FillTerms fill_with(Simd simd, const Term& term) {
  return [simd, &term](size_t first, size_t count, double* terms) {
    for_each_wide_lane(simd, count, [&, first, terms](size_t i) { terms[i] = term(first + i); });
  };
}

// The exact sum of `count` terms, on all threads. If there are `weights`, each term is multiplied by its own, and one
// with no weight counts as zero even if it is not finite.
ExactSum sum_blocks(Context& context, size_t count, const FillTerms& fill, const double* weights);

template <class Term>
ExactSum sum_terms(Context& context, size_t count, const Term& term, const double* weights = nullptr) {
  return sum_blocks(context, count, fill_with(context.simd(), term), weights);
}

// Replaces each sum by its total over the ranks.
inline void add_up(Communicator ranks, Span<ExactSum> sums) {
  ranks.allreduce_each("adding up over the rows", sums, [](ExactSum sum, const ExactSum& other) {
    sum.add(other);
    return sum;
  });
}

// Of the terms of all the ranks that share the rows.
template <class Term>
double sum_over_rows(Context& context, size_t count, const Term& term) {
  ExactSum sum = sum_terms(context, count, term);
  add_up(context.across_rows(), {&sum, 1});
  return sum.value();
}

// Of this process's terms.
template <class Term>
double exact_sum(Context& context, size_t count, const Term& term) {
  return sum_terms(context, count, term).value();
}

}  // namespace histboost
