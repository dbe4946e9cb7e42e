#include "core/objective/objective.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/objective/passes.h"
#include "core/objective/queries.h"

namespace histboost {
namespace {

QuantileError make_quantile_error(const std::vector<double>& alphas) {
  if (alphas.empty()) fail("The objective reg:quantileerror needs `quantile_alpha`, such as 0.5 for the median.");
  return {{}, alphas};
}

ExpectileError make_expectile_error(const std::vector<double>& alphas) {
  if (alphas.empty()) fail("The objective reg:expectileerror needs `expectile_alpha`, such as 0.5 for the mean.");
  if (alphas.size() > ExpectileError::kMost) {
    fail("`expectile_alpha` can have up to ", ExpectileError::kMost, " values, not ", alphas.size(), ".");
  }
  if (!std::is_sorted(alphas.begin(), alphas.end())) fail("`expectile_alpha` must be in rising order.");
  ExpectileError loss{alphas.size(), {}};
  std::copy(alphas.begin(), alphas.end(), loss.alphas);
  return loss;
}

LambdaRank make_lambda_rank(LambdaRank::Measure measure, const ObjectiveParams& params) {
  LambdaRank loss{};
  loss.measure = measure;
  loss.exponential_gain = params.ndcg_exp_gain;
  loss.samples_pairs = params.lambdarank_pair_method == "mean";
  loss.count = params.lambdarank_num_pair_per_sample;
  loss.normalises_queries = params.lambdarank_normalization;
  loss.normalises_scores = params.lambdarank_score_normalization;
  loss.is_unbiased = params.lambdarank_unbiased;
  loss.bias_norm = params.lambdarank_bias_norm;
  loss.biases = params.position_bias;
  if (loss.count == 0) loss.count = loss.samples_pairs ? 1 : kDefaultDepth;
  return loss;
}

// The number of outputs, where the objective sets it and not the labels.
std::optional<size_t> fixed_outputs(const Objective& objective) {
  if (const auto* loss = std::get_if<Softmax>(&objective)) return loss->classes;
  if (const auto* loss = std::get_if<QuantileError>(&objective)) return loss->alphas.size();
  if (const auto* loss = std::get_if<ExpectileError>(&objective)) return loss->count;
  if (std::holds_alternative<Aft>(objective)) return 1;
  return std::nullopt;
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

void respond(Context& context, const ExpectileError& loss, Span<double> margins) {
  const size_t rows = margins.size() / loss.count;
  context.parallel_blocks(rows, 4096, [&](size_t begin, size_t end, int) {
    for (size_t k = 1; k < loss.count; ++k) {
      for_each_lane(context.simd(), end - begin,
                    [at = &margins[k * rows + begin], below = &margins[(k - 1) * rows + begin]](size_t i) {
                      at[i] = below[i] + ExpectileError::gap(at[i]);
                    });
    }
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
  if (name == "reg:absoluteerror") return AbsoluteError{};
  if (name == "reg:quantileerror") return make_quantile_error(params.quantile_alpha);
  if (name == "reg:expectileerror") return make_expectile_error(params.expectile_alpha);
  if (name == "survival:aft") return make_aft(params);
  if (name == "survival:cox") return Cox{};
  if (name == "rank:pairwise") return make_lambda_rank(LambdaRank::Measure::pairs, params);
  if (name == "rank:ndcg") return make_lambda_rank(LambdaRank::Measure::ndcg, params);
  if (name == "rank:map") return make_lambda_rank(LambdaRank::Measure::map, params);
  if (name == "custom") return Custom{{}, params.num_class};
  if (name == "binary:hinge") return Hinge{};
  if (name == "multi:softprob" || name == "multi:softmax") {
    if (params.num_class < 2) fail("The objective ", name, " needs `num_class`, the number of classes: 2 or more.");
    return Softmax{params.num_class};
  }
  fail("There is no objective called ", name, ".");
}

Aft make_aft(const ObjectiveParams& params) {
  const std::string& name = params.aft_loss_distribution;
  Aft loss{{}, Aft::Distribution::normal, params.aft_loss_distribution_scale};
  if (name == "logistic") loss.distribution = Aft::Distribution::logistic;
  if (name == "extreme") loss.distribution = Aft::Distribution::extreme;
  return loss;
}

size_t count_outputs(const Objective& objective, const RowInfo& info) {
  const auto* custom = std::get_if<Custom>(&objective);
  if (custom != nullptr) return std::max({custom->classes, info.targets(), size_t{1}});
  return fixed_outputs(objective).value_or(info.targets());
}

bool allows_outputs(const Objective& objective, size_t outputs) {
  return outputs > 0 && fixed_outputs(objective).value_or(outputs) == outputs;
}

void compute_gradients(Context& context, Objective& objective, const RowInfo& info, Span<const double> margins,
                       Random round, Gradient* gradients) {
  if (auto* loss = std::get_if<Cox>(&objective)) return loss->compute_gradients(context, info, margins, gradients);
  if (auto* loss = std::get_if<LambdaRank>(&objective)) {
    return loss->compute_gradients(context, info, margins, round, gradients);
  }
  constexpr size_t kRows = 512;
  const auto pass = [&](const auto& loss, GradientArrays arrays, size_t outputs) {
    context.parallel_blocks(info.rows, 32 * kRows, [&](size_t begin, size_t end, int) {
      vectorised(context.simd(), [&] {
        for (size_t first = begin; first < end; first += kRows) {
          fill_gradients<kRows>(loss, arrays, outputs, first, std::min(kRows, end - first));
        }
      });
    });
  };
  const double* weights = info.weights.empty() ? nullptr : info.weights.data();
  const GradientArrays all{
      info.rows, margins.data(), info.labels.data(), info.lower_bounds.data(), info.upper_bounds.data(),
      weights,   gradients};
  for_each_pass(objective, all, margins.size() / info.rows, pass);
}

std::optional<double> leaf_quantile(const Objective& objective, size_t output) {
  if (const auto* loss = std::get_if<QuantileError>(&objective)) return loss->alphas.at(output);
  if (std::holds_alternative<AbsoluteError>(objective)) return 0.5;
  return std::nullopt;
}

void to_responses(Context& context, const Objective& objective, Span<double> margins) {
  std::visit([&](const auto& loss) { respond(context, loss, margins); }, objective);
}

}  // namespace histboost
