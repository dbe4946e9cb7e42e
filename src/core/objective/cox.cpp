#include "core/objective/cox.h"

#include <algorithm>
#include <cmath>

#include "core/base/buffer.h"
#include "core/base/sort.h"

namespace histboost {
namespace {

constexpr size_t kBlock = 32768;

// exp(margin) by place, over the largest, which the likelihood does not notice. None is too small to square.
void find_hazards(Context& context, const RiskSets& sets, Span<const double> margins, Span<double> hazards) {
  std::vector<double> tops(divide_up(sets.size(), kBlock), -kInfinity);
  context.parallel_blocks(sets.size(), kBlock, [&](size_t begin, size_t end, int) {
    for (size_t place = begin; place < end; ++place) hazards[place] = margins[sets.row(place)];
    tops[begin / kBlock] = *std::max_element(hazards.data() + begin, hazards.data() + end);
  });
  const double top = *std::max_element(tops.begin(), tops.end());
  context.parallel_blocks(sets.size(), kBlock, [&](size_t begin, size_t end, int) {
    for_each_lane(context.simd(), end - begin,
                  [top, at = &hazards[begin]](size_t i) { at[i] = math::exp(larger(at[i] - top, -300.0)); });
  });
}

}  // namespace

RiskSets::RiskSets(Context& context, const RowInfo& info) {
  std::vector<WeightedValue> times;  // with each row's number in place of a weight
  times.reserve(info.rows);
  for (size_t row = 0; row < info.rows; ++row) {
    if (info.weight(row) > 0) times.push_back({std::fabs(info.labels[row]), static_cast<double>(row)});
  }
  sort_totally(context, times);
  rows_.resize(times.size());
  is_event_.resize(times.size());
  ties_previous_.resize(times.size());
  context.parallel_blocks(times.size(), kBlock, [&](size_t begin, size_t end, int) {
    for (size_t place = begin; place < end; ++place) {
      rows_[place] = static_cast<uint32_t>(times[place].weight);
      is_event_[place] = info.labels[rows_[place]] > 0;
      ties_previous_[place] = place > 0 && times[place].value == times[place - 1].value;
    }
  });
}

void RiskSets::sum_at_risk(Span<const double> hazards, Span<double> sums) const {
  double sum = 0;
  for (size_t place = size(), end = size(); place-- > 0;) {
    sum += hazards[place];
    while (ties_previous_[place] == 0 && end > place) sums[--end] = sum;
  }
}

// The exact derivatives of the weighted partial likelihood, which add up to zero, so that the margins do not drift.
void Cox::compute_gradients(Context& context, const RowInfo& info, Span<const double> margins, Random /*round*/,
                            Gradient* gradients) {
  if (!info.strata.empty()) return compute_by_stratum(context, info, margins, gradients);
  if (!sets_) sets_.emplace(context, info);
  const RiskSets& sets = *sets_;
  if (sets.size() < info.rows) std::fill_n(gradients, info.rows, Gradient{0, 0});
  if (sets.size() == 0) return;
  Buffer<double> hazards(sets.size());
  Buffer<double> at_risk(sets.size());
  find_hazards(context, sets, margins, hazards);
  for (size_t place = 0; place < sets.size() && !info.weights.empty(); ++place) {
    hazards[place] *= info.weights[sets.row(place)];
  }
  sets.sum_at_risk(hazards, at_risk);

  // A row is charged for each event up to its time, those that tie with it included. So these are running sums over the
  // events of weight / at_risk and weight / at_risk^2, and a run of ties takes those at its end.
  const Buffer<Derivatives> charges(sets.size());
  Derivatives sums{0, 0};
  for (size_t place = 0, first = 0; place < sets.size(); ++place) {
    const double share = sets.is_event(place) ? 1 / at_risk[place] : 0;
    const double weighted_share = share * info.weight(sets.row(place));
    sums = {sums.g + weighted_share, sums.h + weighted_share * share};
    if (place + 1 < sets.size() && sets.ties_previous(place + 1)) continue;
    while (first <= place) charges[first++] = sums;
  }
  context.parallel_blocks(sets.size(), kBlock, [&](size_t begin, size_t end, int) {
    for (size_t place = begin; place < end; ++place) {
      const size_t row = sets.row(place);
      const double expected = hazards[place] * charges[place].g;
      const double h = expected - hazards[place] * hazards[place] * charges[place].h;
      gradients[row] = weighted({expected - (sets.is_event(place) ? info.weight(row) : 0), larger(h, 0.0)}, 1);
    }
  });
}

void Cox::compute_by_stratum(Context& context, const RowInfo& info, Span<const double> margins, Gradient* gradients) {
  const Strata& strata = strata_ ? *strata_ : strata_.emplace(info);
  by_stratum_.resize(strata.size());
  std::vector<Gradient> own;
  for (size_t s = 0; s < strata.size(); ++s) {
    const Span<const size_t> rows = strata.rows(s);
    const std::vector<double> own_margins = strata.take(s, margins);
    own.resize(rows.size());
    by_stratum_[s].compute_gradients(context, strata.info(s), own_margins, Random(), own.data());
    for (size_t i = 0; i < rows.size(); ++i) gradients[rows[i]] = own[i];
  }
}

}  // namespace histboost
