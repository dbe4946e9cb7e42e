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

// With entries, a risk set is what has entered less what has left. But such a difference would lose a small hazard that
// came after a large one, so the sums go through a segment tree and only ever add. Node i has the children 2i and
// 2i + 1, and the times of events are the leaves, from node `leaves` on. This visits the few nodes that together have
// just the leaves from `first` up to `end`:
//
//   1 ─┬─ 2 ─┬─ 4   time 0
//      │     └─ 5   time 1      a row that is at risk at times 1, 2 and 3 has the nodes 5 and 3
//      └─ 3 ─┬─ 6   time 2
//            └─ 7   time 3
template <class Visit>
void for_each_covering_node(size_t leaves, size_t first, size_t end, const Visit& visit) {
  for (first += leaves, end += leaves; first < end; first /= 2, end /= 2) {
    if (first % 2 == 1) visit(first++);
    if (end % 2 == 1) visit(--end);
  }
}

void add_derivatives(Derivatives& sums, Derivatives term) { sums = {sums.g + term.g, sums.h + term.h}; }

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
  if (!info.entries.empty()) find_periods(info);
}

void RiskSets::find_periods(const RowInfo& info) {
  std::vector<double> times;
  for (size_t place = 0; place < size(); ++place) {
    if (is_event(place)) times.push_back(info.labels[row(place)]);
  }
  times.erase(std::unique(times.begin(), times.end()), times.end());
  event_times_ = times.size();
  const auto count_up_to = [&](double time) {
    return static_cast<uint32_t>(std::upper_bound(times.begin(), times.end(), time) - times.begin());
  };
  periods_.reserve(size());
  for (const uint32_t row : rows_) {
    periods_.push_back({count_up_to(info.entries[row]), count_up_to(std::fabs(info.labels[row]))});
  }
}

void RiskSets::sum_at_risk(Span<const double> hazards, Span<double> sums) const {
  if (periods_.empty()) {
    double sum = 0;
    for (size_t place = size(), end = size(); place-- > 0;) {
      sum += hazards[place];
      while (ties_previous_[place] == 0 && end > place) sums[--end] = sum;
    }
    return;
  }
  std::vector<double> tree(2 * event_times_);
  for (size_t place = 0; place < size(); ++place) {
    for_each_covering_node(event_times_, periods_[place].first, periods_[place].end,
                           [&](size_t node) { tree[node] += hazards[place]; });
  }
  for (size_t node = 2; node < tree.size(); ++node) tree[node] += tree[node / 2];
  for (size_t place = 0; place < size(); ++place) {
    if (is_event(place)) sums[place] = tree[event_times_ + periods_[place].end - 1];
  }
}

void RiskSets::sum_over_events(Span<Derivatives> terms) const {
  if (periods_.empty()) {
    // These are running sums, and a run of ties takes those at its end.
    Derivatives sums{0, 0};
    for (size_t place = 0, first = 0; place < size(); ++place) {
      add_derivatives(sums, terms[place]);
      if (place + 1 < size() && ties_previous_[place + 1] != 0) continue;
      while (first <= place) terms[first++] = sums;
    }
    return;
  }
  std::vector<Derivatives> tree(2 * event_times_, {0, 0});
  for (size_t place = 0; place < size(); ++place) {
    if (is_event(place)) add_derivatives(tree[event_times_ + periods_[place].end - 1], terms[place]);
  }
  for (size_t node = tree.size(); node-- > 2;) add_derivatives(tree[node / 2], tree[node]);
  for (size_t place = 0; place < size(); ++place) {
    terms[place] = {0, 0};
    for_each_covering_node(event_times_, periods_[place].first, periods_[place].end,
                           [&](size_t node) { add_derivatives(terms[place], tree[node]); });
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

  // A row is charged weight / at_risk and weight / at_risk^2 for each event at which it is at risk.
  Buffer<Derivatives> charges(sets.size());
  for (size_t place = 0; place < sets.size(); ++place) {
    const double share = sets.is_event(place) ? 1 / at_risk[place] : 0;
    const double weighted_share = share * info.weight(sets.row(place));
    charges[place] = {weighted_share, weighted_share * share};
  }
  sets.sum_over_events(charges);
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
