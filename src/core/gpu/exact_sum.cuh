#pragma once

#include "core/base/exact_sum.h"
#include "core/gpu/device.cuh"

namespace histboost::gpu {

// A number to add up, and one to count beside it.
struct Summand {
  double value;
  int64_t count = 0;
};

// A row with no weight counts as zero, even if its term is not finite. There may be no `weights`.
__device__ inline Summand weighted_term(double term, const double* weights, size_t row) {
  if (weights == nullptr) return {term};
  return {weights[row] > 0 ? weights[row] * term : 0};
}

namespace summing {

constexpr int kThreads = 256;

// A thread keeps the digits of an ExactSum that numbers from about 1e-28 to 1e19 fall in. Others are rare, and go
// straight to the totals.
constexpr unsigned kFirstDigit = 29;
constexpr unsigned kOwnDigits = 7;

struct Totals {
  int64_t digits[ExactSum::kDigits];
  int64_t count;
  double not_finite;

  double value() const {
    ExactSum sum;
    sum.add(not_finite);
    for (size_t digit = 0; digit < ExactSum::kDigits; ++digit) sum.add_to_digit(digit, digits[digit]);
    return sum.value();
  }
};

struct OwnTotals {
  int64_t values[kOwnDigits + 1] = {};  // the count is last

  __device__ OwnTotals operator+(OwnTotals other) const {
    for (unsigned i = 0; i <= kOwnDigits; ++i) other.values[i] += values[i];
    return other;
  }
};

// Adds the share of the terms that falls to one of some `blocks`.
template <class Term>
__device__ void add_share(size_t block, size_t blocks, size_t count, const Term& term, Totals* totals) {
  OwnTotals own;
  for (size_t i = block * kThreads + threadIdx.x; i < count; i += blocks * kThreads) {
    const Summand summand = term(i);
    own.values[kOwnDigits] += summand.count;
    if (summand.value == 0) continue;
    if (!ExactSum::is_finite(summand.value)) {
      atomicAdd(&totals->not_finite, summand.value);
      continue;
    }
    const ExactSum::Parts parts = ExactSum::parts_of(summand.value);
    const bool is_own = parts.first - kFirstDigit <= kOwnDigits - 3;
#pragma unroll
    for (unsigned k = 0; k < 3; ++k) {
      if (!is_own) atomic_add(&totals->digits[parts.first + k], parts.amounts[k]);
#pragma unroll
      for (unsigned digit = 0; digit < kOwnDigits; ++digit) {
        if (is_own && parts.first + k == kFirstDigit + digit) own.values[digit] += parts.amounts[k];
      }
    }
  }
  own = block_reduce<kThreads>(own);
  if (threadIdx.x != 0) return;
#pragma unroll
  for (unsigned digit = 0; digit <= kOwnDigits; ++digit) {
    if (own.values[digit] != 0)
      atomic_add(digit < kOwnDigits ? &totals->digits[kFirstDigit + digit] : &totals->count, own.values[digit]);
  }
}

template <class Term>
__global__ void __launch_bounds__(kThreads) add_terms(size_t count, Term term, Totals* totals) {
  add_share(blockIdx.x, gridDim.x, count, term, totals);
}

}  // namespace summing

// Adds up terms on the device as ExactSum does on the host.
class ExactSummer {
 public:
  explicit ExactSummer(const Stream& stream) : stream_(stream) {}

  // The totals of term(0), ..., term(count - 1), which are Summands.
  template <class Term>
  Summand sum(size_t count, const Term& term) {
    using namespace summing;
    Totals* totals = totals_.reserve(1);
    stream_.clear(totals, 1);
    const size_t blocks = smaller<size_t>(4 * stream_.processors(), divide_up(count, kThreads));
    stream_.launch(add_terms<Term>, {dim3(blocks), kThreads}, count, term, totals);
    Totals* found = host_totals_.reserve(1);
    stream_.download<Totals>({found, 1}, totals);
    return {found->value(), found->count};
  }

 private:
  const Stream& stream_;
  DeviceArray<summing::Totals> totals_;
  PinnedArray<summing::Totals> host_totals_;
};

}  // namespace histboost::gpu
