#include "core/gpu/predict/predictor.cuh"

namespace histboost::gpu {
namespace {

constexpr int kWalkThreads = 256;
constexpr int kRows = 2;  // to a thread

// Walks that wait for memory together.
template <int kCount>
struct Walks {
  int32_t ids[kCount];
  PackedNode nodes[kCount];

  // Takes each row from a root to its leaf.
  __device__ Walks(const MatrixView& matrix, const uint32_t* rows, int32_t root, const PackedNode* __restrict__ all,
                   const uint32_t* __restrict__ sets) {
#pragma unroll
    for (int i = 0; i < kCount; ++i) nodes[i] = all[ids[i] = root];
    for (bool is_moving = !nodes[0].is_leaf(); is_moving;) {
      uint32_t bins[kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i) bins[i] = nodes[i].is_leaf() ? 0 : matrix.bin(nodes[i].rule().feature, rows[i]);
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (nodes[i].is_leaf()) continue;
        ids[i] = nodes[i].rule().goes_right(bins[i], sets) ? nodes[i].right : nodes[i].left;
        nodes[i] = all[ids[i]];
      }
      is_moving = false;
#pragma unroll
      for (int i = 0; i < kCount; ++i) is_moving |= !nodes[i].is_leaf();
    }
  }
};

__device__ inline int32_t find_leaf(const MatrixView& matrix, uint32_t row, int32_t root, const PackedNode* nodes,
                                    const uint32_t* sets) {
  return Walks<1>(matrix, &row, root, nodes, sets).ids[0];
}

// A thread walks its rows through every tree. Neighbouring rows share sectors, so columns are read once and then hit.
__global__ void __launch_bounds__(kWalkThreads)
    add_trees(MatrixView matrix, Span<const TreeRoot> trees, const PackedNode* nodes, const uint32_t* sets,
              double* margins, size_t all_rows) {
  await_previous_kernel();
  const uint32_t first = blockIdx.x * kWalkThreads * kRows + threadIdx.x;
  if (first >= matrix.rows) return;
  uint32_t rows[kRows];  // those past the end repeat the first
#pragma unroll
  for (int i = 0; i < kRows; ++i) rows[i] = first + i * kWalkThreads < matrix.rows ? first + i * kWalkThreads : first;
  for (size_t t = 0; t < trees.size();) {
    const int32_t output = trees[t].output;
    double* own = margins + output * all_rows + matrix.first_row;
    double sums[kRows];
#pragma unroll
    for (int i = 0; i < kRows; ++i) sums[i] = own[rows[i]];
    for (; t < trees.size() && trees[t].output == output; ++t) {
      const Walks<kRows> walks(matrix, rows, trees[t].node, nodes, sets);
#pragma unroll
      for (int i = 0; i < kRows; ++i) sums[i] += walks.nodes[i].value();
    }
#pragma unroll
    for (int i = 0; i < kRows; ++i) own[rows[i]] = sums[i];
  }
}

__global__ void __launch_bounds__(kWalkThreads)
    add_wide_trees(MatrixView matrix, Span<const TreeRoot> trees, const PackedNode* nodes, const uint32_t* sets,
                   const double* values, size_t leaf_size, double* margins, size_t all_rows) {
  const uint32_t row = blockIdx.x * kWalkThreads + threadIdx.x;
  if (row >= matrix.rows) return;
  for (const TreeRoot& tree : trees) {
    const double* own = values + find_leaf(matrix, row, tree.node, nodes, sets) * leaf_size;
    for (size_t k = 0; k < leaf_size; ++k) margins[(tree.output + k) * all_rows + matrix.first_row + row] += own[k];
  }
}

__global__ void __launch_bounds__(kWalkThreads)
    write_leaves(MatrixView matrix, const PackedNode* nodes, const uint32_t* sets, int32_t* leaves) {
  const uint32_t row = blockIdx.x * kWalkThreads + threadIdx.x;
  if (row < matrix.rows) leaves[matrix.first_row + row] = find_leaf(matrix, row, 0, nodes, sets);
}

}  // namespace

void Predictor::assign(const BinnedForest& forest) {
  constexpr size_t kFewNodes = 16384;
  const auto pack = [&](size_t first, Span<PackedNode> out) {
    for (PackedNode& packed : out) {
      BinnedNode node = forest.nodes[first++];
      if (!node.is_leaf()) node.rule = by_position(node.rule, layout_);
      packed = PackedNode::of(node);
    }
  };
  const bool are_few = forest.nodes.size() <= kFewNodes;
  const Buffer<PackedNode> nodes(are_few ? forest.nodes.size() : 0);
  pack(0, nodes);
  if (!are_few) {
    many_nodes_ = DeviceArray<PackedNode>(forest.nodes.size());
    device_.uploader.fill(many_nodes_.data(), many_nodes_.size(), pack);
    device_.uploader.stream().wait();
  }
  staged_.clear();
  const size_t trees_at = staged_.add<TreeRoot>(forest.trees);
  const size_t nodes_at = staged_.add<PackedNode>(nodes);
  const size_t sets_at = staged_.add<uint32_t>(forest.sets);
  const size_t values_at = staged_.add<double>(forest.values);
  staged_.send(device_.stream);
  borrow({staged_.at<TreeRoot>(trees_at), forest.trees.size()},
         are_few ? staged_.at<PackedNode>(nodes_at) : many_nodes_.data(), staged_.at<uint32_t>(sets_at));
  values_ = staged_.at<double>(values_at);
  leaf_size_ = forest.leaf_size;
}

void Predictor::borrow(Span<const TreeRoot> trees, const PackedNode* nodes, const uint32_t* sets) {
  trees_ = trees;
  nodes_ = nodes;
  sets_ = sets;
  leaf_size_ = 1;
}

void Predictor::add_to(const MatrixView& view, double* margins, size_t all_rows) const {
  // A launch of a billion walks ends soon enough to let an interrupt in.
  const size_t max_trees = divide_up(size_t{1} << 30, view.rows);
  for (size_t first = 0; first < trees_.size(); first += max_trees) {
    if (first > 0) device_.stream.wait();
    device_.context.checkpoint();
    const Stream::Shape shape{dim3(divide_up(view.rows, leaf_size_ == 1 ? kWalkThreads * kRows : kWalkThreads)),
                              kWalkThreads};
    const Span<const TreeRoot> trees = trees_.subspan(first, smaller(max_trees, trees_.size() - first));
    if (leaf_size_ == 1) {
      device_.stream.launch_early(add_trees, shape, view, trees, nodes_, sets_, margins, all_rows);
    } else {
      device_.stream.launch(add_wide_trees, shape, view, trees, nodes_, sets_, values_, leaf_size_, margins, all_rows);
    }
  }
}

void Predictor::find_leaves(const MatrixView& view, int32_t* leaves) const {
  device_.stream.launch(write_leaves, {dim3(divide_up(view.rows, kWalkThreads)), kWalkThreads}, view, nodes_, sets_,
                        leaves);
}

}  // namespace histboost::gpu
