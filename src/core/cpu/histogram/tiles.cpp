#include "core/cpu/histogram/tiles.h"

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
  if (group.can_overflow) tile.watched_slots = tile.slots;
  tile.groups.push_back(std::move(group));
}

Tile& start_tile(std::vector<Tile>& tiles, Storage storage) {
  const size_t first_slot = tiles.empty() ? 0 : tiles.back().first_slot + tiles.back().slots;
  return tiles.emplace_back(Tile{storage, first_slot});
}

// Each bundle takes the column with the most bins of those left, and then those with the fewest while they fit.
std::vector<std::vector<ColumnGroup>> make_bundles(std::vector<ColumnGroup> groups, size_t max_values) {
  std::stable_sort(groups.begin(), groups.end(),
                   [](const ColumnGroup& a, const ColumnGroup& b) { return a.bins_in_use() > b.bins_in_use(); });
  std::vector<std::vector<ColumnGroup>> bundles;
  for (size_t next = 0, end = groups.size(); next < end; ++next) {
    std::vector<ColumnGroup>& bundle = bundles.emplace_back(1, groups[next]);
    size_t values = groups[next].bins_in_use();
    while (next + 1 < end && (values *= groups[end - 1].bins_in_use()) <= max_values) bundle.push_back(groups[--end]);
  }
  return bundles;
}

// Fills one tile after another, unless that would make fewer than `wanted`. Then the bundles are dealt out evenly.
void plan_dense(const std::vector<std::vector<ColumnGroup>>& bundles, Storage storage, size_t wanted,
                std::vector<Tile>& tiles) {
  constexpr size_t kLeastBundles = 6;  // that repay a pass over the rows
  const size_t most = Tile::kRowBytes / (storage == Storage::bytes ? 1 : 2);
  const size_t needed = divide_up(bundles.size(), most);
  const size_t count = std::max(needed, std::min(wanted, bundles.size() / kLeastBundles));
  const bool deals = wanted >= needed;
  for (size_t t = 0; t < count; ++t) {
    Tile& tile = start_tile(tiles, storage);
    const size_t end = deals ? bundles.size() : std::min(bundles.size(), (t + 1) * most);
    for (size_t i = deals ? t : t * most; i < end; i += deals ? count : 1) {
      Bundle& bundle = tile.bundles.emplace_back(Bundle{tile.groups.size(), bundles[i].size(), 1});
      for (const ColumnGroup& group : bundles[i]) {
        bundle.values *= group.bins_in_use();
        append(tile, group, round_up(group.columns[0].slots(), kSlotStep));
      }
    }
  }
}

void find_overflows(const BinnedMatrix& matrix, std::vector<ColumnGroup>& sparse) {
  std::vector<size_t> entries(sparse.size());
  for (size_t p = 0; p < matrix.pages.size() && !sparse.empty(); ++p) {
    const PageLease page(matrix, p);
    for (size_t i = 0; i < sparse.size(); ++i) entries[i] += page->entries(sparse[i].columns[0]).size();
  }
  for (size_t i = 0; i < sparse.size(); ++i) sparse[i].can_overflow = entries[i] > kPackedRows;
}

void plan_sparse(const BinnedMatrix& matrix, std::vector<ColumnGroup> groups, std::vector<Tile>& tiles) {
  constexpr size_t kMaxColumns = 64;  // all of which are searched if one might win
  find_overflows(matrix, groups);
  const auto kind = [](const ColumnGroup& group) {
    const Column& column = group.columns[0];
    return std::tuple(!group.can_overflow, column.categorical, group.first_bin, column.bins, column.default_bin);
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

std::vector<Tile> plan_tiles(const BinnedMatrix& matrix, Span<const uint8_t> has_missing, size_t threads) {
  const size_t rows = matrix.rows();
  // Taking a shared byte's counters apart is work for every node, which only enough rows can repay.
  const size_t max_values = std::min<size_t>(rows / 64, 256);
  std::vector<Tile> tiles;
  // With few rows, a thread's share of a node is too small to repay merging its histogram. Threads then share the
  // columns instead, which also shares the search of the top levels.
  constexpr size_t kFewRowsEach = 16384;
  const size_t wanted = rows <= threads * kFewRowsEach ? threads : 1;
  const auto groups_of = [&](Storage storage) { return lone_groups(matrix.layout().columns(storage), has_missing); };
  plan_dense(make_bundles(groups_of(Storage::bytes), max_values), Storage::bytes, wanted, tiles);
  plan_dense(make_bundles(groups_of(Storage::words), 0), Storage::words, 1, tiles);
  plan_sparse(matrix, groups_of(Storage::sparse), tiles);
  return tiles;
}

// For each of the layout's slots in a sparse column, the counter that its entries add to. That is the slot of their
// bin if it is below the default bin, and otherwise of the bin before.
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

// Cells past the tile's last bundle are zero.
template <class Cell>
void transpose(Simd simd, const Page& page, const Tile& tile, uint8_t* page_cells) {
  constexpr size_t kBlock = 256;  // rows whose part of the tile stays in the first-level cache
  std::array<Cell, kBlock> scratch{};
  const size_t row_cells = tile.row_bytes() / sizeof(Cell);
  for (size_t first = 0; first < page.rows(); first += kBlock) {
    const size_t rows = std::min(kBlock, page.rows() - first);
    Cell* out = reinterpret_cast<Cell*>(page_cells) + first * row_cells;
    std::fill_n(out, rows * row_cells, Cell{0});
    for (const Bundle& bundle : tile.bundles) {
      const Cell* in = bundle_cells(simd, page, tile.groups_of(bundle), first, rows, scratch.data());
#pragma GCC unroll 4
      for (size_t row = 0; row < rows; ++row) out[row * row_cells] = in[row];
      ++out;
    }
  }
}

}  // namespace

ActiveTile::ActiveTile(const Tile& whole, const FeatureSet& features, Span<const uint8_t> left_out) : tile(&whole) {
  bundles.reserve(whole.bundles.size());
  groups.reserve(whole.groups.size());
  ranges.reserve(whole.bundles.size() / 2 + 1);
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
    if (std::binary_search(left_out.begin(), left_out.end(), bundle)) continue;
    bundles.push_back(static_cast<uint8_t>(bundle));
    take(own);
  }
}

Tiles::Tiles(Context& context, const BinnedMatrix& matrix, Span<const uint8_t> has_missing)
    : matrix_(matrix), tiles_(plan_tiles(matrix, has_missing, context.threads())) {
  for (const Tile& tile : tiles_) {
    if (tile.storage == Storage::sparse) {
      const std::vector<uint32_t> counters = sparse_counters(matrix.layout(), tile);
      sparse_ = SparseRows(context, matrix, counters);
    } else {
      // A narrow row is read with the bytes that follow it.
      offsets_.push_back(offsets_.back() + round_up(matrix.rows() * tile.row_bytes() + Tile::kRowBytes, 64));
    }
  }
  fill_dense(context);

  constexpr size_t kSlabBytes = size_t{128} << 20;
  const size_t bytes = cells_.size() + sparse_.bytes();
  const size_t count = matrix.file ? std::clamp<size_t>(divide_up(bytes, kSlabBytes), 1, matrix.pages.size()) : 1;
  for (size_t i = 1; i <= count; ++i) slabs_.push_back(matrix.pages.size() * i / count);
}

void Tiles::fill_dense(Context& context) {
  cells_ = Scratch<uint8_t>(matrix_, offsets_.back());
  const size_t count = offsets_.size() - 1;
  context.parallel_for(matrix_.pages.size() * count, [&](size_t task, int) {
    const PageLease page(matrix_, task / count);
    const Tile& tile = tiles_[task % count];
    const size_t first = offsets_[task % count] + page->first_row() * tile.row_bytes();
    cells_.fill(first, page->rows() * tile.row_bytes(), [&](uint8_t* cells) {
      (tile.storage == Storage::bytes ? transpose<uint8_t> : transpose<uint16_t>)(context.simd(), *page, tile, cells);
    });
  });
}

size_t Tiles::work_per_row(const Tile& tile) const {
  return tile.storage == Storage::sparse ? 1 + sparse_.entries() / (matrix_.rows() + 1) : tile.bundles.size();
}

void Tiles::switch_to(size_t slab) const {
  const size_t count = slabs_.size() - 1;
  if (count == 1) return;
  cells_.release();
  sparse_.release();
  const size_t next = (slab + 1) % count;
  const size_t begin = slabs_[next] * matrix_.layout().page_rows();
  const size_t end = std::min(matrix_.rows(), slabs_[next + 1] * matrix_.layout().page_rows());
  for (const Tile& tile : tiles_) {
    if (tile.storage == Storage::sparse) {
      sparse_.prefetch(begin, end);
    } else {
      cells_.prefetch(cells(tile) - cells_.data() + begin * tile.row_bytes(), (end - begin) * tile.row_bytes());
    }
  }
}

}  // namespace histboost::cpu
