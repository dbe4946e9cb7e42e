#include "core/cpu/predict/predictor.h"

#include <cmath>

namespace histboost::cpu {
namespace {

constexpr size_t kTreesAtOnce = 8;  // whose leaves are added in one pass over the margins

// Rough cycles, which bear only on speed.
constexpr double kPartitionLevel = 4;  // for a row
constexpr double kSharedColumn = 0.1;  // for a row
constexpr double kTreeSaving = 20;     // for a row that a plan takes, and not a RowPartitioner
constexpr double kPlanNode = 15;

template <size_t kTrees>
void add_values(const double* const* tables, const uint8_t* positions, size_t rows, double* margins) {
  std::array<const double*, kTrees> values;
  std::copy_n(tables, kTrees, values.begin());
  for (size_t row = 0; row < rows; ++row) {
    double sum = margins[row];
    HB_UNROLL for (size_t t = 0; t < kTrees; ++t) sum += values[t][positions[t * kColumnBytes + row]];
    margins[row] = sum;
  }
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

// Plans one tree after another. Each thread has its own.
class Predictor::Planner {
 public:
  Planner(const Predictor& predictor, const Page& sample, size_t rows)
      : predictor_(predictor), tree_nodes_(predictor.forest_.nodes), sample_(sample), rows_(rows) {}

  std::optional<Plan> plan(int32_t root, size_t size) {
    const auto nodes = static_cast<double>(size);
    budget_ = kPartitionLevel * std::log2(nodes + 1) - kPlanNode * nodes / static_cast<double>(rows_);
    plan_ = {TreeColumns(predictor_.shared_columns_.size()), {}, {}, 0, {}};
    plan_.levels.reserve(size);
    nodes_.assign(1, root);
    size_t first = 0;
    while (pays() && add_level(first)) continue;
    add_walk_nodes(first);
    if (!pays()) return {};
    plan_.tree_columns.tabulate(predictor_.forest_.sets.data(), predictor_.context_.simd());
    list_values();
    return std::move(plan_);
  }

 private:
  bool pays() const { return plan_.tree_columns.cycles() < budget_; }

  size_t count_leaves(size_t first) const {
    return std::count_if(&nodes_[first], nodes_.data() + nodes_.size(),
                         [this](int32_t node) { return tree_nodes_[node].is_leaf(); });
  }

  ByteTest to_byte_test(const Rule& rule) {
    ByteTest test;
    if (predictor_.shared_columns_.to_byte_test(rule, test)) return test;
    return plan_.tree_columns.to_byte_test(rule, predictor_.layout_.column_of(rule.feature), sample_, rows_,
                                           predictor_.context_.simd());
  }

  // The nodes from `first` on are a level. If it has splits and fits the tables, it is replaced by its leaves and then
  // the next level, to which `first` moves on.
  bool add_level(size_t& first) {
    const size_t count = nodes_.size() - first;
    const size_t leaves = count_leaves(first);
    const size_t end = nodes_.size() + count - leaves;
    if (leaves == count || count > Levels::max_nodes(predictor_.context_.simd()) || end > Levels::kMaxPositions)
      return false;
    level_.assign(&nodes_[first], nodes_.data() + nodes_.size());
    nodes_.resize(end);
    std::array<Levels::LevelNode, kMaxEntries> level_nodes;
    size_t next_leaf = first;
    size_t next_child = first + leaves;
    for (size_t i = 0; i < count; ++i) {
      const BinnedNode& node = tree_nodes_[level_[i]];
      if (node.is_leaf()) {
        level_nodes[i] = {{}, static_cast<uint8_t>(next_leaf), false};
        nodes_[next_leaf++] = level_[i];
      } else {
        level_nodes[i] = {to_byte_test(node.rule), static_cast<uint8_t>(next_child), true};
        nodes_[next_child++] = node.left;
        nodes_[next_child++] = node.right;
      }
    }
    selectors_.resize(plan_.tree_columns.end());
    plan_.levels.add(std::exchange(first, next_leaf), {level_nodes.data(), count}, selectors_,
                     predictor_.context_.simd());
    return true;
  }

  // Numbers whatever lies below the last level, which starts at `first`, a level at a time.
  void add_walk_nodes(size_t first) {
    if (count_leaves(first) == nodes_.size() - first) return;
    for (size_t i = 0, level_end = nodes_.size(); i < nodes_.size() && pays(); ++i) {
      if (i == level_end) {
        level_end = nodes_.size();
        ++plan_.walk;
      }
      const BinnedNode& node = tree_nodes_[nodes_[i]];
      if (node.is_leaf()) {
        plan_.walk_nodes.push_back({{}, static_cast<uint32_t>(i)});
        continue;
      }
      plan_.walk_nodes.push_back({to_byte_test(node.rule), static_cast<uint32_t>(nodes_.size())});
      nodes_.push_back(node.left);
      nodes_.push_back(node.right);
    }
  }

  void list_values() {
    const BinnedForest& forest = predictor_.forest_;
    plan_.values.resize(forest.leaf_size * nodes_.size());
    double* next = plan_.values.data();
    for (size_t k = 0; k < forest.leaf_size; ++k) {
      for (const int32_t node : nodes_) *next++ = forest.value(node, k);
    }
  }

  const Predictor& predictor_;
  Span<const BinnedNode> tree_nodes_;
  const Page& sample_;
  size_t rows_;

  Plan plan_;
  double budget_ = 0;           // the cycles that a row may cost in byte columns of the tree's own
  std::vector<int32_t> nodes_;  // the forest's node for each of the plan's
  std::vector<int32_t> level_;
  std::vector<uint8_t> selectors_;
};

Predictor::Predictor(Context& context, const BinnedForest& forest, const Layout& layout, const Page& sample,
                     size_t rows, PerThread<RowPartitioner>& partitioners)
    : context_(context),
      forest_(forest),
      layout_(layout),
      shared_columns_(forest, layout),
      trees_(forest.trees.size()),
      scratches_(
          context,
          [this] {
            Scratch scratch{Buffer<int8_t>(columns_ * kColumnBytes), Buffer<uint8_t>(kTreesAtOnce * kColumnBytes)};
            std::fill(scratch.columns.begin(), scratch.columns.end(), 0);  // for the rows that fill a last ByteVector
            return scratch;
          }),
      partitioners_(partitioners) {
  const std::vector<TreeRoot>& roots = forest.trees;
  const size_t trees_a_task = 4096 * roots.size() / (forest.nodes.size() + 1) + 1;
  context.parallel_blocks(roots.size(), trees_a_task, [&](size_t begin, size_t end, int) {
    Planner planner(*this, sample, rows);
    for (size_t t = begin; t < end; ++t) {
      const size_t next = t + 1 < roots.size() ? roots[t + 1].node : forest.nodes.size();
      trees_[t] = {roots[t], planner.plan(roots[t].node, next - roots[t].node)};
    }
  });
  // Only the trees of one output need keep their order.
  const auto by_output = [](const PlannedTree& a, const PlannedTree& b) { return a.root.output < b.root.output; };
  if (!std::is_sorted(trees_.begin(), trees_.end(), by_output))
    std::stable_sort(trees_.begin(), trees_.end(), by_output);
  drop_short_runs();
  for (const PlannedTree& tree : trees_) {
    has_unplanned_ |= !tree.plan;
    if (tree.plan) columns_ = std::max(columns_, tree.plan->tree_columns.end());
  }
}

// The trees before the first that has no plan.
Span<const Predictor::PlannedTree> Predictor::leading_run(Span<const PlannedTree> trees) {
  const PlannedTree* end = std::find_if(trees.begin(), trees.end(), [](const PlannedTree& tree) { return !tree.plan; });
  return trees.subspan(0, end - trees.begin());
}

// Each run of plans has to fill the shared byte columns.
void Predictor::drop_short_runs() {
  for (size_t first = 0, length = 0; first < trees_.size(); first += length + 1) {
    length = leading_run({&trees_[first], trees_.size() - first}).size();
    if (kTreeSaving * static_cast<double>(length) >= kSharedColumn * static_cast<double>(shared_columns_.size()))
      continue;
    for (size_t t = first; t < first + length; ++t) trees_[t].plan.reset();
  }
}

size_t Predictor::task_rows(size_t rows) const {
  // A few trees take less time for a block than handing out a task does.
  const size_t most = has_unplanned_ || trees_.size() < 16 ? partition_block_rows(context_, layout_, rows) : kBlockRows;
  if (rows > layout_.page_rows()) return most;
  const size_t tasks = divide_up(rows, most);
  return tasks == 1 ? most : round_up(divide_up(rows, round_up(tasks, context_.threads())), kVectorRows);
}

void Predictor::add(const Page& page, size_t first, size_t count, double* margins, size_t stride, int thread) {
  for (size_t t = 0; t < trees_.size();) {
    const Span<const PlannedTree> run = leading_run({&trees_[t], trees_.size() - t});
    for (size_t row = first; row < first + count && !run.empty(); row += kBlockRows) {
      add_block(run, {page, row, std::min(kBlockRows, first + count - row)}, margins + row, stride, thread);
    }
    for (t += run.size(); t < trees_.size() && !trees_[t].plan; ++t) {
      context_.checkpoint();
      const auto [root, output] = trees_[t].root;
      const Buffer<PageRow> rows(count);
      partitioners_[thread].add_leaf_values(page, forest_, root, list_rows(first, rows, context_.simd()),
                                            margins + output * stride, stride);
    }
  }
}

void Predictor::add_block(Span<const PlannedTree> trees, const RowBlock& block, double* margins, size_t stride,
                          int thread) {
  const Scratch& scratch = scratches_[thread];
  shared_columns_.fill(block, scratch.columns.data(), context_.simd());
  for (size_t first = 0, count = 0; first < trees.size(); first += count) {
    context_.checkpoint();
    const PlannedTree& leader = trees[first];
    const auto can_join = [&](const PlannedTree& tree) {
      return tree.root.output == leader.root.output && tree.plan->walk == 0 && leader.plan->walk == 0;
    };
    count = 1;
    while (count < kTreesAtOnce && first + count < trees.size() && can_join(trees[first + count])) ++count;
    for (size_t i = 0; i < count; ++i) {
      const Plan& plan = *trees[first + i].plan;
      plan.tree_columns.fill(block, scratch.columns.data(), context_.simd());
      plan.levels.find_positions(scratch.columns.data(), block.rows, &scratch.positions[i * kColumnBytes],
                                 context_.simd());
    }
    double* own = margins + leader.root.output * stride;
    if (leader.plan->walk > 0) {
      walk(*leader.plan, scratch, block.rows, own, stride);
    } else {
      add_leaves(trees.subspan(first, count), scratch.positions.data(), block.rows, own, stride);
    }
  }
}

void Predictor::add_leaves(Span<const PlannedTree> trees, const uint8_t* positions, size_t rows, double* margins,
                           size_t stride) const {
  for (size_t k = 0; k < forest_.leaf_size; ++k, margins += stride) {
    std::array<const double*, kTreesAtOnce> tables;
    for (size_t t = 0; t < trees.size(); ++t) {
      const std::vector<double>& values = trees[t].plan->values;
      tables[t] = &values[k * (values.size() / forest_.leaf_size)];
    }
    if (trees.size() == kTreesAtOnce) {
      add_values<kTreesAtOnce>(tables.data(), positions, rows, margins);
      continue;
    }
    size_t t = 0;
    for (; t + 2 <= trees.size(); t += 2) add_values<2>(&tables[t], positions + t * kColumnBytes, rows, margins);
    if (t < trees.size()) add_values<1>(&tables[t], positions + t * kColumnBytes, rows, margins);
  }
}

// Each step waits on two loads, so several rows walk together, without a branch on the way taken.
void Predictor::walk(const Plan& plan, const Scratch& scratch, size_t rows, double* margins, size_t stride) const {
  constexpr size_t kWays = 8;
  const WalkNode* walk_nodes = plan.walk_nodes.data();
  for (size_t first = 0; first < rows; first += kWays) {
    const int8_t* columns = &scratch.columns[first];
    std::array<uint32_t, kWays> at;
    HB_UNROLL for (size_t i = 0; i < kWays; ++i) at[i] = scratch.positions[first + i];
    uint32_t moved = 1;
    for (size_t step = 0; step < plan.walk && moved != 0; ++step) {
      moved = 0;
      HB_UNROLL for (size_t i = 0; i < kWays; ++i) {
        const WalkNode& node = walk_nodes[at[i]];
        moved |= node.left ^ at[i];
        at[i] = node.left + node.test.goes_right(columns[node.test.column * kColumnBytes + i]);
      }
    }
    const size_t count = std::min(kWays, rows - first);
    for (size_t k = 0; k < forest_.leaf_size; ++k) {
      const double* values = &plan.values[k * plan.walk_nodes.size()];
      for (size_t i = 0; i < count; ++i) margins[k * stride + first + i] += values[at[i]];
    }
  }
}

}  // namespace histboost::cpu
