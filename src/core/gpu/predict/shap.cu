// A thread explains one row, by the host's own steps, so the threads of a warp never diverge.
//
// Too few rows to fill the device would each take as long over the trees as enough would. So then the trees are walked
// side by side, and list their terms, which a second kernel adds up in the order that one walk would have.

#include "core/gpu/device.cuh"

namespace histboost::gpu {
namespace {

constexpr int kShapThreads = kShapRows;

// The buffers of the lowest three levels of splits take seven eighths of the traffic, and are kept in shared memory.
constexpr int32_t kFastBuffers = shap_buffers(3);

// The arrays of consecutive ShapBlocks, each with one block's part after another's.
struct Blocks {
  ShapBlock first;
  size_t rows;
  size_t bin_count;
  size_t sum_count;
  size_t buffer_count;
  size_t log_slope_count;
};

// The bound on registers lets an H100 hold 100,000 rows at once.
constexpr int kBlocksEach = 12;

// This thread's part of the blocks, with the `place`th block's buffers.
__device__ inline ShapBlock own_block(const Blocks& blocks, size_t place, double* fast_buffers) {
  ShapBlock block = blocks.first;
  block.bins += blockIdx.x * blocks.bin_count + threadIdx.x;
  block.sums += blockIdx.x * blocks.sum_count + threadIdx.x;
  block.buffers += place * blocks.buffer_count + threadIdx.x;
  block.fast_buffers = fast_buffers + threadIdx.x;
  block.fast_count = kFastBuffers;
  return block;
}

__global__ void __launch_bounds__(kShapThreads, kBlocksEach)
    explain_trees(ShapArrays forest, Span<const ShapTree> trees, ShapMethod method, Blocks blocks) {
  __shared__ double fast_buffers[kFastBuffers * kShapThreads];
  if (blockIdx.x * kShapThreads + threadIdx.x >= blocks.rows) return;
  ShapBlock block = own_block(blocks, blockIdx.x, fast_buffers);
  if (method.needs_pairs()) block.log_slopes += blockIdx.x * blocks.log_slope_count + threadIdx.x;
  for (const ShapTree& tree : trees) ShapWalk<1>(forest, tree, block).add(method);
}

// The terms of some trees: a run of numbers for each, with one for every thread of a row of the grid.
struct Terms {
  double* values;
  const uint32_t* tree_starts;     // the first term of each tree
  const uint32_t* by_feature;      // the terms in order of feature
  const uint32_t* feature_starts;  // among those, and one more for the end
};

__global__ void __launch_bounds__(kShapThreads, kBlocksEach)
    list_terms(ShapArrays forest, Span<const ShapTree> trees, Blocks blocks, Terms terms) {
  __shared__ double fast_buffers[kFastBuffers * kShapThreads];
  const size_t row = blockIdx.x * kShapThreads + threadIdx.x;
  if (row >= blocks.rows) return;
  ShapBlock block = own_block(blocks, blockIdx.y * gridDim.x + blockIdx.x, fast_buffers);
  block.lists_terms = true;
  block.stride = gridDim.x * kShapThreads;
  for (size_t t = blockIdx.y; t < trees.size(); t += gridDim.y) {
    block.sums = terms.values + terms.tree_starts[t] * block.stride + row;
    ShapWalk<1>(forest, trees[t], block).add({});
  }
}

__global__ void __launch_bounds__(kShapThreads) add_terms(Blocks blocks, Terms terms) {
  const size_t row = blockIdx.x * kShapThreads + threadIdx.x;
  for (size_t feature = blockIdx.y; feature < blocks.first.features && row < blocks.rows; feature += gridDim.y) {
    double* out = blocks.first.sums + blockIdx.x * blocks.sum_count + feature * blocks.first.stride + threadIdx.x;
    double sum = *out;
#pragma unroll 16
    for (uint32_t i = terms.feature_starts[feature], end = terms.feature_starts[feature + 1]; i < end; ++i) {
      sum += __ldg(&terms.values[size_t{__ldg(&terms.by_feature[i])} * gridDim.x * kShapThreads + row]);
    }
    *out = sum;
  }
}

// Works on a batch of blocks at a time, as many as fit in a modest part of the device's memory.
class Explainer {
 public:
  Explainer(Context& context, const ShapTask& task)
      : device_(context, context.placement()),
        task_(task),
        nodes_(device_.upload<ShapNode>(task.forest.nodes)),
        means_(device_.upload<double>(task.forest.means)),
        steps_(device_.upload<ShapStep>(task.forest.steps)),
        points_(device_.upload<QuadraturePoint>(task.forest.points)),
        sets_(device_.upload<uint32_t>(task.forest.sets)),
        batch_blocks_(choose_batch_blocks()),
        side_by_side_(choose_side_by_side()),
        bins_(batch_blocks_ * task.bin_count()),
        sums_(batch_blocks_ * task.sum_count()),
        buffers_(side_by_side_ * batch_blocks_ * task.buffer_count()),
        log_slopes_(batch_blocks_ * task.log_slope_count()),
        host_bins_(bins_.size()),
        host_sums_(sums_.size()) {}

  void run() {
    for (size_t first = 0; first < task_.blocks(); first += batch_blocks_) {
      const size_t count = smaller(batch_blocks_, task_.blocks() - first);
      for_each_block(count, [&](size_t i) { task_.read_bins(first + i, &host_bins_[i * task_.bin_count()]); });
      device_.stream.copy(bins_.data(), host_bins_.data(), count * task_.bin_count());
      for (size_t output = 0; output < task_.outputs(); ++output) {
        find_sums(first, count, output);
        device_.stream.download<double>({host_sums_.data(), count * task_.sum_count()}, sums_.data());
        for_each_block(count,
                       [&](size_t i) { task_.write_sums(first + i, output, &host_sums_[i * task_.sum_count()]); });
      }
    }
  }

 private:
  size_t choose_batch_blocks() const {
    const size_t room =
        smaller(smaller(device_.placement.page_bytes, device_.stream.free_bytes() / 2), size_t{1} << 30);
    const size_t block_bytes = task_.bin_count() * sizeof(Bin) +
                               (task_.sum_count() + task_.buffer_count() + task_.log_slope_count()) * sizeof(double);
    const size_t batches = divide_up(task_.blocks(), larger<size_t>(room / block_bytes, 1));
    return divide_up(task_.blocks(), batches);
  }

  // How many trees to walk at once.
  size_t choose_side_by_side() const {
    const size_t fits = smaller<size_t>(kBlocksEach * device_.stream.processors(), term_room() / task_.buffer_count());
    const bool is_worth_it = !task_.method.interactions && !task_.method.approximate && fits >= 3 * batch_blocks_;
    return is_worth_it ? fits / batch_blocks_ : 1;
  }

  // In numbers.
  size_t term_room() const { return smaller(device_.placement.page_bytes, size_t{256} << 20) / sizeof(double); }

  template <class Body>
  void for_each_block(size_t count, const Body& body) {
    device_.context.parallel_blocks(count, 16, [&](size_t begin, size_t end, int) {
      for (size_t i = begin; i < end; ++i) body(i);
    });
  }

  void find_sums(size_t first, size_t count, size_t output) {
    const Span<const ShapTree> trees = task_.forest.trees[output];
    const Stream& stream = device_.stream;
    stream.clear(sums_.data(), count * task_.sum_count());
    stream.copy(trees_.reserve(trees.size()), trees.data(), trees.size());
    const ShapArrays forest{nodes_.data(), means_.data(), steps_.data(), points_.data(), sets_.data()};
    const Blocks blocks{{1, bins_.data(), sums_.data(), task_.stride(), task_.used_features(), buffers_.data(), nullptr,
                         0, log_slopes_.data()},
                        (count - 1) * kShapRows + task_.rows_in(first + count - 1),
                        task_.bin_count(),
                        task_.sum_count(),
                        task_.buffer_count(),
                        task_.log_slope_count()};

    // Launches end soon enough to let an interrupt in. Too few rows to fill the device take as long as enough would.
    const double max_cost = 0x1p32 / static_cast<double>(larger<size_t>(blocks.rows, 65536));
    for (size_t begin = 0, end = 0; begin < trees.size(); begin = end) {
      if (side_by_side_ > 1) {
        end = begin + launch_side_by_side(forest, trees, begin, blocks);
      } else {
        for (double cost = 0; end < trees.size() && cost < max_cost; ++end) cost += task_.cost(trees[end]);
        stream.launch(explain_trees, {dim3(count), kShapThreads}, forest,
                      Span<const ShapTree>(trees_.data() + begin, end - begin), task_.method, blocks);
      }
      stream.wait();
      device_.context.checkpoint();
      const double outputs_done = static_cast<double>(output) + static_cast<double>(end) / trees.size();
      task_.report((first + count * outputs_done / task_.outputs()) / task_.blocks());
    }
  }

  // Takes as many trees from `begin` on as there is room for the terms of, and returns their number.
  size_t launch_side_by_side(const ShapArrays& forest, Span<const ShapTree> trees, size_t begin, const Blocks& blocks) {
    const size_t count = divide_up(blocks.rows, kShapThreads);
    std::vector<uint32_t> tree_starts, features, starts(task_.used_features() + 2);
    for (size_t t = begin; t < trees.size() && (t == begin || features.size() * count * kShapThreads < term_room());
         ++t) {
      tree_starts.push_back(features.size());
      for (int32_t point = 0; point < trees[t].points; point += kShapPoints) {
        for (const ShapStep step :
             Span<const ShapStep>(task_.forest.steps).subspan(trees[t].first_step, trees[t].steps)) {
          if (step.kind == ShapStep::leaf || step.kind == ShapStep::down) continue;
          ++starts[features.emplace_back(task_.forest.nodes[trees[t].first_node + step.node].feature) + 2];
        }
      }
    }
    // A counting sort. Feature f was counted at f + 2, so that filling from f + 1 leaves its start at f.
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<uint32_t> by_feature(features.size());
    for (uint32_t term = 0; term < features.size(); ++term) by_feature[starts[features[term] + 1]++] = term;

    staged_.clear();
    const std::array offsets{staged_.add<uint32_t>(tree_starts), staged_.add<uint32_t>(by_feature),
                             staged_.add<uint32_t>(starts)};
    const Stream& stream = device_.stream;
    staged_.send(stream);
    const Terms terms{terms_.reserve(features.size() * count * kShapThreads), staged_.at<uint32_t>(offsets[0]),
                      staged_.at<uint32_t>(offsets[1]), staged_.at<uint32_t>(offsets[2])};
    const Span<const ShapTree> taken(trees_.data() + begin, tree_starts.size());
    stream.launch(list_terms, {dim3(count, smaller(side_by_side_, taken.size())), kShapThreads}, forest, taken, blocks,
                  terms);
    stream.launch(add_terms, {dim3(count, smaller<size_t>(task_.used_features(), 4096)), kShapThreads}, blocks, terms);
    return taken.size();
  }

  Device device_;
  const ShapTask& task_;
  DeviceArray<ShapNode> nodes_;
  DeviceArray<double> means_;
  DeviceArray<ShapStep> steps_;
  DeviceArray<QuadraturePoint> points_;
  DeviceArray<uint32_t> sets_;
  DeviceArray<ShapTree> trees_;  // of one output

  size_t batch_blocks_;
  size_t side_by_side_;
  DeviceArray<Bin> bins_;
  DeviceArray<double> sums_;
  DeviceArray<double> buffers_;
  DeviceArray<double> log_slopes_;
  DeviceArray<double> terms_;
  StagedCopy staged_;
  Buffer<Bin> host_bins_;
  Buffer<double> host_sums_;
};

}  // namespace

void explain(Context& context, const ShapTask& task) { Explainer(context, task).run(); }

}  // namespace histboost::gpu
