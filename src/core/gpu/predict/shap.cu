// A thread explains one row, by the host's own steps, so the threads of a warp never diverge.

#include "core/gpu/device.cuh"

namespace histboost::gpu {
namespace {

constexpr int kThreads = kShapRows;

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
__global__ void __launch_bounds__(kThreads, 12)
    add_trees(ShapArrays forest, Span<const ShapTree> trees, ShapMethod method, Blocks blocks) {
  __shared__ double fast_buffers[kFastBuffers * kThreads];
  const size_t index = blockIdx.x;
  const size_t lane = threadIdx.x;
  if (index * kThreads + lane >= blocks.rows) return;
  ShapBlock block = blocks.first;
  block.bins += index * blocks.bin_count + lane;
  block.sums += index * blocks.sum_count + lane;
  block.buffers += index * blocks.buffer_count + lane;
  block.fast_buffers = fast_buffers + lane;
  block.fast_count = kFastBuffers;
  if (method.needs_pairs()) block.log_slopes += index * blocks.log_slope_count + lane;
  for (const ShapTree& tree : trees) ShapWalk<1>(forest, tree, block).add(method);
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
        bins_(batch_blocks_ * task.bin_count()),
        sums_(batch_blocks_ * task.sum_count()),
        buffers_(batch_blocks_ * task.buffer_count()),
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
      for (double cost = 0; end < trees.size() && cost < max_cost; ++end) cost += task_.cost(trees[end]);
      stream.launch(add_trees, {dim3(count), kThreads}, forest,
                    Span<const ShapTree>(trees_.data() + begin, end - begin), task_.method, blocks);
      stream.wait();
      device_.context.checkpoint();
      const double outputs_done = static_cast<double>(output) + static_cast<double>(end) / trees.size();
      task_.report((first + count * outputs_done / task_.outputs()) / task_.blocks());
    }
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
  DeviceArray<Bin> bins_;
  DeviceArray<double> sums_;
  DeviceArray<double> buffers_;
  DeviceArray<double> log_slopes_;
  Buffer<Bin> host_bins_;
  Buffer<double> host_sums_;
};

}  // namespace

void explain(Context& context, const ShapTask& task) { Explainer(context, task).run(); }

}  // namespace histboost::gpu
