#pragma once

#include <vector>

#include "core/data/binned_matrix.h"
#include "core/tree/binned_tree.h"

namespace histboost::cpu {

// Finds rows' leaves in small trees by trying every split on every row.
//
// That is far more tests than following each row's path, but they are on bytes in order, so that one instruction makes
// 32. From the leaves up, each split picks for each row the leaf that it would reach from there: its left child's or
// its right's. A leaf's number must fit a byte.
class Sweep {
 public:
  static constexpr size_t kRows = 1024;

  // Takes those of the forest's trees that it expects to be quicker at than a Router. It borrows both arguments.
  Sweep(const BinnedForest& forest, const BinnedMatrix& matrix);

  bool takes(size_t tree) const { return !plans_[tree].steps.empty(); }
  size_t scratch_bytes() const { return (lines_ + 1) * kRows; }

  // Adds a tree to up to kRows of a page's rows, from `first` on. `margins` starts at that row and the tree's output.
  void add(size_t tree, const Page& page, size_t first, size_t rows, uint8_t* scratch, double* margins,
           Simd simd) const;

 private:
  // Rule::above() for bytes, if at least one bin goes left. It is shifted by 128, since x86 compares only signed ones.
  class ByteRule {
   public:
    ByteRule(uint32_t first_left, uint32_t left_count)
        : shift_(static_cast<uint8_t>(128 - first_left)), last_left_(static_cast<int8_t>(left_count + 127)) {}

    bool operator()(uint8_t bin) const { return static_cast<int8_t>(bin + shift_) > last_left_; }

   private:
    uint8_t shift_;
    int8_t last_left_;
  };

  // A split leaves its picks in a line of scratch. A child that is a split has left its own in that line, if it is the
  // left child, and otherwise in the next.
  struct Step {
    Column column;
    ByteRule test;
    bool needs_marks;  // whether the test is not on the column, but on a line of 0 for left and 1 for right
    int32_t node;
    uint32_t line;
    int32_t left_leaf;  // negative for a split
    int32_t right_leaf;
  };

  struct Plan {
    std::vector<Step> steps;
    std::vector<int32_t> leaves;  // their nodes, from left to right
    std::vector<double> values;   // by output, and within that by leaf
    double cycles = 0;            // for a row
  };

  int32_t list_steps(int32_t node, uint32_t line, Plan& plan);

  const BinnedForest& forest_;
  const BinnedMatrix& matrix_;
  std::vector<Plan> plans_;
  size_t lines_ = 0;
};

}  // namespace histboost::cpu
