#pragma once

#include <optional>
#include <string>
#include <variant>

#include "core/objective/absolute_error.h"
#include "core/objective/aft.h"
#include "core/objective/cox.h"
#include "core/objective/custom.h"
#include "core/objective/distribution.h"
#include "core/objective/expectile_error.h"
#include "core/objective/gamma.h"
#include "core/objective/hinge.h"
#include "core/objective/logistic.h"
#include "core/objective/ordinal.h"
#include "core/objective/poisson.h"
#include "core/objective/pseudo_huber.h"
#include "core/objective/quantile_error.h"
#include "core/objective/ranking/lambda_rank.h"
#include "core/objective/rmsle.h"
#include "core/objective/softmax.h"
#include "core/objective/squared_error.h"
#include "core/objective/squared_log_error.h"
#include "core/objective/tweedie.h"

namespace histboost {

// Every loss. The list is closed so that each back end can compile its own loop around each one's arithmetic. The first
// that suits a kind of response is histboost()'s default for it.
using Objective =
    std::variant<SquaredError, SquaredLogError, PseudoHuber, AbsoluteError, QuantileError, ExpectileError, Poisson,
                 Gamma, Tweedie, Rmsle, Logistic<LogitLink>, Logistic<IdentityLink>, Hinge, Softmax, LambdaRank, Aft,
                 Cox, Ordinal, Distribution<families::Normal>, Distribution<families::Gamma>,
                 Distribution<families::NegativeBinomial>, Spread<families::Normal>, Spread<families::Gamma>,
                 Spread<families::NegativeBinomial>, Custom>;

// One name of a loss, with what follows from its type.
struct ObjectiveKind : ObjectiveSpec {
  std::string link;     // from margins to the scale of `base_score`
  std::string margins;  // see Loss::kMargins
  Objective (*make)(const Params&);
  std::optional<double> (*metric_argument)(const Params&);
};

const std::vector<ObjectiveKind>& objective_kinds();
// Throws if there is none.
const ObjectiveKind& objective_kind(const std::string& name);

Objective make_objective(const Params& params);
// The objective's own, or none if that is turned off.
std::vector<std::string> default_metrics(const Params& params);

// The number of margins that a row has, given its columns of labels.
size_t count_outputs(const Objective& objective, size_t targets);

// Throws, naming `whose` they are and the first row at fault, unless the objective can learn from these labels.
void check_labels(Context& context, const Objective& objective, const RowInfo& info, const std::string& whose);

// The starting margin of each output: from `base_score`, with one value or one an output, or without it, estimated.
// One value is for all the outputs, or only for the first if the others are its spread or its cut points.
std::vector<double> starting_margins(Context& context, const Objective& objective, const RowInfo& info,
                                     std::vector<double> base_score);

// Turns margins (rows x outputs) into predictions, in place.
void to_responses(Context& context, const Objective& objective, Span<double> margins);

// The link that alone turns its margins into predictions, if there is one.
std::optional<Link> plain_link(const Objective& objective);

// On the host. `margins` and `gradients` are rows x outputs. It is called once a round, with that round's draws, and
// may change what the objective has learnt.
void compute_gradients(Context& context, Objective& objective, const RowInfo& info, Span<const double> margins,
                       Random round, Gradient* gradients);

// The same for a pointwise objective's rows from `begin` up to `end`, on this thread.
void compute_gradients(Simd simd, const Objective& objective, const RowInfo& info, Span<const double> margins,
                       size_t begin, size_t end, Gradient* gradients);

std::optional<double> leaf_quantile(const Objective& objective, size_t output);
bool is_pointwise(const Objective& objective);

}  // namespace histboost
