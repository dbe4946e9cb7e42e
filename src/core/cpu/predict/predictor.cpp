#include "core/cpu/predict/predictor.h"

#include "core/predict/walk.h"

namespace histboost::cpu {
namespace {

// Adds kTrees in one pass, in order. Their positions lie kMaskRows apart.
template <size_t kTrees>
void add_values(const double* const* tables, const Twigs::Position* positions, size_t rows, double* margins) {
  std::array<const double*, kTrees> values;
  std::copy_n(tables, kTrees, values.begin());
  // Each sum is a chain of additions, so several are worked on together.
  const auto add_rows = [&](size_t first, auto count) {
    std::array<double, count> sums;
    HB_UNROLL for (size_t i = 0; i < sums.size(); ++i) sums[i] = margins[first + i];
    HB_UNROLL for (size_t t = 0; t < kTrees; ++t) {
      HB_UNROLL for (size_t i = 0; i < sums.size(); ++i) sums[i] += values[t][positions[t * kMaskRows + first + i]];
    }
    HB_UNROLL for (size_t i = 0; i < sums.size(); ++i) margins[first + i] = sums[i];
  };
  size_t row = 0;
  for (; row + 8 <= rows; row += 8) add_rows(row, std::integral_constant<size_t, 8>());
  for (; row < rows; ++row) add_rows(row, std::integral_constant<size_t, 1>());
}

// Writes a block's bins for walks, which read them in order: those of kWalksAtOnce rows, a feature after another, and
// then those of the next rows.
void copy_for_walks(const Layout& layout, const RowBlock& block, Bin* out) {
  std::array<Bin, kMaskRows> bins{};
  const size_t features = layout.columns().size();
  for (const Column& column : layout.columns()) {
    copy_bins(block, column, bins.data());
    for (size_t row = 0; row < block.rows; row += kWalksAtOnce)
      std::memcpy(out + row * features + column.feature * kWalksAtOnce, &bins[row], kWalksAtOnce * sizeof(Bin));
  }
}

// Calls visit(block, offset) for blocks of up to kMaskRows that cover the rows.
template <class Visit>
void for_each_mask_block(const RowBlock& rows, const Visit& visit) {
  for (size_t done = 0; done < rows.rows; done += kMaskRows)
    visit(RowBlock{rows.page, rows.first + done, std::min(kMaskRows, rows.rows - done)}, done);
}

// A power of two. Walks want many rows for each time that a tree comes into the cache, but must keep all their bins.
size_t most_task_rows(const ForestPlan& plan) {
  constexpr size_t kMostWalkedCells = size_t{1} << 20;
  size_t rows = std::min<size_t>(plan.layout.page_rows(), 4096);
  while (plan.walking_trees > 0 && rows > kMaskRows && rows * plan.layout.columns().size() > kMostWalkedCells)
    rows /= 2;
  return rows;
}

}  // namespace

// Long enough to fill deep nodes, and short enough that the rows' columns stay cached from tree to tree.
size_t partition_block_rows(const Context& context, const Layout& layout, size_t rows) {
  size_t block = std::min<size_t>(layout.page_rows(), 16384);
  while (block > kBlockRows && rows < block * context.threads()) block /= 2;
  return block;
}

Span<PageRow> list_rows(size_t first, const Buffer<PageRow>& rows, Simd simd) {
  for_each_lane(simd, rows.size(), [at = rows.data(), first](size_t i) { at[i] = static_cast<PageRow>(first + i); });
  return {rows.data(), rows.size()};
}

Predictor::Predictor(Context& context, const ForestPlan& plan, TreeRange range, size_t rows,
                     PerThread<RowPartitioner>& partitioners)
    : context_(context),
      plan_(plan),
      range_(range),
      most_task_rows_(most_task_rows(plan)),
      walk_gap_(round_up(std::min(rows, most_task_rows_), kMaskRows)),
      scratches_(context, [this] { return make_scratch(); }),
      partitioners_(partitioners) {}

Predictor::Scratch Predictor::make_scratch() const {
  Buffer<RowMask> all_masks(plan_.set_masks + kFirstThresholdMask + plan_.threshold_masks);
  RowMask* masks = all_masks.data() + plan_.set_masks;
  std::memset(&masks[kNoRows], 0, kMaskBytes);
  std::memset(&masks[kAllRows], UINT8_MAX, kMaskBytes);
  return {std::move(all_masks), masks, Buffer<RowMask>(plan_.reaches),
          Buffer<Position>(std::max(ForestPlan::kBundleTrees * kMaskRows, plan_.walking_trees * walk_gap_)),
          Buffer<Bin>(plan_.walking_trees > 0 ? plan_.layout.columns().size() * walk_gap_ : 0)};
}

size_t Predictor::task_rows(size_t rows) const {
  const size_t most = plan_.stages.empty() ? partition_block_rows(context_, plan_.layout, rows) : most_task_rows_;
  if (rows > plan_.layout.page_rows()) return most;
  // With this many nodes, even one block of rows takes longer than starting a thread.
  constexpr size_t kNodesForThread = 100000;
  const size_t tasks = divide_up(rows, most);
  if (tasks == 1 && std::max(plan_.nodes, plan_.forest.nodes.size()) * divide_up(rows, kMaskRows) < kNodesForThread)
    return most;
  return std::min(most, round_up(divide_up(rows, round_up(tasks, context_.threads())), kMaskRows));
}

bool Predictor::is_wanted(const Bundle& bundle) const {
  return std::any_of(bundle.trees.begin(), bundle.trees.end(),
                     [this](const PlannedTree& tree) { return range_.has(tree.index); });
}

void Predictor::add(const RowBlock& rows, double* margins, size_t stride, int thread) {
  if (plan_.stages.empty()) return add_by_partitioning(rows, margins, stride, thread);
  Scratch& scratch = scratches_[thread];
  const Sums sums{margins + rows.first, stride};
  for (const Stage& stage : plan_.stages) {
    if (std::none_of(stage.bundles.begin(), stage.bundles.end(), [this](const Bundle& one) { return is_wanted(one); }))
      continue;
    scratch.cursors.clear();
    stage.walks ? add_with_walks(stage, rows, sums, scratch) : add_whole_trees(stage, rows, sums, scratch);
  }
}

void Predictor::add_by_partitioning(const RowBlock& rows, double* margins, size_t stride, int thread) {
  const Buffer<PageRow> list(rows.rows);
  for (size_t t = range_.first; t < std::min(range_.end, plan_.forest.trees.size()); ++t) {
    context_.checkpoint();
    const auto [root, output] = plan_.forest.trees[t];
    partitioners_[thread].find_leaves(rows.page, plan_.forest, root, list_rows(rows.first, list, context_.simd()));
    partitioners_[thread].add_leaf_values(plan_.forest, rows.first, rows.rows, margins + output * stride, stride);
  }
}

void Predictor::add_whole_trees(const Stage& stage, const RowBlock& rows, Sums sums, Scratch& scratch) const {
  for_each_mask_block(rows, [&](const RowBlock& block, size_t offset) {
    context_.checkpoint();
    fill_masks(stage, block, scratch);
    for (const Bundle& bundle : stage.bundles) {
      find_positions(bundle, scratch, scratch.positions.data(), kMaskRows);
      add_leaves(bundle.trees, scratch.positions.data(), block.rows, {sums.first + offset, sums.stride});
    }
  });
}

// All the rows go through the tops of all the trees first, so that the rest of a tree is fetched only once.
void Predictor::add_with_walks(const Stage& stage, const RowBlock& rows, Sums sums, Scratch& scratch) const {
  for_each_mask_block(rows, [&](const RowBlock& block, size_t offset) {
    fill_masks(stage, block, scratch);
    for (size_t i = 0; i < stage.bundles.size(); ++i)
      find_positions(stage.bundles[i], scratch, &scratch.positions[i * ForestPlan::kBundleTrees * walk_gap_ + offset],
                     walk_gap_);
    vectorised(context_.simd(),
               [&] { copy_for_walks(plan_.layout, block, &scratch.bins[offset * plan_.layout.columns().size()]); });
  });
  const Position* positions = scratch.positions.data();
  for (const Bundle& bundle : stage.bundles) {
    context_.checkpoint();
    for (const PlannedTree& tree : bundle.trees) {
      if (tree.twigs.is_whole()) add_leaves({&tree, 1}, positions, rows.rows, sums);
      if (!tree.twigs.is_whole() && range_.has(tree.index)) walk(tree, positions, scratch.bins.data(), rows.rows, sums);
      positions += walk_gap_;
    }
  }
}

void Predictor::fill_masks(const Stage& stage, const RowBlock& block, Scratch& scratch) const {
  stage.thresholds.fill(block, scratch.cursors, scratch.masks, context_.simd());
  stage.sets.fill(block, scratch.masks, context_.simd());
}

// Each tree's positions start `gap` after those of the one before.
void Predictor::find_positions(const Bundle& bundle, const Scratch& scratch, Position* positions, size_t gap) const {
  if (!is_wanted(bundle)) return;
  for (size_t t = 0; t < bundle.trees.size(); ++t)
    bundle.trees[t].twigs.find_positions(scratch.masks, scratch.reaches.data(), positions + t * gap, context_.simd());
}

void Predictor::add_leaves(Span<const PlannedTree> trees, const Position* positions, size_t rows, Sums sums) const {
  const size_t leaf_size = plan_.leaf_size;
  for (size_t first = 0, count = 0; first < trees.size(); first += std::max<size_t>(count, 1)) {
    const int32_t output = trees[first].output;
    const auto joins = [&](const PlannedTree& tree) { return tree.output == output && range_.has(tree.index); };
    count = std::find_if_not(&trees[first], trees.end(), joins) - &trees[first];
    for (size_t k = 0; k < leaf_size && count > 0; ++k) {
      std::array<const double*, ForestPlan::kBundleTrees> tables;
      for (size_t t = 0; t < count; ++t) {
        const std::vector<double>& values = trees[first + t].values;
        tables[t] = k == 0 ? values.data() : &values[values.size() / leaf_size * k];
      }
      const Position* own = positions + first * kMaskRows;
      double* margins = sums.of(output + k);
      size_t t = 0;
      for (; t + 8 <= count; t += 8) add_values<8>(&tables[t], own + t * kMaskRows, rows, margins);
      for (; t + 2 <= count; t += 2) add_values<2>(&tables[t], own + t * kMaskRows, rows, margins);
      if (t < count) add_values<1>(&tables[t], own + t * kMaskRows, rows, margins);
    }
  }
}

void Predictor::walk(const PlannedTree& tree, const Position* positions, const Bin* bins, size_t rows,
                     Sums sums) const {
  const BinnedForest& forest = plan_.forest;
  // Walks would wait on memory for most of a tree's nodes, so the next tree's are fetched meanwhile.
  constexpr size_t kMostLinesAhead = 32;
  const auto first_node = [&](size_t t) {
    return t < forest.trees.size() ? forest.trees[t].node : forest.nodes.size();
  };
  const size_t end_ahead = first_node(tree.index + 2);
  size_t ahead = first_node(tree.index + 1);
  const size_t lines = divide_up((end_ahead - ahead) * kWalksAtOnce / 2, rows);
  const size_t lines_ahead = lines <= kMostLinesAhead ? lines : 0;
  const size_t features = plan_.layout.columns().size();
  for (size_t first = 0; first < rows; first += kWalksAtOnce, bins += features * kWalksAtOnce) {
    for (size_t i = 0; i < lines_ahead && ahead < end_ahead; ++i, ahead += 2)
      __builtin_prefetch(&forest.nodes[ahead], 0, 2);
    std::array<int32_t, kWalksAtOnce> at;
    HB_UNROLL for (size_t i = 0; i < kWalksAtOnce; ++i) at[i] = tree.stops[positions[first + i]];
    walk_to_leaves(forest, at, [bins](size_t i, int32_t feature) { return bins[feature * kWalksAtOnce + i]; });
    const size_t count = std::min(kWalksAtOnce, rows - first);
    for (size_t k = 0; k < forest.leaf_size; ++k) {
      double* margins = sums.of(tree.output + k) + first;
      for (size_t i = 0; i < count; ++i) margins[i] += forest.value(at[i], k);
    }
  }
}

}  // namespace histboost::cpu
