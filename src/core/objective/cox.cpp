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

// One Newton step from zero. Only ties and weights keep the gradients from adding up to zero.
std::vector<double> Cox::estimate_scores(Context& context, const RowInfo& info) {
  const std::vector<double> margins(info.rows);
  const Buffer<Gradient> gradients(info.rows);
  Cox().compute_gradients(context, info, margins, Random(), gradients.data());
  const double g = exact_sum(context, info.rows, [&](size_t row) { return gradients[row].g; });
  const double h = exact_sum(context, info.rows, [&](size_t row) { return gradients[row].h; });
  return {response(h > 0 ? -g / h : 0)};
}

// A row is charged for each event up to its own place. Among tied events that leaves out the later rows', as XGBoost
// does, so only without ties are these the exact derivatives.
void Cox::compute_gradients(Context& context, const RowInfo& info, Span<const double> margins, Random /*round*/,
                            Gradient* gradients) {
  if (!sets_) sets_.emplace(context, info);
  const RiskSets& sets = *sets_;
  if (sets.size() < info.rows) std::fill_n(gradients, info.rows, Gradient{0, 0});
  if (sets.size() == 0) return;
  Buffer<double> hazards(sets.size());
  Buffer<double> at_risk(sets.size());
  find_hazards(context, sets, margins, hazards);
  sets.sum_at_risk(hazards, at_risk);

  // Running sums over the events of 1 / at_risk and of its square. Each block starts from the totals of those before.
  struct Sums {
    double first = 0;
    double second = 0;
  };
  const auto pass = [&](Sums& sums, size_t place) {
    const double share = (sets.is_event(place) ? 1 : 0) / at_risk[place];
    sums = {sums.first + share, sums.second + share * share};
  };
  std::vector<Sums> before(divide_up(sets.size(), kBlock) + 1);
  context.parallel_blocks(sets.size(), kBlock, [&](size_t begin, size_t end, int) {
    Sums sums;
    for (size_t place = begin; place < end; ++place) pass(sums, place);
    before[begin / kBlock + 1] = sums;
  });
  for (size_t b = 1; b < before.size(); ++b) {
    before[b] = {before[b - 1].first + before[b].first, before[b - 1].second + before[b].second};
  }
  context.parallel_blocks(sets.size(), kBlock, [&](size_t begin, size_t end, int) {
    Sums sums = before[begin / kBlock];
    for (size_t place = begin; place < end; ++place) {
      pass(sums, place);
      const double expected = hazards[place] * sums.first;
      const double h = expected - hazards[place] * hazards[place] * sums.second;
      const size_t row = sets.row(place);
      gradients[row] = weighted({expected - (sets.is_event(place) ? 1 : 0), larger(h, 0.0)}, info.weight(row));
    }
  });
}

}  // namespace histboost
