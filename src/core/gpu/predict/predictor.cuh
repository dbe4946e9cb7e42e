#pragma once

// Runs a forest on the GPU, for matrices of one layout.

#include "core/gpu/device.cuh"
#include "core/gpu/matrix_view.cuh"

namespace histboost::gpu {

// A node in half of BinnedNode's bytes, so that one load fetches it.
struct alignas(16) PackedNode {
  int32_t left;  // negative at a leaf
  int32_t right;
  uint64_t contents;  // a leaf's value, or else a column's position in the lower half and a rule in the upper

  // The node's rule must be by position. A set's offset is stored inverted, so that the sign tells the two kinds apart.
  HB_HD static PackedNode of(const BinnedNode& node) {
    if (node.is_leaf()) return {node.left, node.right, bit_cast<uint64_t>(node.value)};
    const Rule& rule = node.rule;
    const uint32_t test = rule.is_categorical() ? ~rule.set : rule.left_count << 1 | rule.first_left;
    return {node.left, node.right, uint64_t{test} << 32 | static_cast<uint32_t>(rule.feature)};
  }

  __device__ bool is_leaf() const { return left < 0; }
  __device__ double value() const { return bit_cast<double>(contents); }
  __device__ Rule rule() const {
    const auto position = static_cast<int32_t>(contents);
    const auto test = static_cast<uint32_t>(contents >> 32);
    return {position, static_cast<int32_t>(~test), test & 1, test >> 1};
  }
};

class Predictor {
 public:
  Predictor(Device& device, const Layout& layout) : device_(device), layout_(layout) {}

  void assign(const BinnedForest& forest);
  // The same for trees with one output that are on the device already.
  void borrow(Span<const TreeRoot> trees, const PackedNode* nodes, const uint32_t* sets);

  // `margins` is all_rows x outputs, for the whole matrix that the view is a part of.
  void add_to(const MatrixView& view, double* margins, size_t all_rows) const;

  // For the first tree. `leaves` too is for the whole matrix.
  void find_leaves(const MatrixView& view, int32_t* leaves) const;

 private:
  Device& device_;
  const Layout& layout_;
  StagedCopy staged_;
  DeviceArray<PackedNode> many_nodes_;  // of a forest that is too large to stage
  Span<const TreeRoot> trees_;
  const PackedNode* nodes_ = nullptr;
  const uint32_t* sets_ = nullptr;
  const double* values_ = nullptr;
  size_t leaf_size_ = 1;
};

}  // namespace histboost::gpu
