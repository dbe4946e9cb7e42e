#include "core/objective/ordinal.h"

namespace histboost {
namespace {

// The loss of a row whose class lies between the cut points `lower` and `upper` has three terms:
//
//   -log sigmoid(upper - score) - log sigmoid(score - lower) - log(1 - exp(lower - upper))
//
// These are the sums over a class's rows of the derivatives of the first two. The third is the same for all of them.
enum ClassSum { kWeight, kRows, kUpperPull, kUpperBend, kLowerPull, kLowerBend, kClassSums };

// By class, and within that by ClassSum. add(row, sums) adds a row to the sums of its class.
template <class Add>
std::vector<double> sum_by_class(Context& context, const RowInfo& info, size_t classes, const Add& add) {
  constexpr size_t kBlock = 8192;
  std::vector<std::vector<ExactSum>> by_thread(context.threads());
  context.parallel_blocks(info.rows, kBlock, [&](size_t begin, size_t end, int thread) {
    by_thread[thread].resize(classes * kClassSums);
    for (size_t row = begin; row < end; ++row) {
      ExactSum* sums = &by_thread[thread][static_cast<size_t>(info.labels[row]) * kClassSums];
      sums[kWeight].add(info.weight(row));
      sums[kRows].add(info.weight(row) > 0 ? 1 : 0);
      add(row, sums);
    }
  });
  std::vector<ExactSum> totals(classes * kClassSums);
  for (const std::vector<ExactSum>& own : by_thread) {
    for (size_t i = 0; i < own.size(); ++i) totals[i].add(own[i]);
  }
  add_up(context.across_rows(), totals);
  std::vector<double> values(totals.size());
  std::transform(totals.begin(), totals.end(), values.begin(), [](const ExactSum& sum) { return sum.value(); });
  return values;
}

double sum_over_classes(const std::vector<double>& sums, ClassSum which) {
  double total = 0;
  for (size_t i = which; i < sums.size(); i += kClassSums) total += sums[i];
  return total;
}

// A class with no rows is given a tenth of one. That keeps its cut points apart and finite, and its chance above zero.
void fill_empty_classes(std::vector<double>& sums) {
  const double weight = 0.1 * sum_over_classes(sums, kWeight) / sum_over_classes(sums, kRows);
  for (size_t first = 0; first < sums.size(); first += kClassSums) {
    if (sums[first + kWeight] > 0) continue;
    sums[first + kWeight] = weight;
    if (first == 0) sums[kUpperPull] = weight;
    if (first + kClassSums == sums.size()) sums[first + kLowerPull] = weight;
  }
}

// So that rounding a step cannot close it.
constexpr double kLeastGap = 1e-5;

// Newton's step for all the cut points at once. Each bounds two classes, so the hessian is tridiagonal.
std::vector<double> cut_steps(const std::vector<double>& cuts, const std::vector<double>& sums) {
  const size_t count = cuts.size();
  const auto sum = [&](size_t k, ClassSum which) { return sums[k * kClassSums + which]; };
  std::vector<double> steps(count), bends(count), couplings(count);
  for (size_t k = 0; k < count; ++k) {
    steps[k] = sum(k, kUpperPull) - sum(k + 1, kLowerPull);
    bends[k] = sum(k, kUpperBend) + sum(k + 1, kLowerBend) + 1e-12 * (sum(k, kWeight) + sum(k + 1, kWeight));
  }
  std::vector<double> diagonal = bends;
  for (size_t k = 1; k < count; ++k) {
    const double odds = 1 / (math::exp(larger(cuts[k] - cuts[k - 1], kLeastGap)) - 1);
    steps[k - 1] -= sum(k, kWeight) * odds;
    steps[k] += sum(k, kWeight) * odds;
    couplings[k] = sum(k, kWeight) * odds * (1 + odds);
    // Elimination, in a form that does not subtract the coupling from itself.
    const double share = couplings[k] / (diagonal[k - 1] + couplings[k]);
    diagonal[k] += share * diagonal[k - 1];
    diagonal[k - 1] += couplings[k];
    steps[k] += share * steps[k - 1];
  }
  for (size_t k = count; k-- > 0;) {
    steps[k] = (steps[k] + (k + 1 < count ? couplings[k + 1] * steps[k + 1] : 0)) / diagonal[k];
  }

  // Moving them all alike is the same as moving the score, which its own tree does.
  const double shift = std::inner_product(steps.begin(), steps.end(), bends.begin(), 0.0) /
                       std::accumulate(bends.begin(), bends.end(), 0.0);
  for (size_t k = 0; k < count; ++k) {
    steps[k] = fabs(steps[k] - shift) < 1e-9 ? 0 : std::clamp(steps[k] - shift, -1.0, 1.0);
    if (k == 0) continue;
    const double gap = cuts[k] - cuts[k - 1];
    steps[k] = larger(steps[k], steps[k - 1] + larger(gap / 2, kLeastGap) - gap);
  }
  return steps;
}

}  // namespace

std::vector<double> Ordinal::estimate_scores(Context& context, const RowInfo& info) const {
  std::vector<double> sums = sum_by_class(context, info, classes, [](size_t /*row*/, ExactSum* /*sums*/) {});
  fill_empty_classes(sums);
  std::vector<double> margins(classes);
  for (size_t k = classes - 1; k > 0; --k) {
    margins[k] = sums[k * kClassSums + kWeight] + (k + 1 < classes ? margins[k + 1] : 0);
  }
  double below = 0;
  for (size_t k = 1; k < classes; ++k) {
    below += sums[(k - 1) * kClassSums + kWeight];
    margins[k] = math::log(below / margins[k]);
  }
  return margins;
}

void Ordinal::to_margins(Span<double> scores) {
  if (std::is_sorted(scores.begin() + 1, scores.end())) return;
  fail("`base_score` must be a score, and then any cut points in rising order.");
}

// A cut point that is below an earlier one counts as equal to it, so no probability is negative.
void Ordinal::to_responses(Context& context, Span<double> margins) const {
  const size_t rows = margins.size() / classes;
  context.parallel_blocks(rows, 4096, [&](size_t begin, size_t end, int) {
    for (size_t row = begin; row < end; ++row) {
      const double score = margins[row];
      double lower = -kInfinity;
      double above = 1;  // the chance of a class from this one up
      for (size_t k = 0; k + 1 < classes; ++k) {
        const double upper = larger(margins[(k + 1) * rows + row], lower);
        margins[k * rows + row] = math::sigmoid(upper - score) * above * (1 - math::exp(lower - upper));
        lower = upper;
        above = math::sigmoid(score - upper);
      }
      margins[(classes - 1) * rows + row] = above;
    }
  });
}

void Ordinal::compute_gradients(Context& context, const RowInfo& info, Span<const double> margins, Random /*round*/,
                                Gradient* gradients) const {
  const size_t rows = info.rows;
  std::vector<double> sums = sum_by_class(context, info, classes, [&](size_t row, ExactSum* own) {
    const auto k = static_cast<size_t>(info.labels[row]);
    const double above = k + 1 < classes ? math::sigmoid(margins[row] - margins[(k + 1) * rows + row]) : 0;
    const double below = k > 0 ? math::sigmoid(margins[k * rows + row] - margins[row]) : 0;
    const double weight = info.weight(row);
    gradients[row] =
        weighted({above - below, larger(above * (1 - above) + below * (1 - below), kLeastHessian)}, weight);
    if (weight == 0) return;
    own[kUpperPull].add(weight * above);
    own[kUpperBend].add(weight * above * (1 - above));
    own[kLowerPull].add(weight * below);
    own[kLowerBend].add(weight * below * (1 - below));
  });
  fill_empty_classes(sums);

  std::vector<double> cuts(classes - 1);
  for (size_t k = 1; k < classes; ++k) {
    cuts[k - 1] = weighted_mean(context, info, [own = margins.data() + k * rows](size_t row) { return own[row]; });
  }
  // Every row that has weight asks for the same step, so that is the value of a leaf that has them all.
  const std::vector<double> steps = cut_steps(cuts, sums);
  context.parallel_blocks(rows, 32768, [&](size_t begin, size_t end, int) {
    for (size_t k = 1; k < classes; ++k) {
      for (size_t row = begin; row < end; ++row) {
        gradients[k * rows + row] = weighted({-steps[k - 1], 1}, info.weight(row) > 0 ? 1 : 0);
      }
    }
  });
}

}  // namespace histboost
