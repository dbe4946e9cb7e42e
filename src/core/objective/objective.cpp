#include "core/objective/objective.h"

#include <cmath>
#include <numeric>

#include "core/base/error.h"
#include "core/data/weighted_mean.h"

namespace histboost {
namespace {

template <class Accepts>
void check_each(const RowInfo& info, const std::string& what, const std::string& wanted, const Accepts& accepts) {
  for (size_t i = 0; i < info.labels.size(); ++i) {
    if (accepts(info.labels[i])) continue;
    fail("The labels of ", what, " must be ", wanted, " for this objective, but row ", i % info.rows + 1, " has ",
         info.labels[i], ".");
  }
}

template <class Loss>
void check(const Loss& loss, const RowInfo& info, const std::string& what) {
  check_each(info, what, loss.kLabels, [&](double label) { return loss.accepts(label); });
}

void check(const Custom& /*loss*/, const RowInfo& /*info*/, const std::string& /*what*/) {}

void check(const Softmax& loss, const RowInfo& info, const std::string& what) {
  if (info.targets() != 1) fail("The labels of ", what, " must be one column of class numbers, not a matrix.");
  check_each(info, what, "whole numbers from 0 to " + std::to_string(loss.classes - 1), [&](double label) {
    return label >= 0 && label < static_cast<double>(loss.classes) && label == std::floor(label);
  });
}

template <class Loss>
double estimate_score(Context& context, const Loss& loss, const RowInfo& info, const double* labels) {
  if (loss.starts_at_mean()) return weighted_mean(context, info, [=](size_t row) { return labels[row]; });
  const double g = weighted_mean(context, info, [=](size_t row) { return loss.derivatives(0, labels[row]).g; });
  const double h = weighted_mean(context, info, [=](size_t row) { return loss.derivatives(0, labels[row]).h; });
  return loss.response(h > 0 ? -g / h : 0);
}

template <class Loss>
std::vector<double> start(Context& context, const Loss& loss, const RowInfo& info, Span<const double> base_score) {
  std::vector<double> margins;
  for (size_t k = 0; k < info.targets(); ++k) {
    if (!base_score.empty() && !loss.accepts_score(base_score[k])) {
      fail("`base_score` must be ", loss.kScores, " for this objective, not ", base_score[k], ".");
    }
    const double* labels = &info.labels[k * info.rows];
    margins.push_back(loss.margin(base_score.empty() ? estimate_score(context, loss, info, labels) : base_score[k]));
  }
  return margins;
}

std::vector<double> start(Context& /*context*/, const Custom& loss, const RowInfo& info,
                          Span<const double> base_score) {
  if (!base_score.empty()) return {base_score.begin(), base_score.end()};
  return std::vector<double>(std::max(loss.classes, info.targets()), 0.5);
}

// Centred log frequencies, kept finite for a class with no rows.
std::vector<double> start(Context& /*context*/, const Softmax& loss, const RowInfo& info,
                          Span<const double> base_score) {
  if (!base_score.empty()) return {base_score.begin(), base_score.end()};
  std::vector<ExactSum> weights(loss.classes);
  for (size_t row = 0; row < info.rows; ++row) {
    weights[static_cast<size_t>(info.labels[row])].add(info.weights.empty() ? 1 : info.weights[row]);
  }
  ExactSum total;
  for (const ExactSum& weight : weights) total.add(weight);
  std::vector<double> margins;
  margins.reserve(loss.classes);
  for (const ExactSum& weight : weights) margins.push_back(math::log(weight.value() / total.value() + 1e-6));
  const double mean = std::accumulate(margins.begin(), margins.end(), 0.0) / static_cast<double>(loss.classes);
  for (double& margin : margins) margin -= mean;
  return margins;
}

template <class Loss>
void respond(Context& context, const Loss& loss, Span<double> margins) {
  context.parallel_blocks(margins.size(), 32768, [&](size_t begin, size_t end, int) {
    for_each_lane(context.simd(), end - begin,
                  [&loss, at = &margins[begin]](size_t i) { at[i] = loss.response(at[i]); });
  });
}

void respond(Context& context, const Softmax& loss, Span<double> margins) {
  constexpr size_t kRows = 1024;
  const size_t rows = margins.size() / loss.classes;
  context.parallel_blocks(rows, kRows, [&](size_t begin, size_t end, int) {
    vectorised(context.simd(), [&] {
      double* at = &margins[begin];
      loss.probabilities<kRows>(at, rows, end - begin, [=](size_t k, size_t i, double p) { at[k * rows + i] = p; });
    });
  });
}

}  // namespace

Objective make_objective(const ObjectiveParams& params) {
  const std::string& name = params.objective;
  const PositiveWeight weigh{params.scale_pos_weight};
  if (name == "reg:squarederror") return SquaredError{{}, weigh};
  if (name == "binary:logistic" || name == "reg:logistic") return Logistic<LogitLink>{{}, weigh};
  if (name == "binary:logitraw") return Logistic<IdentityLink>{{}, weigh};
  if (name == "reg:gamma") return Gamma{{}, weigh};

  if (weigh.factor != 1) fail("`scale_pos_weight` does not apply to ", name, ". Give the rows a `weight` instead.");
  if (name == "reg:squaredlogerror") return SquaredLogError{};
  if (name == "reg:pseudohubererror") return PseudoHuber{{}, params.huber_slope};
  if (name == "reg:tweedie") return Tweedie{{}, params.tweedie_variance_power};
  if (name == "count:poisson") return Poisson{{}, params.max_delta_step};
  if (name == "custom") return Custom{{}, params.num_class};
  if (name == "binary:hinge") return Hinge{};
  if (name == "multi:softprob" || name == "multi:softmax") {
    if (params.num_class < 2) fail("The objective ", name, " needs `num_class`, the number of classes: 2 or more.");
    return Softmax{params.num_class};
  }
  fail("There is no objective called ", name, ".");
}

size_t count_outputs(const Objective& objective, const RowInfo& info) {
  if (const auto* custom = std::get_if<Custom>(&objective)) return std::max(custom->classes, info.targets());
  const auto* softmax = std::get_if<Softmax>(&objective);
  return softmax != nullptr ? softmax->classes : info.targets();
}

void check_labels(const Objective& objective, const RowInfo& info, const std::string& what) {
  std::visit([&](const auto& loss) { check(loss, info, what); }, objective);
}

std::vector<double> starting_margins(Context& context, const Objective& objective, const RowInfo& info,
                                     Span<const double> base_score) {
  return std::visit([&](const auto& loss) { return start(context, loss, info, base_score); }, objective);
}

void compute_gradients(Context& context, Objective& objective, const RowInfo& info, Span<const double> margins,
                       Random /*round*/, Gradient* gradients) {
  constexpr size_t kRows = 512;
  const GradientArrays all{info.rows, margins.data(), info.labels.data(),
                           info.weights.empty() ? nullptr : info.weights.data(), gradients};
  for_each_pass(objective, all, margins.size() / info.rows,
                [&](const auto& loss, GradientArrays arrays, size_t outputs) {
                  context.parallel_blocks(info.rows, 32 * kRows, [&](size_t begin, size_t end, int) {
                    vectorised(context.simd(), [&] {
                      for (size_t first = begin; first < end; first += kRows) {
                        fill_gradients<kRows>(loss, arrays, outputs, first, std::min(kRows, end - first));
                      }
                    });
                  });
                });
}

std::optional<double> leaf_quantile(const Objective& /*objective*/, size_t /*output*/) { return std::nullopt; }

void to_responses(Context& context, const Objective& objective, Span<double> margins) {
  std::visit([&](const auto& loss) { respond(context, loss, margins); }, objective);
}

}  // namespace histboost
