#include "core/cpu/split/lone_thresholds.h"

#include "core/cpu/split/column_splitter.h"

namespace histboost::cpu {

bool has_lone_threshold(Simd simd, const SplitParams& params, const Tile& tile, size_t bundle) {
  const Bundle& own = tile.bundles[bundle];
  return simd >= Simd::vectors && params.max_thresholds == 1 && tile.storage == Storage::bytes && own.groups == 1 &&
         tries_few(params, tile.groups[own.first_group].columns[0]);
}

#ifdef HISTBOOST_VECTORS

namespace {

// A column for each lane, all from the same 16 cells of a row.
struct ColumnLanes {
  static constexpr size_t kCount = vec::kLanes<int32_t>;
  static constexpr size_t kCells = 16;
  // With a cell's number added, these indices make look_up() widen that cell to 32 bits.
  static constexpr auto kWidening = static_cast<int32_t>(0x80808000);

  size_t first_cell = 0;
  size_t count = 0;
  bool has_missing = false;
  std::array<const Column*, kCount> columns{};
  std::array<int32_t, kCount> indices{};
  std::array<int32_t, kCount> thresholds{};
};

// The digits of some rows' gradients and hessians, added up in each lane.
struct LaneSums {
  using Digits = uint32_t __attribute__((vector_size(vec::kBytes)));
  Digits g{};
  Digits h{};

  HB_VECTORS void add_where(vec::Int32s is_added, PackedPair word) {
    g += vec::as<Digits>(is_added) & static_cast<uint32_t>(gradient_digits(word));
    h += vec::as<Digits>(is_added) & static_cast<uint32_t>(hessian_digits(word));
  }
  HB_VECTORS GradientSum operator[](size_t lane) const { return to_sums({static_cast<int32_t>(g[lane]), h[lane]}); }
};

template <bool kHasMissing>
HB_VECTORS __attribute__((flatten)) void add_lane_rows(const LoneThresholds& from, const ColumnLanes& lanes,
                                                       size_t first_row, Span<const PageRow> rows, LaneSums& through,
                                                       LaneSums& missing) {
  const size_t row_bytes = from.tile.row_bytes();
  const uint8_t* cells = from.cells + first_row * row_bytes + lanes.first_cell;
  const PackedPair* gradients = from.gradients + first_row;
  const auto indices = vec::load<vec::Int8s>(lanes.indices.data());
  const auto ends = vec::load<vec::Int32s>(lanes.thresholds.data()) + 1;
  LaneSums low = through;
  LaneSums none = missing;
  for (const size_t row : rows) {
    const auto bins = vec::as<vec::Int32s>(vec::look_up(cells + row * row_bytes, indices));
    low.add_where(bins < ends, gradients[row]);
    if (kHasMissing) none.add_where(bins == static_cast<int32_t>(kMissingBin), gradients[row]);
  }
  through = low;
  missing = none;
}

HB_VECTORS void search_lanes(const LoneThresholds& from, const ColumnLanes& lanes, const NodeRows& rows,
                             const SplitSearch& node, Split& best) {
  LaneSums through;
  LaneSums missing;
  rows.for_each_run(node.node, 0, SIZE_MAX, [&](size_t first_row, Span<const PageRow> some) {
    (lanes.has_missing ? add_lane_rows<true> : add_lane_rows<false>)(from, lanes, first_row, some, through, missing);
  });
  for (size_t lane = 0; lane < lanes.count; ++lane) {
    const Column& column = *lanes.columns[lane];
    SplitEvaluator evaluator(from.params.loss_for(column, node.bounds), column.feature, column.bins, node.totals[0],
                             missing[lane], best);
    evaluator.threshold(0, missing[lane]);
    evaluator.threshold(lanes.thresholds[lane], through[lane]);
  }
}

}  // namespace

void LoneThresholds::search(const NodeRows& rows, const SplitSearch& node, Split& best) const {
  ColumnLanes lanes;
  for (const size_t bundle : bundles) {
    const ColumnGroup& group = tile.groups[tile.bundles[bundle].first_group];
    const Column& column = group.columns[0];
    if (!node.features->contains(column.feature)) continue;
    const size_t cell = bundle % ColumnLanes::kCells;
    if (lanes.count == ColumnLanes::kCount || (lanes.count > 0 && bundle - cell != lanes.first_cell)) {
      search_lanes(*this, std::exchange(lanes, {}), rows, node, best);
    }
    lanes.first_cell = bundle - cell;
    lanes.has_missing |= group.first_bin == kMissingBin;
    lanes.columns[lanes.count] = &column;
    lanes.indices[lanes.count] = ColumnLanes::kWidening + static_cast<int32_t>(cell);
    lanes.thresholds[lanes.count++] = static_cast<int32_t>(params.thresholds(column, node.random).first);
  }
  if (lanes.count > 0) search_lanes(*this, lanes, rows, node, best);
}

#else

void LoneThresholds::search(const NodeRows& /*rows*/, const SplitSearch& /*node*/, Split& /*best*/) const {}

#endif

}  // namespace histboost::cpu
