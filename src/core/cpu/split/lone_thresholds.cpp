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

  // Each half of the word is read by itself, since a load can fill all the lanes at no extra cost.
  HB_VECTORS void add_where(vec::Int32s is_added, const PackedPair& word) {
    const auto* halves = reinterpret_cast<const char*>(&word);
    g += vec::as<Digits>(is_added) & vec::load<uint32_t>(halves + sizeof(uint32_t));
    h += vec::as<Digits>(is_added) & vec::load<uint32_t>(halves);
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
#pragma GCC unroll 2
  for (const size_t row : rows) {
    const auto bins = vec::as<vec::Int32s>(vec::look_up(cells + row * row_bytes, indices));
    low.add_where(bins < ends, gradients[row]);
    if (kHasMissing) none.add_where(bins == static_cast<int32_t>(kMissingBin), gradients[row]);
  }
  through = low;
  missing = none;
}

HB_VECTORS __attribute__((flatten)) void search_lanes(const LoneThresholds& from, ColumnLanes& lanes,
                                                      const NodeRows& rows, const SplitSearch& node, Split& best) {
  for (size_t lane = 0; lane < lanes.count; ++lane) {
    lanes.thresholds[lane] = static_cast<int32_t>(from.params.thresholds(*lanes.columns[lane], node.random).first);
  }
  LaneSums through;
  LaneSums missing;
  rows.for_each_run(node.node, 0, SIZE_MAX, [&](size_t first_row, Span<const PageRow> some) {
    (lanes.has_missing ? add_lane_rows<true> : add_lane_rows<false>)(from, lanes, first_row, some, through, missing);
  });
  // Most lanes lose. So they are scored together, without their constraints, and go to the evaluator from the top down.
  std::array<double, ColumnLanes::kCount> scores{};
  const LeafLoss loss = from.params.loss.constrained(node.bounds);
  const GradientSum total = node.totals[0];
  const auto score_lanes = [&](LaneSums::Digits left_g, LaneSums::Digits left_h) HB_VECTORS {
    std::array<int32_t, ColumnLanes::kCount> gs, hs;
    vec::store(left_g, gs.data());
    vec::store(left_h, hs.data());
    loss.with_form([&](auto form) {
      run_lanes(scores.size(), [&](size_t lane) {
        const double g = gs[lane], h = hs[lane];
        scores[lane] = larger(scores[lane], loss.split_score<decltype(form)::value>(g, h, total.g - g, total.h - h));
      });
    });
  };
  score_lanes(through.g, through.h);
  if (lanes.has_missing) {
    score_lanes(through.g - missing.g, through.h - missing.h);
    score_lanes(missing.g, missing.h);
  }
  for (size_t done = 0; done < lanes.count; ++done) {
    uint64_t top = 0;  // a score's bits, with its lane in place of the last few
    for (size_t i = 0; i < lanes.count; ++i)
      top = larger(top, (bit_cast<uint64_t>(scores[i]) & ~uint64_t{15}) | (15 - i));
    if (top <= 15 || bit_cast<double>(top | 15) < best.score) return;
    const size_t lane = 15 - (top & 15);
    scores[lane] = 0;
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
    const size_t cell = bundle % ColumnLanes::kCells;
    if (lanes.count == ColumnLanes::kCount || (bundle - cell != lanes.first_cell && lanes.count > 0)) {
      search_lanes(*this, lanes, rows, node, best);
      lanes.count = 0;
      lanes.has_missing = false;
    }
    // A column that the node has not drawn is overwritten by the next, which saves a branch that cannot be predicted.
    const bool is_drawn = node.features->contains(column.feature);
    lanes.first_cell = bundle - cell;
    lanes.has_missing |= is_drawn & (group.first_bin == kMissingBin);
    lanes.columns[lanes.count] = &column;
    lanes.indices[lanes.count] = ColumnLanes::kWidening + static_cast<int32_t>(cell);
    lanes.count += is_drawn;
  }
  if (lanes.count > 0) search_lanes(*this, lanes, rows, node, best);
}

#else

void LoneThresholds::search(const NodeRows& /*rows*/, const SplitSearch& /*node*/, Split& /*best*/) const {}

#endif

}  // namespace histboost::cpu
