#include "core/cpu/histogram/tiling.h"

#include <algorithm>
#include <tuple>

#include "core/cpu/histogram/histogram.h"

namespace histboost::cpu {
namespace {

std::vector<ColumnGroup> lone_groups(Span<const Column> columns, Span<const uint8_t> has_missing) {
  std::vector<ColumnGroup> groups;
  for (const Column& column : columns) {
    const bool omits_missing = column.storage == Storage::sparse && column.default_bin == kMissingBin;
    groups.push_back({{column}, has_missing[column.feature] != 0 || omits_missing ? 0U : 1U, {}});
  }
  return groups;
}

void append(Tile& tile, ColumnGroup group, size_t slots) {
  group.slots = {tile.slots, slots};
  tile.slots += slots;
  tile.groups.push_back(std::move(group));
}

Tile& start_tile(std::vector<Tile>& tiles, Storage storage) {
  const size_t first_slot = tiles.empty() ? 0 : tiles.back().first_slot + tiles.back().slots;
  return tiles.emplace_back(Tile{storage, first_slot});
}

// Each bundle takes the column with the most bins of those left, and then those with the fewest while they fit.
void plan_dense(std::vector<ColumnGroup> groups, Storage storage, size_t max_values, std::vector<Tile>& tiles) {
  const size_t max_bundles = Tile::kRowBytes / (storage == Storage::bytes ? 1 : 2);
  std::stable_sort(groups.begin(), groups.end(),
                   [](const ColumnGroup& a, const ColumnGroup& b) { return a.bins_in_use() > b.bins_in_use(); });
  for (size_t next = 0, end = groups.size(); next < end; ++next) {
    Tile& tile = next % max_bundles == 0 ? start_tile(tiles, storage) : tiles.back();
    Bundle& bundle = tile.bundles.emplace_back(Bundle{tile.groups.size(), 0, 1});
    const auto take = [&](const ColumnGroup& group) {
      ++bundle.groups;
      bundle.values *= group.bins_in_use();
      append(tile, group, round_up(size_t{group.columns[0].bins} + 1, kSlotStep));
    };
    take(groups[next]);
    while (next + 1 < end && bundle.values * groups[end - 1].bins_in_use() <= max_values) take(groups[--end]);
  }
}

void plan_sparse(std::vector<ColumnGroup> groups, std::vector<Tile>& tiles) {
  constexpr size_t kMaxColumns = 64;  // all of which are searched if one might win
  const auto kind = [](const ColumnGroup& group) {
    const Column& column = group.columns[0];
    return std::tuple(column.categorical, group.first_bin, column.bins, column.default_bin);
  };
  std::stable_sort(groups.begin(), groups.end(), [&](const auto& a, const auto& b) { return kind(a) < kind(b); });
  if (groups.empty()) return;
  Tile& tile = start_tile(tiles, Storage::sparse);
  tile.slots = 1;
  for (size_t next = 0; next < groups.size();) {
    ColumnGroup group = groups[next++];
    while (next < groups.size() && group.columns.size() < kMaxColumns && kind(groups[next]) == kind(group)) {
      group.columns.push_back(groups[next++].columns[0]);
    }
    append(tile, group, (group.bins_in_use() - 1) * group.columns.size());
  }
}

}  // namespace

std::vector<Tile> plan_tiles(const Layout& layout, Span<const uint8_t> has_missing, size_t rows) {
  // Taking a shared byte's counters apart is work for every node, which only enough rows can repay.
  const size_t max_values = std::min<size_t>(rows / 64, 256);
  std::vector<Tile> tiles;
  plan_dense(lone_groups(layout.columns(Storage::bytes), has_missing), Storage::bytes, max_values, tiles);
  plan_dense(lone_groups(layout.columns(Storage::words), has_missing), Storage::words, 0, tiles);
  plan_sparse(lone_groups(layout.columns(Storage::sparse), has_missing), tiles);
  return tiles;
}

std::vector<uint32_t> sparse_counters(const Layout& layout, const Tile& tile) {
  std::vector<uint32_t> counters(layout.slots());
  for (const ColumnGroup& group : tile.groups) {
    for (size_t i = 0; i < group.columns.size(); ++i) {
      const Column& column = group.columns[i];
      size_t counter = group.slots.first + i;
      for (uint32_t bin = group.first_bin; bin <= column.bins; ++bin) {
        if (bin == column.default_bin) continue;
        counters[column.first_slot + bin] = static_cast<uint32_t>(counter);
        counter += group.columns.size();
      }
    }
  }
  return counters;
}

ActiveTile::ActiveTile(const Tile& whole, const FeatureSet& features) : tile(&whole) {
  const auto take = [this](Span<const ColumnGroup> some) {
    for (const ColumnGroup& group : some) {
      groups.push_back(&group);
      const bool joins = !ranges.empty() && ranges.back().first + ranges.back().count == group.slots.first;
      if (!joins) ranges.push_back({group.slots.first, 0});
      ranges.back().count += group.slots.count;
    }
  };
  const auto is_drawn = [&](const ColumnGroup& group) { return features.contains(group.columns[0].feature); };
  if (whole.storage == Storage::sparse) {
    ranges.push_back({0, 1});
    take(whole.groups);
  }
  for (size_t bundle = 0; bundle < whole.bundles.size(); ++bundle) {
    const Span<const ColumnGroup> own = whole.groups_of(whole.bundles[bundle]);
    if (std::none_of(own.begin(), own.end(), is_drawn)) continue;
    bundles.push_back(static_cast<uint8_t>(bundle));
    take(own);
  }
}

}  // namespace histboost::cpu
