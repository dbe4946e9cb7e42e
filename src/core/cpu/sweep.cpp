#include "core/cpu/sweep.h"

#include <algorithm>
#include <cmath>

namespace histboost::cpu {
namespace {

constexpr size_t kMostLeaves = 256;

// Rough cycles for a row, with AVX2. They bear only on speed.
constexpr double kRouterLevel = 4;
constexpr double kByteSplit = 0.05;
constexpr double kVectorMarks = 0.2;
constexpr double kSingleMarks = 2;

// Calls then(picks), where picks(row) is a child's pick.
template <class Then>
void with_picks(int32_t leaf, const uint8_t* line, const Then& then) {
  if (leaf < 0) return then([line](size_t i) { return line[i]; });
  then([number = static_cast<uint8_t>(leaf)](size_t) { return number; });
}

template <class Test, class Left, class Right>
void pick(const uint8_t* cells, Test goes_right, Left left, Right right, size_t rows, uint8_t* out) {
  const auto pick_some = [=](size_t first, size_t count) {
    HB_LANES for (size_t i = 0; i < count; ++i) {
      const uint8_t if_left = left(first + i);
      const uint8_t if_right = right(first + i);
      out[first + i] = goes_right(cells[first + i]) ? if_right : if_left;
    }
  };
  size_t done = 0;
  for (; done + 256 <= rows; done += 256) {  // or counting would take as long as picking
    HB_UNROLL for (size_t part = 0; part < 256; part += 32) pick_some(done + part, 32);
  }
  pick_some(done, rows - done);
}

template <class Cell>
void mark_dense(const Cell* cells, Rule rule, const uint32_t* sets, size_t rows, uint8_t* marks) {
  if (rule.is_categorical()) {
    for (size_t i = 0; i < rows; ++i) marks[i] = has_bit(sets + rule.set, cells[i]);
  } else {
    HB_LANES for (size_t i = 0; i < rows; ++i) marks[i] = rule.above(cells[i]);
  }
}

// Writes 1 for each row that goes right, and otherwise 0.
void mark(const Page& page, const Column& column, Rule rule, const uint32_t* sets, size_t first, size_t rows,
          uint8_t* marks) {
  if (column.storage == Storage::bytes) return mark_dense(page.cells<uint8_t>(column) + first, rule, sets, rows, marks);
  if (column.storage == Storage::words)
    return mark_dense(page.cells<uint16_t>(column) + first, rule, sets, rows, marks);
  std::fill_n(marks, rows, rule.goes_right(column.default_bin, sets));
  const Span<const SparseEntry> entries = page.entries(column);
  const SparseEntry* entry =
      std::partition_point(entries.begin(), entries.end(), [first](SparseEntry one) { return one.row < first; });
  for (; entry != entries.end() && entry->row < first + rows; ++entry) {
    marks[entry->row - first] = rule.goes_right(entry->bin, sets);
  }
}

double cycles_to_mark(const Page& page, const Column& column) {
  if (column.storage != Storage::sparse) return column.categorical ? kSingleMarks : kVectorMarks;
  return kVectorMarks +
         kSingleMarks * static_cast<double>(page.entries(column).size()) / static_cast<double>(page.rows());
}

void add_leaves(const uint8_t* leaves, const double* values, size_t rows, double* margins) {
  HB_LANES for (size_t i = 0; i < rows; ++i) margins[i] += values[leaves[i]];
}

}  // namespace

Sweep::Sweep(const BinnedForest& forest, const BinnedMatrix& matrix)
    : forest_(forest), matrix_(matrix), plans_(forest.trees.size()) {
  if (matrix.rows() < kRows / 4) return;  // too few to repay the planning
  for (size_t t = 0; t < plans_.size(); ++t) {
    const size_t root = forest.trees[t].node;
    const size_t end = t + 1 < plans_.size() ? forest.trees[t + 1].node : forest.nodes.size();
    if (end - root >= 2 * kMostLeaves) continue;
    Plan& plan = plans_[t];
    plan.steps.reserve((end - root) / 2);
    list_steps(forest.trees[t].node, 0, plan);
    if (plan.cycles > kRouterLevel * std::log2(plan.leaves.size())) plan = {};
    for (size_t k = 0; k < forest.width; ++k) {
      for (const int32_t leaf : plan.leaves) {
        plan.values.push_back(forest.width == 1 ? forest.nodes[leaf].value : forest.values[leaf * forest.width + k]);
      }
    }
  }
}

// Returns the node's number as a leaf, or -1.
int32_t Sweep::list_steps(int32_t node, uint32_t line, Plan& plan) {
  const BinnedNode& here = forest_.nodes[node];
  if (here.is_leaf()) {
    plan.leaves.push_back(node);
    return static_cast<int32_t>(plan.leaves.size() - 1);
  }
  const int32_t left_leaf = list_steps(here.left, line, plan);
  const int32_t right_leaf = list_steps(here.right, line + 1, plan);
  const Rule& rule = here.rule;
  const Column& column = matrix_.layout().column_of(rule.feature);
  const bool needs_marks = column.storage != Storage::bytes || rule.is_categorical() || rule.left_count == 0;
  const ByteRule test = needs_marks ? ByteRule(0, 1) : ByteRule(rule.first_left, rule.left_count);
  plan.steps.push_back({column, test, needs_marks, node, line, left_leaf, right_leaf});
  plan.cycles += kByteSplit + (needs_marks ? cycles_to_mark(matrix_.pages.front(), column) : 0);
  lines_ = std::max<size_t>(lines_, line + 1);
  return -1;
}

void Sweep::add(size_t tree, const Page& page, size_t first, size_t rows, uint8_t* scratch, double* margins,
                Simd simd) const {
  const Plan& plan = plans_[tree];
  uint8_t* marks = scratch + lines_ * kRows;
  vectorised(simd, [=, &plan] {
    for (const Step& step : plan.steps) {
      if (step.needs_marks)
        mark(page, step.column, forest_.nodes[step.node].rule, forest_.sets.data(), first, rows, marks);
      const uint8_t* cells = step.needs_marks ? marks : page.cells<uint8_t>(step.column) + first;
      uint8_t* line = scratch + step.line * kRows;
      with_picks(step.left_leaf, line, [&](auto left) {
        with_picks(step.right_leaf, line + kRows, [&](auto right) { pick(cells, step.test, left, right, rows, line); });
      });
    }
    for (size_t k = 0; k < forest_.width; ++k) {
      add_leaves(scratch, &plan.values[k * plan.leaves.size()], rows, margins + k * matrix_.rows());
    }
  });
}

}  // namespace histboost::cpu
