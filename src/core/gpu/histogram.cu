#include "core/gpu/histogram.cuh"

namespace histboost::gpu {
namespace {

constexpr int kLanes = 32;  // columns in a tile, and banks of shared memory
constexpr int kQuads = kLanes / 4;
constexpr int kCounters = 256 * kLanes;
constexpr int kSharedBytes = 2 * kCounters * sizeof(uint32_t);
constexpr int kTileThreads = 1024;
constexpr int kThreads = 256;

// What starting and ending a histogram costs a block, in rows.
constexpr uint32_t kOverhead = 1024;

void make_tiles(const Stream& stream, const MatrixView& matrix, size_t tiles, uint32_t* quads) {
  stream.for_each(tiles * matrix.rows * kQuads, [=] __device__(size_t i) {
    const size_t first_column = i / kQuads / matrix.rows * kLanes + i % kQuads * 4;
    const size_t row = i / kQuads % matrix.rows;
    uint32_t quad = 0;
    for (size_t k = 0; k < 4 && first_column + k < matrix.byte_columns; ++k) {
      quad |= uint32_t{matrix.bytes[(first_column + k) * matrix.stride + row]} << (8 * k);
    }
    quads[i] = quad;
  });
}

// Block (0, 0) chooses the members to build and lines their rows up. All blocks clear the histograms.
__global__ void __launch_bounds__(kThreads) prepare(StepView step, Segment root) {
  Units* histogram = step.histogram(step.families[blockIdx.y].histogram);
  for (size_t slot = blockIdx.x * kThreads + threadIdx.x; slot < step.slots; slot += gridDim.x * kThreads) {
    histogram[slot] = {};
  }
  if (blockIdx.x != 0 || blockIdx.y != 0) return;

  uint64_t done = 0;
  for (size_t first = 0; first < step.families.size(); first += kThreads) {
    DeviceFamily* family = first + threadIdx.x < step.families.size() ? &step.families[first + threadIdx.x] : nullptr;
    if (family != nullptr && family->division < 0) {
      family->rows = root;
    } else if (family != nullptr) {
      const DeviceDivision& division = step.divisions[family->division];
      family->built = family->parent_histogram >= 0 && division.child(1).size() < division.child(0).size();
      family->rows = division.child(family->first_side + family->built);
    }
    const Scan<uint64_t> scan = block_scan<kThreads, uint64_t>(family != nullptr ? family->rows.size() + kOverhead : 0);
    if (family != nullptr) family->first_work = done + scan.before;
    done += scan.total;
  }
}

// Gives each block of a grid's row an equal share of the step's work, of at least `least`, and calls
// visit(histogram, rows) for each family that the share touches.
template <class Visit>
__device__ void for_each_run(const StepView& step, uint64_t least, const Visit& visit) {
  const DeviceFamily& last = step.families[step.families.size() - 1];
  const uint64_t all = last.first_work + kOverhead + last.rows.size();
  const uint64_t share = larger<uint64_t>(least, divide_up(all, gridDim.x));
  const uint64_t begin = blockIdx.x * share;
  const uint64_t end = begin + share;
  if (begin >= all) return;
  for (uint32_t i = last_at_most(step.families, begin, [](const DeviceFamily& f) { return f.first_work; });
       i < step.families.size() && step.families[i].first_work < end; ++i) {
    const DeviceFamily& family = step.families[i];
    const uint64_t start = family.first_work + kOverhead;
    const uint64_t from = larger(begin, start);
    const uint64_t to = smaller(end, start + family.rows.size());
    if (from >= to) continue;
    const uint32_t* rows = step.list(family.rows.list) + family.rows.begin + (from - start);
    visit(step.histogram(family.histogram), Span<const uint32_t>(rows, to - from));
  }
}

// Counters of 32 bits, the width at which shared memory adds natively. They start in the middle of their range, so
// they seldom wrap; the thread that wraps one passes the carry on to the 64-bit sum.
constexpr uint32_t kMiddle = 1U << 31;

__device__ inline bool wraps(uint32_t before, int32_t added) { return (before + added < before) != (added < 0); }

struct TileSums {
  const Column* columns;
  Units* histogram;
  int plane;

  __device__ void add(uint32_t lane, uint32_t bin, bool hessian, int64_t digits) const {
    Units& sums = histogram[columns[lane].first_slot + bin];
    atomic_add(hessian ? &sums.h : &sums.g, FixedPoint::worth(digits, plane));
  }
};

// Eight threads take a row, four bins each, and a warp takes four rows. A counter's bank is its lane, and each of the
// four rows goes through its bins in a different rotation, so no two threads of a warp ever meet in a bank.
__device__ void count_rows(Span<const uint32_t> rows, const uint32_t* __restrict__ quads,
                           const Packed* __restrict__ gradients, uint32_t active, uint32_t* counters, TileSums sums) {
  constexpr uint32_t kAtOnce = 4;
  constexpr uint32_t kStride = kTileThreads / kQuads;
  const uint32_t quad_index = threadIdx.x % kQuads;
  const uint32_t rotation = threadIdx.x / kQuads;
  const auto count = static_cast<uint32_t>(rows.size());
  for (uint32_t first = threadIdx.x / kQuads; first < count; first += kAtOnce * kStride) {
    uint32_t bins[kAtOnce];
    Packed words[kAtOnce];
#pragma unroll
    for (uint32_t i = 0; i < kAtOnce; ++i) {
      const uint32_t row = __ldg(&rows[smaller(first + i * kStride, count - 1)]);
      bins[i] = quads[size_t{row} * kQuads + quad_index];
      words[i] = gradients[row];
    }
#pragma unroll
    for (uint32_t i = 0; i < kAtOnce; ++i) {
      if (first + i * kStride >= count) break;
      const auto g = static_cast<int32_t>(gradient_digits(words[i]));
      const auto h = static_cast<int32_t>(hessian_digits(words[i]));
#pragma unroll
      for (uint32_t k = 0; k < 4; ++k) {
        const uint32_t byte = (k + rotation) % 4;
        const uint32_t lane = quad_index * 4 + byte;
        if ((active >> lane & 1) == 0) continue;
        const uint32_t bin = bins[i] >> (8 * byte) & 255;
        const uint32_t g_before = atomicAdd(&counters[bin * kLanes + lane], g);
        const uint32_t h_before = atomicAdd(&counters[kCounters + bin * kLanes + lane], h);
        if (wraps(g_before, g)) sums.add(lane, bin, false, g < 0 ? -(int64_t{1} << 32) : int64_t{1} << 32);
        if (h_before + h < h_before) sums.add(lane, bin, true, int64_t{1} << 32);
      }
    }
  }
}

// Moves the counters into the sums. Eight threads take four bins of one lane, which are neighbours in the histogram.
__device__ void empty_counters(uint32_t* counters, TileSums sums) {
  for (uint32_t i = threadIdx.x; i < 2 * kCounters; i += kTileThreads) {
    const uint32_t hessian = i % 2;
    const uint32_t lane = i / 8 % kLanes;
    const uint32_t bin = i / (8 * kLanes) * 4 + i / 2 % 4;
    uint32_t& counter = counters[hessian * kCounters + bin * kLanes + lane];
    if (counter == kMiddle) continue;
    sums.add(lane, bin, hessian != 0, int64_t{counter} - kMiddle);
    counter = kMiddle;
  }
}

__global__ void __launch_bounds__(kTileThreads, 1)
    sum_tiles(StepView step, const uint32_t* tiles, const Packed* gradients, int plane) {
  extern __shared__ uint32_t counters[];
  const uint32_t position = blockIdx.y * kLanes + threadIdx.x % kWarp;
  const uint32_t active =
      warp_ballot(position < step.matrix.byte_columns && step.in_tree(step.matrix.columns[position]));
  if (active == 0) return;
  for (uint32_t i = threadIdx.x; i < 2 * kCounters; i += kTileThreads) counters[i] = kMiddle;
  const uint32_t* quads = tiles + blockIdx.y * size_t{step.matrix.rows} * kQuads;
  for_each_run(step, 2 * kOverhead, [&](Units* histogram, Span<const uint32_t> rows) {
    const TileSums sums{step.matrix.columns + blockIdx.y * kLanes, histogram, plane};
    __syncthreads();
    count_rows(rows, quads, gradients, active, counters, sums);
    __syncthreads();
    empty_counters(counters, sums);
  });
}

// Word and sparse columns have too many slots for shared memory. A warp takes a row, and adds straight to the sums.
__global__ void __launch_bounds__(kThreads) sum_others(StepView step, Planes planes) {
  const MatrixView& matrix = step.matrix;
  const uint32_t lane = threadIdx.x % kWarp;
  for_each_run(step, kThreads / kWarp, [&](Units* histogram, Span<const uint32_t> rows) {
    for (uint32_t i = threadIdx.x / kWarp; i < rows.size(); i += kThreads / kWarp) {
      const uint32_t row = rows[i];
      const Units units = planes.units(row);
      const auto add = [&](uint32_t slot) {
        atomic_add(&histogram[slot].g, units.g);
        atomic_add(&histogram[slot].h, units.h);
      };
      for (uint32_t position = matrix.byte_columns + lane; position < matrix.dense_columns; position += kWarp) {
        const Column column = matrix.columns[position];
        if (step.in_tree(column)) add(column.first_slot + matrix.bin(position, row));
      }
      if (matrix.dense_columns == matrix.all_columns) continue;
      for (uint64_t k = matrix.starts[row] + lane; k < matrix.starts[row + 1]; k += kWarp) add(matrix.slots[k]);
    }
  });
}

}  // namespace

HistogramBuilder::HistogramBuilder(const Stream& stream, const DeviceMatrix& matrix)
    : stream_(stream),
      tile_count_(static_cast<uint32_t>(divide_up(matrix.view().byte_columns, kLanes))),
      tiles_(size_t{tile_count_} * matrix.view().rows * kQuads) {
  make_tiles(stream, matrix.view(), tile_count_, tiles_.data());
  Stream::allow_shared_bytes(sum_tiles, kSharedBytes);
}

void HistogramBuilder::build(const StepView& step, Segment root, const Planes& planes) const {
  stream_.launch(prepare, {dim3(divide_up(step.slots, 8 * kThreads), step.families.size()), kThreads}, step, root);
  const int processors = stream_.processors();
  for (int plane = 0; tile_count_ > 0 && plane < planes.count; ++plane) {
    const dim3 blocks(larger<uint32_t>(1, processors / tile_count_), tile_count_);
    stream_.launch(sum_tiles, {blocks, kTileThreads, kSharedBytes}, step, tiles_.data(), planes.words[plane], plane);
  }
  if (step.matrix.all_columns > step.matrix.byte_columns) {
    stream_.launch(sum_others, {dim3(32 * processors), kThreads}, step, planes);
  }
}

}  // namespace histboost::gpu
