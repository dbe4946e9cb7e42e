#include <vector>

#include "core/gpu/margins.cuh"

namespace histboost::gpu {
namespace {

constexpr int kThreads = 256;

// A thread walks one row through every tree. Neighbouring rows share sectors, so columns are read once and then hit.
__global__ void __launch_bounds__(kThreads)
    add_trees(MatrixView matrix, Span<const TreeRoot> trees, const BinnedNode* __restrict__ nodes,
              const uint32_t* __restrict__ sets, double* __restrict__ margins) {
  const uint32_t row = blockIdx.x * kThreads + threadIdx.x;
  if (row >= matrix.rows) return;
  for (size_t t = 0; t < trees.size();) {
    const int32_t output = trees[t].output;
    double& margin = margins[output * size_t{matrix.rows} + row];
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

GpuMargins::GpuMargins(Context& context, const Stream& stream, const BinnedMatrix& matrix, Span<double> values)
    : context_(context),
      stream_(stream),
      matrix_(context, stream, matrix),
      host_values_(values),
      values_(stream.upload<double>(values)) {}

void GpuMargins::add(const BinnedForest& forest) {
  std::vector<BinnedNode> nodes = forest.nodes;
  for (BinnedNode& node : nodes) {
    if (!node.is_leaf()) node.rule = by_position(node.rule, matrix_.layout());
  }
  parcel_.clear();
  const size_t trees_at = parcel_.add<TreeRoot>(forest.trees);
  const size_t nodes_at = parcel_.add<BinnedNode>(nodes);
  const size_t sets_at = parcel_.add<uint32_t>(forest.sets);
  parcel_.send(stream_);

  // A launch of a billion walks ends soon enough to let an interrupt in.
  const MatrixView& matrix = matrix_.view();
  const size_t most_trees = divide_up(size_t{1} << 30, matrix.rows);
  for (size_t first = 0; first < forest.trees.size(); first += most_trees) {
    if (first > 0) stream_.wait();
    context_.checkpoint();
    const Span<const TreeRoot> trees(parcel_.at<TreeRoot>(trees_at) + first,
                                     smaller(most_trees, forest.trees.size() - first));
    stream_.launch(add_trees, {dim3(divide_up(matrix.rows, kThreads)), kThreads}, matrix, trees,
                   parcel_.at<BinnedNode>(nodes_at), parcel_.at<uint32_t>(sets_at), values_.data());
  }
}

void GpuMargins::fetch() {
  stream_.copy(host_values_.data(), values_.data(), values_.size());
  stream_.wait();
}

}  // namespace histboost::gpu
