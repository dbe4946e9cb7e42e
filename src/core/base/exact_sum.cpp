#include "core/base/exact_sum.h"

namespace histboost {

ExactSum sum_blocks(Context& context, size_t count, const FillTerms& fill, const double* weights) {
  std::vector<ExactSum> sums(context.threads());
  context.parallel_blocks(count, 16384, [&](size_t begin, size_t end, int thread) {
    // Terms of a like size add to the same digits, so with one sum each would wait for the last.
    std::array<ExactSum, 2> parts;
    std::array<double, 256> terms;
    for (size_t first = begin; first < end; first += terms.size()) {
      const size_t size = smaller(terms.size(), end - first);
      fill(first, size, terms.data());
      if (weights != nullptr) {
        for_each_lane(context.simd(), size, [own = weights + first, to = terms.data()](size_t i) {
          const double product = own[i] * to[i];
          to[i] = own[i] > 0 ? product : 0;
        });
      }
      for (size_t i = 0; i < size; ++i) parts[i % 2].add(terms[i]);
    }
    for (const ExactSum& part : parts) sums[thread].add(part);
  });
  for (size_t i = 1; i < sums.size(); ++i) sums[0].add(sums[i]);
  return sums[0];
}

}  // namespace histboost
