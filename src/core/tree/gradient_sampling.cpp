#include "core/tree/gradient_sampling.h"

#include <cmath>

#include "core/base/buffer.h"
#include "core/base/exact_sum.h"
#include "core/tree/sampling.h"

namespace histboost {
namespace {

// How much a hessian counts beside a gradient.
constexpr double kHessianWeight = 0.1;

// The size from which a row is always kept: the one at which the probabilities add up to `wanted`. Each pass sets those
// rows aside, and shares what is left among the others.
double find_threshold(Context& context, Span<const double> sizes, double wanted) {
  constexpr int kMaxPasses = 8;
  double threshold = kInfinity;
  double certain_rows = 0;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    const double rest =
        sum_over_rows(context, sizes.size(), [=](size_t row) { return sizes[row] < threshold ? sizes[row] : 0; });
    threshold = rest / (wanted - certain_rows);
    const double count =
        sum_over_rows(context, sizes.size(), [=](size_t row) { return sizes[row] < threshold ? 0.0 : 1.0; });
    if (count - certain_rows <= wanted / 1000 || count >= wanted) break;
    certain_rows = count;
  }
  return threshold;
}

}  // namespace

void sample_by_gradient(Context& context, Span<const Gradient> gradients, const RowInfo& info, double fraction,
                        Random tree, Span<Gradient> out) {
  constexpr size_t kBlock = 16384;
  const size_t rows = info.rows;
  const Buffer<double> sizes(rows);
  context.parallel_blocks(rows, kBlock, [&](size_t begin, size_t end, int) {
    for (size_t row = begin; row < end; ++row) {
      double square = 0;
      for (size_t cell = row; cell < gradients.size(); cell += rows) {
        const Derivatives own{gradients[cell].g, gradients[cell].h};
        square += own.g * own.g + kHessianWeight * own.h * own.h;
      }
      sizes[row] = std::sqrt(square);
    }
  });
  const double active_rows =
      sum_over_rows(context, rows, [at = sizes.data()](size_t row) { return at[row] == 0 ? 0.0 : 1.0; });
  const double threshold = find_threshold(context, sizes, fraction * active_rows);

  const Random random = stream(tree, Draw::rows);
  context.parallel_blocks(rows, kBlock, [&](size_t begin, size_t end, int) {
    for (size_t row = begin; row < end; ++row) {
      const double probability = sizes[row] < threshold ? sizes[row] / threshold : 1;
      const double weight = random.uniform(info.first_row + row) < probability ? 1 / probability : 0;
      for (size_t cell = row; cell < gradients.size(); cell += rows) {
        out[cell] = weighted({gradients[cell].g, gradients[cell].h}, weight);
      }
    }
  });
}

}  // namespace histboost
