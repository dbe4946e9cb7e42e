#include <vector>

#include "core/gpu/device_forest.cuh"

namespace histboost::gpu {
namespace {

constexpr int kThreads = 256;

struct Leaf {
  int32_t node;
  double value;
};

__device__ inline Leaf find_leaf(const MatrixView& matrix, uint32_t row, int32_t at,
                                 const BinnedNode* __restrict__ nodes, const uint32_t* __restrict__ sets) {
  BinnedNode node = nodes[at];
  while (!node.is_leaf()) {
    at = node.rule.goes_right(matrix.bin(node.rule.feature, row), sets) ? node.right : node.left;
    node = nodes[at];
  }
  return {at, node.value};
}

// A thread walks one row through every tree. Neighbouring rows share sectors, so columns are read once and then hit.
__global__ void __launch_bounds__(kThreads)
    add_trees(MatrixView matrix, Span<const TreeRoot> trees, const BinnedNode* __restrict__ nodes,
              const uint32_t* __restrict__ sets, double* __restrict__ margins, size_t all_rows) {
  const uint32_t row = blockIdx.x * kThreads + threadIdx.x;
  if (row >= matrix.rows) return;
  for (size_t t = 0; t < trees.size();) {
    const int32_t output = trees[t].output;
    double& margin = margins[output * all_rows + matrix.first_row + row];
    double sum = margin;
    for (; t < trees.size() && trees[t].output == output; ++t) {
      sum += find_leaf(matrix, row, trees[t].node, nodes, sets).value;
    }
    margin = sum;
  }
}

__global__ void __launch_bounds__(kThreads)
    add_wide_trees(MatrixView matrix, Span<const TreeRoot> trees, const BinnedNode* nodes, const uint32_t* sets,
                   const double* values, size_t width, double* margins, size_t all_rows) {
  const uint32_t row = blockIdx.x * kThreads + threadIdx.x;
  if (row >= matrix.rows) return;
  for (const TreeRoot& tree : trees) {
    const double* own = values + find_leaf(matrix, row, tree.node, nodes, sets).node * width;
    for (size_t k = 0; k < width; ++k) margins[(tree.output + k) * all_rows + matrix.first_row + row] += own[k];
  }
}

__global__ void __launch_bounds__(kThreads)
    write_leaves(MatrixView matrix, const BinnedNode* nodes, const uint32_t* sets, int32_t* leaves) {
  const uint32_t row = blockIdx.x * kThreads + threadIdx.x;
  if (row < matrix.rows) leaves[matrix.first_row + row] = find_leaf(matrix, row, 0, nodes, sets).node;
}

}  // namespace

void DeviceForest::assign(const BinnedForest& forest) {
  std::vector<BinnedNode> nodes = forest.nodes;
  for (BinnedNode& node : nodes) {
    if (!node.is_leaf()) node.rule = by_position(node.rule, layout_);
  }
  parcel_.clear();
  const size_t trees_at = parcel_.add<TreeRoot>(forest.trees);
  const size_t nodes_at = parcel_.add<BinnedNode>(nodes);
  const size_t sets_at = parcel_.add<uint32_t>(forest.sets);
  const size_t values_at = parcel_.add<double>(forest.values);
  parcel_.send(device_.stream);
  trees_ = {parcel_.at<TreeRoot>(trees_at), forest.trees.size()};
  nodes_ = parcel_.at<BinnedNode>(nodes_at);
  sets_ = parcel_.at<uint32_t>(sets_at);
  values_ = parcel_.at<double>(values_at);
  width_ = forest.width;
}

void DeviceForest::add_to(const MatrixView& view, double* margins, size_t all_rows) const {
  // A launch of a billion walks ends soon enough to let an interrupt in.
  const size_t most_trees = divide_up(size_t{1} << 30, view.rows);
  for (size_t first = 0; first < trees_.size(); first += most_trees) {
    if (first > 0) device_.stream.wait();
    device_.context.checkpoint();
    const Stream::Shape shape{dim3(divide_up(view.rows, kThreads)), kThreads};
    const Span<const TreeRoot> trees = trees_.subspan(first, smaller(most_trees, trees_.size() - first));
    if (width_ == 1) {
      device_.stream.launch(add_trees, shape, view, trees, nodes_, sets_, margins, all_rows);
    } else {
      device_.stream.launch(add_wide_trees, shape, view, trees, nodes_, sets_, values_, width_, margins, all_rows);
    }
  }
}

void DeviceForest::find_leaves(const MatrixView& view, int32_t* leaves) const {
  device_.stream.launch(write_leaves, {dim3(divide_up(view.rows, kThreads)), kThreads}, view, nodes_, sets_, leaves);
}

}  // namespace histboost::gpu
