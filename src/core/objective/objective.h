#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/base/context.h"
#include "core/base/random.h"
#include "core/data/batch.h"
#include "core/objective/absolute_error.h"
#include "core/objective/aft.h"
#include "core/objective/cox.h"
#include "core/objective/custom.h"
#include "core/objective/expectile_error.h"
#include "core/objective/gamma.h"
#include "core/objective/hinge.h"
#include "core/objective/lambda_rank.h"
#include "core/objective/logistic.h"
#include "core/objective/poisson.h"
#include "core/objective/pseudo_huber.h"
#include "core/objective/quantile_error.h"
#include "core/objective/softmax.h"
#include "core/objective/squared_error.h"
#include "core/objective/squared_log_error.h"
#include "core/objective/tweedie.h"

namespace histboost {

// A closed list, so that each back end can compile its own loop around each loss's arithmetic.
using Objective = std::variant<SquaredError, SquaredLogError, PseudoHuber, Logistic<LogitLink>, Logistic<IdentityLink>,
                               Hinge, Poisson, Gamma, Tweedie, AbsoluteError, QuantileError, ExpectileError, Softmax,
                               Aft, Cox, LambdaRank, Custom>;

// Under XGBoost's names. Their defaults and ranges are declared in R/parameters.R.
struct ObjectiveParams {
  std::string objective;
  size_t num_class;
  double scale_pos_weight;
  double huber_slope;
  double tweedie_variance_power;
  double max_delta_step;
  std::vector<double> quantile_alpha;
  std::vector<double> expectile_alpha;
  std::string aft_loss_distribution;
  double aft_loss_distribution_scale;
  std::string lambdarank_pair_method;
  size_t lambdarank_num_pair_per_sample;  // 0 for the default
  bool lambdarank_normalization;
  bool lambdarank_score_normalization;
  bool lambdarank_unbiased;
  double lambdarank_bias_norm;
  bool ndcg_exp_gain;
  std::vector<PositionBias> position_bias;  // what earlier rounds have learnt
};

Objective make_objective(const ObjectiveParams& params);
Aft make_aft(const ObjectiveParams& params);

// The number of margins a row, and so of trees a round.
size_t count_outputs(const Objective& objective, const RowInfo& info);

// Whether a model with this many outputs can have the objective.
bool allows_outputs(const Objective& objective, size_t outputs);

// Throws, naming `what` and the first row at fault, unless the objective can learn from these labels.
void check_labels(Context& context, const Objective& objective, const RowInfo& info, const std::string& what);

// The starting margin of each output: from `base_score`, with one value an output, or if that is empty, estimated.
std::vector<double> starting_margins(Context& context, const Objective& objective, const RowInfo& info,
                                     Span<const double> base_score);

// Turns margins (rows x outputs) into predictions, in place.
void to_responses(Context& context, const Objective& objective, Span<double> margins);

// On the host. `margins` and `gradients` are rows x outputs. It is called once a round, with that round's draws, and
// may change what the objective has learnt.
void compute_gradients(Context& context, Objective& objective, const RowInfo& info, Span<const double> margins,
                       Random round, Gradient* gradients);

// If so, each leaf is refitted to this quantile of its rows' residuals: their labels for the output, less their
// margins.
std::optional<double> leaf_quantile(const Objective& objective, size_t output);

// Whether a row's gradients depend on that row alone, so that a device can compute them.
template <class Loss>
constexpr bool kIsPointwise =
    !std::is_same_v<Loss, Cox> && !std::is_same_v<Loss, LambdaRank> && !std::is_same_v<Loss, Custom>;

inline bool is_pointwise(const Objective& objective) {
  return std::visit([](const auto& loss) { return kIsPointwise<std::decay_t<decltype(loss)>>; }, objective);
}

}  // namespace histboost
