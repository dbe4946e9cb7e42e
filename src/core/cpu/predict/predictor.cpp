#include "core/cpu/predict/predictor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace histboost::cpu {
namespace {

constexpr size_t kTreesAtOnce = 8;  // whose leaves are added in one pass over the margins

// Rough cycles, which bear only on speed.
constexpr double kRouterLevel = 4;   // for a row
constexpr double kSharedLine = 0.1;  // for a row
constexpr double kTreeSaving = 20;   // for a row that a plan takes, and not a Router
constexpr double kPlanNode = 15;

template <size_t kTrees>
void add_values(const double* const* tables, const uint8_t* places, size_t rows, double* margins) {
  std::array<const double*, kTrees> values;
  std::copy_n(tables, kTrees, values.begin());
  for (size_t row = 0; row < rows; ++row) {
    double sum = margins[row];
    HB_UNROLL for (size_t t = 0; t < kTrees; ++t) sum += values[t][places[t * kLineBytes + row]];
    margins[row] = sum;
  }
}

}  // namespace

// Long enough to fill deep nodes, and short enough that the rows' columns stay cached from tree to tree.
size_t routed_rows(const Context& context, const Layout& layout, size_t rows) {
  size_t block = std::min<size_t>(layout.page_rows(), 16384);
  while (block > kLineRows && rows < block * context.threads()) block /= 2;
  return block;
}

Span<PageRow> list_rows(size_t first, const Buffer<PageRow>& rows, Simd simd) {
  for_each_lane(simd, rows.size(), [at = rows.data(), first](size_t i) { at[i] = static_cast<PageRow>(first + i); });
  return {rows.data(), rows.size()};
}

// Plans one tree after another. One thread's.
class Sweep::Planner {
 public:
  Planner(const Sweep& sweep, const Page& sample, size_t rows)
      : sweep_(sweep), tree_nodes_(sweep.forest_.nodes), sample_(sample), rows_(rows) {}

  std::optional<Plan> plan(int32_t root, size_t size) {
    const auto nodes = static_cast<double>(size);
    budget_ = kRouterLevel * std::log2(nodes + 1) - kPlanNode * nodes / static_cast<double>(rows_);
    plan_ = {OwnLines(sweep_.shared_lines_.size()), {}, {}, 0, {}};
    plan_.levels.reserve(size);
    nodes_.assign(1, root);
    size_t first = 0;
    while (pays() && add_level(first)) continue;
    add_forks(first);
    if (!pays()) return {};
    plan_.own_lines.tabulate(sweep_.forest_.sets.data(), sweep_.context_.simd());
    list_values();
    return std::move(plan_);
  }

 private:
  bool pays() const { return plan_.own_lines.cycles() < budget_; }

  size_t count_leaves(size_t first) const {
    return std::count_if(&nodes_[first], nodes_.data() + nodes_.size(),
                         [this](int32_t node) { return tree_nodes_[node].is_leaf(); });
  }

  ByteTest restate(const Rule& rule) {
    ByteTest test;
    if (sweep_.shared_lines_.restate(rule, test)) return test;
    return plan_.own_lines.restate(rule, sweep_.layout_.column_of(rule.feature), sample_, rows_,
                                   sweep_.context_.simd());
  }

  // The nodes from `first` on are a level. If it has splits and fits the tables, it is replaced by its leaves and then
  // the next level, to which `first` moves on.
  bool add_level(size_t& first) {
    const size_t count = nodes_.size() - first;
    const size_t leaves = count_leaves(first);
    const size_t end = nodes_.size() + count - leaves;
    if (leaves == count || count > Levels::most_nodes(sweep_.context_.simd()) || end > Levels::kMostPlaces)
      return false;
    level_.assign(&nodes_[first], nodes_.data() + nodes_.size());
    nodes_.resize(end);
    std::array<Levels::Step, kMostEntries> steps;
    size_t next_leaf = first;
    size_t next_child = first + leaves;
    for (size_t i = 0; i < count; ++i) {
      const BinnedNode& node = tree_nodes_[level_[i]];
      if (node.is_leaf()) {
        steps[i] = {{}, static_cast<uint8_t>(next_leaf), false};
        nodes_[next_leaf++] = level_[i];
      } else {
        steps[i] = {restate(node.rule), static_cast<uint8_t>(next_child), true};
        nodes_[next_child++] = node.left;
        nodes_[next_child++] = node.right;
      }
    }
    picks_.resize(plan_.own_lines.end());
    plan_.levels.add(std::exchange(first, next_leaf), {steps.data(), count}, picks_, sweep_.context_.simd());
    return true;
  }

  // Numbers whatever lies below the last level, which starts at `first`, a level at a time.
  void add_forks(size_t first) {
    if (count_leaves(first) == nodes_.size() - first) return;
    for (size_t i = 0, level_end = nodes_.size(); i < nodes_.size() && pays(); ++i) {
      if (i == level_end) {
        level_end = nodes_.size();
        ++plan_.walk;
      }
      const BinnedNode& node = tree_nodes_[nodes_[i]];
      if (node.is_leaf()) {
        plan_.forks.push_back({{}, static_cast<uint32_t>(i)});
        continue;
      }
      plan_.forks.push_back({restate(node.rule), static_cast<uint32_t>(nodes_.size())});
      nodes_.push_back(node.left);
      nodes_.push_back(node.right);
    }
  }

  void list_values() {
    const BinnedForest& forest = sweep_.forest_;
    plan_.values.resize(forest.leaf_size * nodes_.size());
    double* next = plan_.values.data();
    for (size_t k = 0; k < forest.leaf_size; ++k) {
      for (const int32_t node : nodes_) {
        *next++ = forest.leaf_size == 1 ? tree_nodes_[node].value : forest.values[node * forest.leaf_size + k];
      }
    }
  }

  const Sweep& sweep_;
  Span<const BinnedNode> tree_nodes_;
  const Page& sample_;
  size_t rows_;

  Plan plan_;
  double budget_ = 0;           // the cycles that a row may cost in lines of the tree's own
  std::vector<int32_t> nodes_;  // the forest's node for each of the plan's
  std::vector<int32_t> level_;
  std::vector<uint8_t> picks_;
};

Sweep::Sweep(Context& context, const BinnedForest& forest, const Layout& layout, const Page& sample, size_t rows)
    : context_(context),
      forest_(forest),
      layout_(layout),
      shared_lines_(forest, layout),
      turns_(forest.trees.size()),
      scratches_(context,
                 [this] {
                   Scratch scratch{Buffer<int8_t>(lines_ * kLineBytes), Buffer<uint8_t>(kTreesAtOnce * kLineBytes)};
                   std::fill(scratch.lines.begin(), scratch.lines.end(), 0);  // for the rows that fill a last strip
                   return scratch;
                 }),
      routers_(context, [&context, &layout, most = sample.rows()] { return Router(layout, most, context.simd()); }) {
  const std::vector<TreeRoot>& roots = forest.trees;
  const size_t trees_a_task = 4096 * roots.size() / (forest.nodes.size() + 1) + 1;
  context.parallel_blocks(roots.size(), trees_a_task, [&](size_t begin, size_t end, int) {
    Planner planner(*this, sample, rows);
    for (size_t t = begin; t < end; ++t) {
      const size_t next = t + 1 < roots.size() ? roots[t + 1].node : forest.nodes.size();
      turns_[t] = {roots[t], planner.plan(roots[t].node, next - roots[t].node)};
    }
  });
  // Only the trees of one output need keep their order.
  const auto by_output = [](const Turn& a, const Turn& b) { return a.root.output < b.root.output; };
  if (!std::is_sorted(turns_.begin(), turns_.end(), by_output))
    std::stable_sort(turns_.begin(), turns_.end(), by_output);
  route_short_runs();
  for (const Turn& turn : turns_) {
    routes_ |= !turn.plan;
    if (turn.plan) lines_ = std::max(lines_, turn.plan->own_lines.end());
  }
}

// The turns before the first that has no plan.
Span<const Sweep::Turn> Sweep::leading_run(Span<const Turn> turns) {
  const Turn* end = std::find_if(turns.begin(), turns.end(), [](const Turn& turn) { return !turn.plan; });
  return turns.subspan(0, end - turns.begin());
}

// Each run of plans has to fill the shared lines.
void Sweep::route_short_runs() {
  for (size_t first = 0, length = 0; first < turns_.size(); first += length + 1) {
    length = leading_run({&turns_[first], turns_.size() - first}).size();
    if (kTreeSaving * static_cast<double>(length) >= kSharedLine * static_cast<double>(shared_lines_.size())) continue;
    for (size_t t = first; t < first + length; ++t) turns_[t].plan.reset();
  }
}

size_t Sweep::task_rows(size_t rows) const {
  // A few trees take less time for a block than handing out a task does.
  const size_t most = routes_ || turns_.size() < 16 ? routed_rows(context_, layout_, rows) : kLineRows;
  if (rows > layout_.page_rows()) return most;
  const size_t tasks = divide_up(rows, most);
  return tasks == 1 ? most : round_up(divide_up(rows, round_up(tasks, context_.threads())), kStripRows);
}

void Sweep::add(const Page& page, size_t first, size_t count, double* margins, size_t stride, int thread) {
  for (size_t t = 0; t < turns_.size();) {
    const Span<const Turn> run = leading_run({&turns_[t], turns_.size() - t});
    for (size_t row = first; row < first + count && !run.empty(); row += kLineRows) {
      add_block(run, {page, row, std::min(kLineRows, first + count - row)}, margins + row, stride, thread);
    }
    for (t += run.size(); t < turns_.size() && !turns_[t].plan; ++t) {
      context_.checkpoint();
      const auto [root, output] = turns_[t].root;
      const Buffer<PageRow> rows(count);
      routers_[thread].descend(page, forest_, root, list_rows(first, rows, context_.simd()), margins + output * stride,
                               stride);
    }
  }
}

void Sweep::add_block(Span<const Turn> turns, const RowBlock& block, double* margins, size_t stride, int thread) {
  const Scratch& scratch = scratches_[thread];
  shared_lines_.fill(block, scratch.lines.data(), context_.simd());
  for (size_t first = 0, count = 0; first < turns.size(); first += count) {
    context_.checkpoint();
    const Turn& leader = turns[first];
    const auto can_join = [&](const Turn& turn) {
      return turn.root.output == leader.root.output && turn.plan->walk == 0 && leader.plan->walk == 0;
    };
    count = 1;
    while (count < kTreesAtOnce && first + count < turns.size() && can_join(turns[first + count])) ++count;
    for (size_t i = 0; i < count; ++i) {
      const Plan& plan = *turns[first + i].plan;
      plan.own_lines.fill(block, scratch.lines.data(), context_.simd());
      plan.levels.find_places(scratch.lines.data(), block.rows, &scratch.places[i * kLineBytes], context_.simd());
    }
    double* own = margins + leader.root.output * stride;
    if (leader.plan->walk > 0) {
      walk(*leader.plan, scratch, block.rows, own, stride);
    } else {
      add_leaves(turns.subspan(first, count), scratch.places.data(), block.rows, own, stride);
    }
  }
}

void Sweep::add_leaves(Span<const Turn> turns, const uint8_t* places, size_t rows, double* margins,
                       size_t stride) const {
  for (size_t k = 0; k < forest_.leaf_size; ++k, margins += stride) {
    std::array<const double*, kTreesAtOnce> tables;
    for (size_t t = 0; t < turns.size(); ++t) {
      const std::vector<double>& values = turns[t].plan->values;
      tables[t] = &values[k * (values.size() / forest_.leaf_size)];
    }
    if (turns.size() == kTreesAtOnce) {
      add_values<kTreesAtOnce>(tables.data(), places, rows, margins);
      continue;
    }
    size_t t = 0;
    for (; t + 2 <= turns.size(); t += 2) add_values<2>(&tables[t], places + t * kLineBytes, rows, margins);
    if (t < turns.size()) add_values<1>(&tables[t], places + t * kLineBytes, rows, margins);
  }
}

// Each step waits on two loads, so several rows walk together, without a branch on the way taken.
void Sweep::walk(const Plan& plan, const Scratch& scratch, size_t rows, double* margins, size_t stride) const {
  constexpr size_t kWays = 8;
  const Fork* forks = plan.forks.data();
  for (size_t first = 0; first < rows; first += kWays) {
    const int8_t* lines = &scratch.lines[first];
    std::array<uint32_t, kWays> at;
    HB_UNROLL for (size_t i = 0; i < kWays; ++i) at[i] = scratch.places[first + i];
    uint32_t moved = 1;
    for (size_t step = 0; step < plan.walk && moved != 0; ++step) {
      moved = 0;
      HB_UNROLL for (size_t i = 0; i < kWays; ++i) {
        const Fork& fork = forks[at[i]];
        moved |= fork.left ^ at[i];
        at[i] = fork.left + fork.test.goes_right(lines[fork.test.line * kLineBytes + i]);
      }
    }
    const size_t count = std::min(kWays, rows - first);
    for (size_t k = 0; k < forest_.leaf_size; ++k) {
      const double* values = &plan.values[k * plan.forks.size()];
      for (size_t i = 0; i < count; ++i) margins[k * stride + first + i] += values[at[i]];
    }
  }
}

}  // namespace histboost::cpu
