#pragma once

// The arithmetic by which autoboost() weights the members of a blend, given their margins for rows that were held out.
// Each score or sum is the work of one job, so the number of threads changes no result.

#include "core/boost/evaluator.h"

namespace histboost {

// Margins are rows x outputs. It borrows them all.
struct MemberMargins {
  Span<const double> starts;  // before any tree
  std::vector<Span<const double>> members;

  // The starts, plus each member's step from them times its weight.
  void blend(Span<const double> weights, Span<double> out) const;
};

struct HeldOutRows {
  Params params;  // with the objective, and the metrics to score by
  RowInfo info;
  MemberMargins margins;
};

// Each metric of `params`, for some rows that have these margins.
std::vector<double> score_margins(Context& context, const Params& params, const RowInfo& info,
                                  Span<const double> margins);

// The place of the option with the best scores. The first metric decides, and the others break ties. A metric's
// direction is 1 if lower is better, and otherwise -1. Any score beats an undefined one, and the first of equal options
// wins.
size_t best_of_scores(Span<const std::vector<double>> scores, Span<const double> directions);

// The same among blends, whose `weights` are members x blends.
size_t best_blend(Context& context, const HeldOutRows& held, Span<const double> weights, Span<const double> directions);

// On each of some `parts` of the rows, picks `count` members in turn. Each is the one that most improves the mean of
// those picked so far, and may be among them (Caruana et al., 2004). Returns the picks of one part after another.
std::vector<size_t> pick_members(Context& context, const HeldOutRows& held, Span<const std::vector<int32_t>> parts,
                                 size_t count, Span<const double> directions);

// The objective's loss as a function of the members' weights.
struct LossInWeights {
  std::vector<double> slope;
  // Members x members, and not quite symmetric. It is taken from differences of gradients, since an objective's own
  // hessians may be only a bound.
  std::vector<double> curvature;
  // For each member, how much the slope towards it from the members' mean varies from one sample of rows to another.
  std::vector<double> variances;
};

// Around these `weights`. Rows are sampled together if they have the same of any `units`, which are from 0 to the
// number of rows.
LossInWeights loss_in_weights(Context& context, const HeldOutRows& held, Span<const double> weights,
                              Span<const int32_t> units);

}  // namespace histboost
