#include "core/base/exact_sum.h"

namespace histboost {
namespace {

constexpr size_t kBlockTerms = 256;

// Adds the leading bits of some terms to a sum, leaves what remains of each, and returns a bound on those remainders.
//
// Adding `grid` and taking it away again rounds a term to a multiple of grid's last digit, with no error in what is
// left (Rump, Ogita and Oishi, 2008). The grid is so far above the largest term that those multiples add up with no
// rounding either, in any order, and so in vector lanes.
double add_leading_bits(double* terms, size_t count, double largest, ExactSum& sum) {
  const double grid = bit_cast<double>(bit_cast<uint64_t>(largest) & 0x7ff0000000000000) * (8.0 * kBlockTerms);
  double leading = 0;
  uint64_t remains = 0;
#pragma omp simd reduction(+ : leading) reduction(| : remains)
  for (size_t i = 0; i < count; ++i) {
    const double part = (terms[i] + grid) - grid;
    leading += part;
    terms[i] -= part;
    remains |= bit_cast<uint64_t>(terms[i]) << 1;
  }
  sum.add(leading);
  return remains == 0 ? 0 : grid * 0x1p-52;
}

// Each pass takes about 40 bits, so three leave nothing of most terms. Whatever is left goes in one by one.
void add_block(double* terms, size_t count, ExactSum& sum) {
  int64_t top = 0;  // magnitudes order as their bits do, with infinity and NaN on top
#pragma omp simd reduction(max : top)
  for (size_t i = 0; i < count; ++i) top = larger(top, bit_cast<int64_t>(terms[i]) & INT64_MAX);
  auto largest = bit_cast<double>(top);
  for (int pass = 0; pass < 3 && largest > 0x1p-900 && largest < 0x1p900; ++pass) {
    largest = add_leading_bits(terms, count, largest, sum);
  }
  for (size_t i = 0; largest != 0 && i < count; ++i) sum.add(terms[i]);
}

}  // namespace

ExactSum sum_blocks(Context& context, size_t count, const FillTerms& fill, const double* weights) {
  std::vector<ExactSum> sums(context.threads());
  context.parallel_blocks(count, 16384, [&](size_t begin, size_t end, int thread) {
    ExactSum own;
    std::array<double, kBlockTerms> terms;
    for (size_t first = begin; first < end; first += terms.size()) {
      const size_t size = smaller(terms.size(), end - first);
      fill(first, size, terms.data());
      if (weights != nullptr) {
        for_each_lane(context.simd(), size, [by = weights + first, to = terms.data()](size_t i) {
          const double product = by[i] * to[i];
          to[i] = by[i] > 0 ? product : 0;
        });
      }
      vectorised(context.simd(), [&] { add_block(terms.data(), size, own); });
    }
    sums[thread].add(own);
  });
  for (size_t i = 1; i < sums.size(); ++i) sums[0].add(sums[i]);
  return sums[0];
}

}  // namespace histboost
