#include "core/gpu/gradients.cuh"
#include "core/objective/passes.h"

namespace histboost::gpu {
namespace {

constexpr int kRoundThreads = 512;

template <class Loss>
__global__ void __launch_bounds__(kCompactThreads) find_gradients(Loss loss, GradientArrays arrays, size_t outputs) {
  await_previous_kernel();
  const size_t row = size_t{blockIdx.x} * kCompactThreads + threadIdx.x;
  if (row < arrays.rows) fill_gradients<1>(loss, arrays, outputs, row, 1);
}

__global__ void __launch_bounds__(kCompactThreads)
    draw_rows(const Gradient* exact, size_t stride, size_t leaf_size, size_t first_row, uint32_t count, uint32_t share,
              RowSample sample, uint32_t* rows, SampleStats* sample_stats, SampleStats* next_stats) {
  await_previous_kernel();
  if (blockIdx.x == 0 && threadIdx.x == 0) *next_stats = {};
  with_items_for(share, [&](auto items) {
    draw_block<items()>(exact, stride, leaf_size, first_row, count, sample, rows, sample_stats);
  });
}

__global__ void __launch_bounds__(kRoundThreads)
    round_rows(const Gradient* exact, const uint32_t* list, const SampleStats* sample, FormatChoice given,
               Planes planes, RoundingStats* block_stats, SampleStats* told) {
  await_previous_kernel();
  if (blockIdx.x == 0 && threadIdx.x == 0 && told != nullptr) *told = *sample;
  const FixedPoint format = given.for_sample(*sample);
  const Span<const uint32_t> rows(list, sample->rows);
  RoundingStats stats;
#pragma unroll 4
  for (size_t i = blockIdx.x * kRoundThreads + threadIdx.x; i < rows.size(); i += gridDim.x * kRoundThreads) {
    const uint32_t row = __ldg(&rows[i]);
    const RoundingStats own = format.round(exact[row]);
#pragma unroll
    for (int plane = 0; plane < kMaxPlanes; ++plane) {
      if (plane < planes.count) planes.words[plane][row] = format.digits(own.total.g, own.total.h, plane);
    }
    stats = stats + own;
  }
  stats = block_reduce<kRoundThreads>(stats);
  if (threadIdx.x == 0) block_stats[blockIdx.x] = stats;
}

// Notes a row's gradient_size(), and counts it unless that is zero.
struct MeasureSize {
  const Gradient* gradients;
  size_t rows;
  size_t outputs;
  double* sizes;

  __device__ Summand operator()(size_t row) const {
    sizes[row] = gradient_size(gradients + row, rows, outputs);
    return {0, sizes[row] != 0 ? 1 : 0};
  }
};

struct SizeBelow {
  const double* sizes;
  double threshold;

  __device__ Summand operator()(size_t row) const {
    return sizes[row] < threshold ? Summand{sizes[row]} : Summand{0, 1};
  }
};

}  // namespace

RowGradients::RowGradients(Device& device, const TrainingTask& task)
    : device_(device),
      task_(task),
      stream_(device.stream),
      rows_(task.rows()),
      outputs_(task.outputs),
      leaf_size_(task.leaf_size),
      labels_(device.upload(task.infos.front().labels)),
      lower_bounds_(device.upload(task.infos.front().lower_bounds)),
      upper_bounds_(device.upload(task.infos.front().upper_bounds)),
      exact_(task.cells()),
      words_{DeviceArray<PackedPair>(rows_ * leaf_size_)},
      summer_(device.stream) {
  for (const RowInfo& info : task.infos) weights_.push_back(device.upload(info.weights));
}

void RowGradients::compute(const Objective& objective, size_t model, const double* margins) {
  const GradientArrays all{rows_,
                           margins + model * exact_.size(),
                           labels_.data(),
                           lower_bounds_.data(),
                           upper_bounds_.data(),
                           weights_[model].data(),
                           exact_.data()};
  for_each_pass(objective, all, outputs_, [&](const auto& loss, GradientArrays arrays, size_t outputs) {
    stream_.launch_early(find_gradients<std::decay_t<decltype(loss)>>,
                         {dim3(divide_up(rows_, kCompactThreads)), kCompactThreads}, loss, arrays, outputs);
  });
}

bool RowGradients::compute(const LambdaRank& loss, const double* margins) {
  if (!ranking_) ranking_ = task_.infos.size() == 1 ? RankingGradients::make(device_, loss, task_.infos[0]) : nullptr;
  if (*ranking_) (*ranking_)->compute(margins, exact_.data());
  return *ranking_ != nullptr;
}

void RowGradients::sample_by_gradient(size_t output, double fraction, Random tree) {
  Gradient* gradients = exact_.data() + output * rows_;
  double* sizes = sizes_.reserve(rows_);
  const size_t rows = rows_;
  const size_t outputs = leaf_size_;
  const auto active_rows = static_cast<double>(summer_.sum(rows, MeasureSize{gradients, rows, outputs, sizes}).count);
  const auto measure = [&](double threshold) {
    const Summand totals = summer_.sum(rows, SizeBelow{sizes, threshold});
    return SizeTotals{totals.value, static_cast<double>(totals.count)};
  };
  const double threshold = find_threshold(measure, fraction * active_rows);
  const Random random = stream(tree, Draw::rows);
  stream_.for_each(rows, [=] __device__(size_t row) {
    const double weight = sampling_weight(sizes[row], threshold, random.uniform(row));
    for (size_t cell = row; cell < outputs * rows; cell += rows) {
      gradients[cell] = weighted({gradients[cell].g, gradients[cell].h}, weight);
    }
  });
}

void RowGradients::set(size_t first_output, Span<const Gradient> gradients) {
  stream_.copy(exact_.data() + first_output * rows_, gradients.data(), gradients.size());
}

void RowGradients::queue_draw(const DeviceMatrix& matrix, size_t output, const RowSample& sample, uint32_t* rows) {
  if (slab_stats_.size() == 0) stream_.clear(next_slab_stats_.reserve(matrix.slabs()), matrix.slabs());
  std::swap(slab_stats_, next_slab_stats_);
  SampleStats* slab_stats = slab_stats_.data();
  SampleStats* next_stats = next_slab_stats_.reserve(matrix.slabs());
  for (size_t slab = 0; slab < matrix.slabs(); ++slab) {
    const MatrixView& shape = matrix.shape(slab);
    const uint32_t share = partition_share(stream_, shape.rows);
    stream_.launch_early(draw_rows, {dim3(divide_up(shape.rows, share)), kCompactThreads},
                         exact_.data() + output * rows_ + shape.first_row, rows_, leaf_size_, shape.first_row,
                         shape.rows, share, sample, rows + shape.first_row, slab_stats + slab, next_stats + slab);
  }
}

MaxGradient RowGradients::sample_root(const DeviceMatrix& matrix, size_t output, const RowSample& sample,
                                      uint32_t* rows) {
  queue_draw(matrix, output, sample, rows);
  const Span<SampleStats> found(host_slab_stats_.reserve(matrix.slabs()), matrix.slabs());
  // Rounding at once saves a wait. The format of several slabs depends on them all.
  if (matrix.slabs() > 1) leaf_hessian_.reset();
  leaf_hessian_ ? round_on_device(matrix, output, rows, FormatChoice(*leaf_hessian_))
                : stream_.download(found, slab_stats_.data());
  MaxGradient max_gradient;
  for (const SampleStats& sample_stats : found) max_gradient = max_gradient + sample_stats.max_gradient;
  return max_gradient;
}

size_t RowGradients::round_blocks() const {
  return smaller<size_t>(2 * stream_.processors(), divide_up(rows_, kRoundThreads));
}

void RowGradients::queue_rounding(const DeviceMatrix& matrix, size_t output, const uint32_t* rows, FormatChoice format,
                                  RoundingStats* block_stats, SampleStats* told) {
  planes_.count = format.planes();
  for (int plane = 0; plane < planes_.count; ++plane) {
    if (words_[plane].size() == 0) words_[plane] = DeviceArray<PackedPair>(rows_ * leaf_size_);
    planes_.words[plane] = words_[plane].data();
  }
  for (size_t k = 0; k < leaf_size_; ++k) {
    for (size_t slab = 0; slab < matrix.slabs(); ++slab, block_stats += round_blocks()) {
      const size_t first_row = matrix.shape(slab).first_row;
      stream_.launch_early(round_rows, {dim3(round_blocks()), kRoundThreads},
                           exact_.data() + (output + k) * rows_ + first_row, rows + first_row,
                           slab_stats_.data() + slab, format, planes(k).from(first_row), block_stats,
                           told != nullptr ? told + slab : nullptr);
    }
  }
}

void RowGradients::round_on_device(const DeviceMatrix& matrix, size_t output, const uint32_t* rows,
                                   FormatChoice format) {
  queue_rounding(matrix, output, rows, format, block_stats_.reserve(leaf_size_ * matrix.slabs() * round_blocks()),
                 host_slab_stats_.data());
  stream_.wait();
}

std::vector<RoundingStats> RowGradients::round(const DeviceMatrix& matrix, size_t output, const uint32_t* rows,
                                               const FixedPoint& format) {
  if (!std::exchange(leaf_hessian_, std::nullopt)) round_on_device(matrix, output, rows, FormatChoice(format));
  const size_t per_output = matrix.slabs() * round_blocks();
  std::vector<RoundingStats> output_stats(leaf_size_);
  for (size_t i = 0; i < per_output * leaf_size_; ++i) {
    output_stats[i / per_output] = output_stats[i / per_output] + block_stats_.data()[i];
  }
  return output_stats;
}

}  // namespace histboost::gpu
