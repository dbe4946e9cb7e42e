#include <vector>

#include "core/gpu/device_forest.cuh"

namespace histboost::gpu {
namespace {

constexpr int kThreads = 256;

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
      BinnedNode node = nodes[trees[t].node];
      while (!node.is_leaf()) {
        node = nodes[node.rule.goes_right(matrix.bin(node.rule.feature, row), sets) ? node.right : node.left];
      }
      sum += node.value;
    }
    margin = sum;
  }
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
  parcel_.send(device_.stream);
  trees_ = {parcel_.at<TreeRoot>(trees_at), forest.trees.size()};
  nodes_ = parcel_.at<BinnedNode>(nodes_at);
  sets_ = parcel_.at<uint32_t>(sets_at);
}

void DeviceForest::add_to(const MatrixView& view, double* margins, size_t all_rows) const {
  // A launch of a billion walks ends soon enough to let an interrupt in.
  const size_t most_trees = divide_up(size_t{1} << 30, view.rows);
  for (size_t first = 0; first < trees_.size(); first += most_trees) {
    if (first > 0) device_.stream.wait();
    device_.context.checkpoint();
    device_.stream.launch(add_trees, {dim3(divide_up(view.rows, kThreads)), kThreads}, view,
                          trees_.subspan(first, smaller(most_trees, trees_.size() - first)), nodes_, sets_, margins,
                          all_rows);
  }
}

}  // namespace histboost::gpu
