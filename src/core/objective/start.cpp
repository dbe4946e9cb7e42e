// Starting scores. They are estimated on the scale that `base_score` is given on, and then turned into margins.

#include <numeric>

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/data/weighted_mean.h"
#include "core/objective/objective.h"
#include "core/objective/quantiles.h"

namespace histboost {
namespace {

template <class Loss>
double estimate_score(Context& context, const Loss& loss, const RowInfo& info, const double* labels) {
  if (loss.starts_at_mean()) return weighted_mean(context, info, [=](size_t row) { return labels[row]; });
  const double g = weighted_mean(context, info, [=](size_t row) { return loss.derivatives(0, labels[row]).g; });
  const double h = weighted_mean(context, info, [=](size_t row) { return loss.derivatives(0, labels[row]).h; });
  return loss.response(h > 0 ? -g / h : 0);
}

template <class Loss>
std::vector<double> estimate(Context& context, const Loss& loss, const RowInfo& info) {
  std::vector<double> scores(info.targets());
  for (size_t k = 0; k < scores.size(); ++k)
    scores[k] = estimate_score(context, loss, info, &info.labels[k * info.rows]);
  return scores;
}

// Each of the quantiles of each column of labels.
std::vector<double> label_quantiles(Context& context, const RowInfo& info, const std::vector<double>& alphas) {
  const bool is_weighted = has_graded_weights(info);
  std::vector<double> scores;
  std::vector<Residual> labels;
  for (size_t first = 0; first < info.labels.size(); first += info.rows) {
    labels.clear();
    for (size_t row = 0; row < info.rows; ++row) {
      if (info.weight(row) > 0) labels.push_back({info.labels[first + row], info.weight(row)});
    }
    const std::vector<size_t> one_run{0, labels.size()};
    for (const double alpha : alphas) {
      scores.push_back(run_quantiles(context, info.share.group, labels, one_run, alpha, is_weighted)[0]);
    }
  }
  return scores;
}

std::vector<double> estimate(Context& context, const AbsoluteError& /*loss*/, const RowInfo& info) {
  return label_quantiles(context, info, {0.5});
}

std::vector<double> estimate(Context& context, const QuantileError& loss, const RowInfo& info) {
  return label_quantiles(context, info, loss.alphas);
}

// One Newton step from the mean.
std::vector<double> estimate(Context& context, const ExpectileError& loss, const RowInfo& info) {
  const double* labels = info.labels.data();
  const double mean = weighted_mean(context, info, [=](size_t row) { return labels[row]; });
  std::vector<double> scores(loss.count);
  for (size_t k = 0; k < loss.count; ++k) {
    const auto side = [=, alpha = loss.alphas[k]](size_t row) {
      return ExpectileError::side_weight(alpha, mean, labels[row]);
    };
    const double g = weighted_mean(context, info, [=](size_t row) { return side(row) * (mean - labels[row]); });
    const double h = weighted_mean(context, info, side);
    scores[k] = h > 0 ? mean - g / h : mean;
  }
  return scores;
}

// Centred log frequencies, kept finite for a class with no rows.
std::vector<double> estimate(Context& /*context*/, const Softmax& loss, const RowInfo& info) {
  std::vector<ExactSum> weights(loss.classes);
  for (size_t row = 0; row < info.rows; ++row) {
    weights[static_cast<size_t>(info.labels[row])].add(info.weight(row));
  }
  add_up(info.share.group, weights);
  ExactSum total;
  for (const ExactSum& weight : weights) total.add(weight);
  std::vector<double> margins;
  margins.reserve(loss.classes);
  for (const ExactSum& weight : weights) margins.push_back(math::log(weight.value() / total.value() + 1e-6));
  const double mean = std::accumulate(margins.begin(), margins.end(), 0.0) / static_cast<double>(loss.classes);
  for (double& margin : margins) margin -= mean;
  return margins;
}

// One Newton step from zero. Only ties and weights keep the gradients from adding up to zero.
std::vector<double> estimate(Context& context, Cox loss, const RowInfo& info) {
  const std::vector<double> margins(info.rows);
  const Buffer<Gradient> gradients(info.rows);
  loss.compute_gradients(context, info, margins, gradients.data());
  const double g = exact_sum(context, info.rows, [&](size_t row) { return gradients[row].g; });
  const double h = exact_sum(context, info.rows, [&](size_t row) { return gradients[row].h; });
  return {Cox::response(h > 0 ? -g / h : 0)};
}

// Each pair's gradients cancel, so a Newton step from zero stays there.
std::vector<double> estimate(Context& /*context*/, const LambdaRank& /*loss*/, const RowInfo& /*info*/) { return {0}; }

// XGBoost estimates nothing for these two.
std::vector<double> estimate(Context& /*context*/, const Aft& /*loss*/, const RowInfo& /*info*/) { return {0.5}; }

std::vector<double> estimate(Context& /*context*/, const Custom& loss, const RowInfo& info) {
  return std::vector<double>(count_outputs(loss, info), 0.5);
}

template <class Loss>
void to_margins(const Loss& loss, std::vector<double>& scores) {
  for (double& score : scores) score = loss.margin(score);
}

void to_margins(const ExpectileError& /*loss*/, std::vector<double>& scores) {
  for (size_t k = scores.size(); k-- > 1;) scores[k] = ExpectileError::margin_for_gap(scores[k] - scores[k - 1]);
}

// The scores of classes are margins already.
void to_margins(const Softmax& /*loss*/, std::vector<double>& /*scores*/) {}

template <class Loss>
void check_score(const Loss& loss, double score) {
  if (!loss.accepts_score(score)) fail("`base_score` must be ", loss.kScores, " for this objective, not ", score, ".");
}

void check_score(const ExpectileError& /*loss*/, double /*score*/) {}
void check_score(const Softmax& /*loss*/, double /*score*/) {}

}  // namespace

std::vector<double> starting_margins(Context& context, const Objective& objective, const RowInfo& info,
                                     Span<const double> base_score) {
  const auto start = [&](const auto& loss) {
    std::vector<double> scores(base_score.begin(), base_score.end());
    for (const double score : scores) check_score(loss, score);
    if (scores.empty()) scores = estimate(context, loss, info);
    to_margins(loss, scores);
    return scores;
  };
  return std::visit(start, objective);
}

}  // namespace histboost
