#include "core/base/exact_sum.h"

#include <cmath>

namespace histboost {
namespace {

// Brings every digit but the last into [0, 2^32); the last then holds the sign.
template <class Digits>
void carry(Digits& digits) {
  for (size_t i = 0; i + 1 < digits.size(); ++i) {
    digits[i + 1] += digits[i] >> 32;
    digits[i] &= 0xffffffff;
  }
}

}  // namespace

void ExactSum::add(const ExactSum& other) {
  for (size_t i = 0; i < digits_.size(); ++i) digits_[i] += other.digits_[i];
  not_finite_ += other.not_finite_;
}

double ExactSum::value() const {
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
    sum += std::ldexp(static_cast<double>(digits[i]), 32 * static_cast<int>(i) - 1075);
  }
  return negative ? -sum : sum;
}

}  // namespace histboost
