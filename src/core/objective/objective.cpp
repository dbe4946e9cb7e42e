#include "core/objective/objective.h"

#include "core/base/text.h"
#include "core/objective/passes.h"

namespace histboost {
namespace {

template <class Loss>
Objective make_loss(const Params& params) {
  if constexpr (std::is_constructible_v<Loss, const Params&>) {
    return Loss(params);
  } else {
    return Loss();
  }
}

template <class... Losses>
std::vector<ObjectiveKind> list_kinds(const std::variant<Losses...>* /*list*/) {
  std::vector<ObjectiveKind> kinds;
  const auto add = [&](const std::vector<ObjectiveSpec>& specs, auto... rest) {
    for (const ObjectiveSpec& spec : specs) kinds.push_back({spec, rest...});
  };
  (add(Losses::specs(), Losses::kLink, Losses::kMargins, make_loss<Losses>, Losses::metric_argument), ...);
  for (ObjectiveKind& kind : kinds) {
    if (kind.links.empty()) kind.links = {kind.link};
  }
  return kinds;
}

}  // namespace

const std::vector<ObjectiveKind>& objective_kinds() {
  static const std::vector<ObjectiveKind> kinds = list_kinds(static_cast<Objective*>(nullptr));
  return kinds;
}

const ObjectiveKind& objective_kind(const std::string& name) {
  for (const ObjectiveKind& kind : objective_kinds()) {
    if (kind.name == name) return kind;
  }
  fail("There is no objective called ", name, ".");
}

Objective make_objective(const Params& params) {
  const ObjectiveKind& kind = objective_kind(params.text("objective"));
  const bool weighs = std::count(kind.params.begin(), kind.params.end(), "scale_pos_weight") > 0;
  if (!weighs && params.number("scale_pos_weight") != 1) {
    fail("`scale_pos_weight` does not apply to ", kind.name, ". Give the rows a `weight` instead.");
  }
  if (!kind.later_outputs.empty() && params.text("multi_strategy") == "multi_output_tree") {
    fail("`multi_strategy` cannot be multi_output_tree for ", kind.name, ", whose outputs are not alike.");
  }
  if (kind.later_outputs == "cut points" && params.text("booster") == "gblinear") {
    fail("`booster` cannot be gblinear for ", kind.name, ", whose cut points are kept in trees.");
  }
  return kind.make(params);
}

std::vector<std::string> default_metrics(const Params& params) {
  const ObjectiveKind& kind = objective_kind(params.text("objective"));
  if (kind.metric.empty() || params.flag("disable_default_eval_metric")) return {};
  const std::optional<double> argument = kind.metric_argument(params);
  return {argument ? kind.metric + "@" + number_text(*argument, 15) : kind.metric};
}

size_t count_outputs(const Objective& objective, size_t targets) {
  return std::visit([&](const auto& loss) { return loss.outputs(targets); }, objective);
}

void check_labels(Context& context, const Objective& objective, const RowInfo& info, const std::string& whose) {
  std::visit([&](const auto& loss) { loss.check_labels(context, info, whose); }, objective);
}

std::vector<double> starting_margins(Context& context, const Objective& objective, const RowInfo& info,
                                     std::vector<double> scores) {
  const size_t outputs = count_outputs(objective, info.targets);
  const auto complete = [&](const auto& loss) {
    if (loss.specs()[0].later_outputs.empty()) return std::vector(outputs, scores[0]);
    std::vector<double> all = loss.estimate_scores(context, info);
    all[0] = scores[0];
    return all;
  };
  if (scores.size() == 1) scores = std::visit(complete, objective);
  if (!scores.empty() && scores.size() != outputs) {
    fail("`base_score` must have one value, or one for each of the ", outputs, " outputs, not ", scores.size(), ".");
  }
  // Each expectile is learnt as a gap above the one before, and a gap that starts closed has no gradient to open it.
  const bool rises = std::adjacent_find(scores.begin(), scores.end(), std::greater_equal<>()) == scores.end();
  if (!rises && std::holds_alternative<ExpectileError>(objective)) {
    fail("`base_score` must have a value for each `expectile_alpha`, each above the one before.");
  }
  const auto start = [&](const auto& loss) {
    for (const double x : scores) {
      if (!loss.accepts_score(x)) fail("`base_score` must be ", loss.kScores, " for this objective, not ", x, ".");
    }
    if (scores.empty()) scores = loss.estimate_scores(context, info);
    loss.to_margins(scores);
  };
  std::visit(start, objective);
  return scores;
}

void to_responses(Context& context, const Objective& objective, Span<double> margins) {
  std::visit([&](const auto& loss) { loss.to_responses(context, margins); }, objective);
}

void compute_gradients(Context& context, Objective& objective, const RowInfo& info, Span<const double> margins,
                       Random round, Gradient* gradients) {
  const auto over_all_rows = [&](auto& loss) {
    if constexpr (!std::decay_t<decltype(loss)>::kIsPointwise) {
      loss.compute_gradients(context, info, margins, round, gradients);
    }
  };
  if (!is_pointwise(objective)) return std::visit(over_all_rows, objective);
  if (info.rows == 0) return;
  const size_t block = divide_up(32, margins.size() / info.rows) * kLaneRows;
  context.parallel_blocks(info.rows, block, [&](size_t begin, size_t end, int) {
    compute_gradients(context.simd(), objective, info, margins, begin, end, gradients);
  });
}

void compute_gradients(Simd simd, const Objective& objective, const RowInfo& info, Span<const double> margins,
                       size_t begin, size_t end, Gradient* gradients) {
  const auto pass = [&](const auto& loss, GradientArrays arrays, size_t outputs) {
    vectorised_widely(simd, [&] {
      for (size_t first = begin; first < end; first += kLaneRows) {
        fill_gradients<kLaneRows>(loss, arrays, outputs, first, std::min(kLaneRows, end - first));
      }
    });
  };
  const double* weights = info.weights.empty() ? nullptr : info.weights.data();
  const GradientArrays all{
      info.rows, margins.data(), info.labels.data(), info.lower_bounds.data(), info.upper_bounds.data(),
      weights,   gradients};
  for_each_pass(objective, all, margins.size() / info.rows, pass);
}

std::optional<double> leaf_quantile(const Objective& objective, size_t output) {
  return std::visit([&](const auto& loss) { return loss.leaf_quantile(output); }, objective);
}

std::optional<Link> plain_link(const Objective& objective) {
  const auto link_of = [](const auto& loss) -> std::optional<Link> {
    using Own = std::decay_t<decltype(loss)>;
    // A loss may hide its link's response(), or have a to_responses() of its own.
    if (std::is_member_function_pointer_v<decltype(&Own::to_responses)>) return std::nullopt;
    if (&Own::response == &IdentityLink::response) return Link::identity;
    if (&Own::response == &LogitLink::response) return Link::logit;
    return &Own::response == &LogLink::response ? std::optional(Link::log) : std::nullopt;
  };
  return std::visit(link_of, objective);
}

bool is_pointwise(const Objective& objective) {
  return std::visit([](const auto& loss) { return loss.kIsPointwise; }, objective);
}

}  // namespace histboost
