#include "core/cpu/sum_search.h"

#include <algorithm>
#include <utility>

#include "core/cpu/slots.h"

namespace histboost::cpu {
namespace {

constexpr size_t kScreenedSlots = 128;
constexpr size_t kGroupsInTask = 32;

size_t most_group_slots(const Layout& layout) {
  size_t most = kScreenedSlots;
  for (const Column& column : layout.columns()) most = std::max(most, size_t{column.bins} + 1);
  return most;
}

}  // namespace

SumSearch::SumSearch(Context& context, const Layout& layout, Span<const uint8_t> has_missing, size_t width)
    : context_(context),
      has_missing_(has_missing),
      width_(width),
      workers_(context, [this, slots = most_group_slots(layout)] {
        return Worker{{rules_, slots, width_, context_.simd()}, Buffer<Units>(slots), {slots, width_}, {slots, width_}};
      }) {}

void SumSearch::start_tree(const SearchRules& rules, std::vector<Column> columns) {
  rules_ = rules;
  columns_ = std::move(columns);
  groups_.clear();
  for (const Column& column : columns_) {
    const size_t slots = size_t{column.bins} + 1;
    const bool screenable =
        column.storage == Storage::sparse && !column.categorical && (!has_missing_[column.feature] || column.bins == 1);
    Group* last = groups_.empty() ? nullptr : &groups_.back();
    if (screenable && last != nullptr && last->screenable && last->slots + slots <= kScreenedSlots) {
      last->columns = {last->columns.data(), last->columns.size() + 1};
      last->slots += slots;
    } else {
      groups_.push_back({{&column, 1}, column.first_slot, slots, screenable});
    }
  }
  const size_t slots = columns_.empty() ? 0 : count_slots(columns_);
  if (slots > histogram_slots_) histograms_.clear();
  histogram_slots_ = std::max(histogram_slots_, slots);
}

void SumSearch::run(Span<Family> families, const Source& source) {
  for (const Family& family : families) {
    while (histograms_.size() <= static_cast<size_t>(family.histogram)) {
      histograms_.emplace_back(histogram_slots_, width_);
    }
  }
  const size_t parts = divide_up(groups_.size(), kGroupsInTask);
  std::vector<std::array<Split, 2>> bests(families.size() * parts);
  context_.parallel_for(bests.size(), [&](size_t task, int thread) {
    const Family& family = families[task / parts];
    Worker& worker = workers_[thread];
    const size_t first = task % parts * kGroupsInTask;
    for (size_t i = first; i < std::min(groups_.size(), first + kGroupsInTask); ++i) {
      const Group& group = groups_[i];
      const HistogramView built =
          family.keep ? histograms_[family.histogram].view().from(group.first_slot) : worker.built.view();
      for (size_t k = 0; k < width_; ++k) {
        source(task / parts, k, group.first_slot, {worker.bins.data(), group.slots});
        load(group, family.members[family.built].totals[k], worker.bins.data(), built.layer(k));
      }
      search(group, family, built, worker, bests[task]);
    }
  });
  for (size_t task = 0; task < bests.size(); ++task) {
    for (const int member : {0, 1}) {
      Split& best = families[task / parts].members[member].best;
      if (bests[task][member].beats(best)) best = std::move(bests[task][member]);
    }
  }
}

// Turns a group's plain sums, which it overwrites, into running sums.
void SumSearch::load(const Group& group, Sums total, Units* bins, HistogramView out) const {
  for (const Column& column : group.columns) {
    Units* own = bins + (column.first_slot - group.first_slot);
    const size_t slots = size_t{column.bins} + 1;
    if (column.storage == Storage::sparse) {
      Units rest{round_to_integer(total.g), round_to_integer(total.h)};
      for (size_t bin = 0; bin < slots; ++bin) rest = rest - own[bin];
      own[column.default_bin] = own[column.default_bin] + rest;
    }
    Units sum;
#pragma GCC unroll 4
    for (size_t bin = 0; bin < slots; ++bin) own[bin] = sum = sum + own[bin];
  }
  for_each_lane(context_.simd(), group.slots, [bins, out](size_t slot) {
    out.g[slot] = to_double(bins[slot].g);
    out.h[slot] = to_double(bins[slot].h);
  });
}

void SumSearch::search(const Group& group, const Family& family, HistogramView built, Worker& worker,
                       std::array<Split, 2>& best) const {
  const auto search_member = [&](int member, HistogramView sums) {
    const Search& node = family.members[member];
    if (!node.features) return;
    if (group.screenable && worker.searcher.top_score(sums, group.slots, node) <= best[member].score) return;
    for (const Column& column : group.columns) {
      if (!node.features->contains(column.feature)) continue;
      worker.searcher.search(column, sums.from(column.first_slot - group.first_slot), node, best[member]);
    }
  };
  search_member(family.built, built);
  if (family.size() == 1) return;
  const HistogramView parent = histograms_[family.parent_histogram].view().from(group.first_slot);
  const HistogramView derived = family.keep ? parent : worker.derived.view();
  for (size_t k = 0; k < width_; ++k) {
    subtract_slots(context_.simd(), parent.layer(k), built.layer(k), group.slots, derived.layer(k));
  }
  search_member(1 - family.built, derived);
}

}  // namespace histboost::cpu
