#include "core/gpu/histogram.cuh"

namespace histboost::gpu {
namespace {

constexpr uint32_t kCounters = 256 * kTileColumns;  // for gradients, and as many again for hessians
constexpr int kSharedBytes = 2 * kCounters * sizeof(int32_t);
constexpr int kTileThreads = 1024;
constexpr int kTileBlocks = 2;  // to a processor
constexpr int kThreads = 256;

// What starting and ending a histogram costs a block, in rows.
constexpr uint32_t kOverhead = 1024;

// Block (0, 0) lines up the rows to be summed.
__global__ void __launch_bounds__(kThreads) prepare(StepView step, SlabTurn turn) {
  Units* histogram = step.histogram(step.families[blockIdx.y].histogram);
  for (size_t slot = blockIdx.x * kThreads + threadIdx.x; turn.is_first && slot < step.slots * step.width;
       slot += gridDim.x * kThreads) {
    histogram[slot] = {};
  }
  if (blockIdx.x != 0 || blockIdx.y != 0) return;

  for (size_t i = threadIdx.x; i < step.divisions.size(); i += kThreads) turn.left_ends[i] = step.divisions[i].left_end;
  uint64_t done = 0;
  for (size_t first = 0; first < step.families.size(); first += kThreads) {
    DeviceFamily* family = first + threadIdx.x < step.families.size() ? &step.families[first + threadIdx.x] : nullptr;
    if (family != nullptr && family->division < 0) {
      family->rows = turn.root;
    } else if (family != nullptr) {
      const DeviceDivision& division = step.divisions[family->division];
      if (turn.is_first && family->parent_histogram >= 0)
        family->built = division.child(1).size() < division.child(0).size();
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

// One tile's counters in shared memory, and the sums that they are emptied into.
//
// Counters have 32 bits, the width at which shared memory adds natively, and nobody waits to see what they held.
// Instead, after each run of rows too short to overflow them, any that is half full is emptied.
struct Counters {
  static constexpr uint32_t kRun = 1U << (30 - kDigitBits);
  static constexpr int32_t kHalfFull = 1 << 30;

  int32_t* counts;  // at bin * 32 + lane, so that a lane's counters share a bank
  uint32_t active;  // a bit for each lane whose column the tree may use
  const Column* columns;
  Units* histogram;
  int plane;

  // Eight threads take a row, four bins each, and a warp takes four rows. Each of the four goes through its bins in a
  // different rotation, so no two threads of a warp ever meet in a bank.
  __device__ void add(Span<const uint32_t> rows, const uint32_t* __restrict__ quads,
                      const Packed* __restrict__ gradients) const {
    constexpr uint32_t kAtOnce = 4;
    constexpr uint32_t kStride = kTileThreads / kTileQuads;
    const uint32_t quad = threadIdx.x % kTileQuads;
    const uint32_t rotation = threadIdx.x / kTileQuads;
    const auto count = static_cast<uint32_t>(rows.size());
    for (uint32_t first = threadIdx.x / kTileQuads; first < count; first += kAtOnce * kStride) {
      uint32_t bins[kAtOnce];
      Packed words[kAtOnce];
#pragma unroll
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        const uint32_t row = __ldg(&rows[smaller(first + i * kStride, count - 1)]);
        bins[i] = quads[size_t{row} * kTileQuads + quad];
        words[i] = gradients[row];
      }
#pragma unroll
      for (uint32_t i = 0; i < kAtOnce; ++i) {
        if (first + i * kStride >= count) break;
#pragma unroll
        for (uint32_t k = 0; k < 4; ++k) {
          const uint32_t byte = (k + rotation) % 4;
          int32_t* counter = counts + pick_byte(bins[i], byte) * kTileColumns + (quad * 4 + byte);
          atomicAdd(counter, static_cast<int32_t>(gradient_digits(words[i])));
          atomicAdd(counter + kCounters, static_cast<int32_t>(hessian_digits(words[i])));
        }
      }
    }
  }

  __device__ void empty(uint32_t index) const {
    const uint32_t lane = index % kTileColumns;
    if ((active >> lane & 1) != 0) {
      Units& sums = histogram[columns[lane].first_slot + index % kCounters / kTileColumns];
      atomic_add(index < kCounters ? &sums.g : &sums.h, FixedPoint::worth(counts[index], plane));
    }
    counts[index] = 0;
  }

  __device__ void empty_half_full() const {
    for (uint32_t index = threadIdx.x; index < 2 * kCounters; index += kTileThreads) {
      if (abs(counts[index]) >= kHalfFull) empty(index);
    }
  }

  // Eight threads take four bins of one lane, which are neighbours in the histogram.
  __device__ void empty_all() const {
    for (uint32_t i = threadIdx.x; i < 2 * kCounters; i += kTileThreads) {
      const uint32_t bin = i / (8 * kTileColumns) * 4 + i / 2 % 4;
      const uint32_t index = i % 2 * kCounters + bin * kTileColumns + i / 8 % kTileColumns;
      if (counts[index] != 0) empty(index);
    }
  }
};

__global__ void __launch_bounds__(kTileThreads, kResidentThreads / kTileThreads)
    sum_tiles(StepView step, const Packed* gradients, int plane) {
  extern __shared__ int32_t counts[];
  const MatrixView& matrix = step.matrix;
  const Column* columns = matrix.columns + blockIdx.y * kTileColumns;
  const uint32_t lane = threadIdx.x % kWarp;
  const uint32_t active =
      warp_ballot(blockIdx.y * kTileColumns + lane < matrix.byte_columns && step.in_tree(columns[lane]));
  if (active == 0) return;
  for (uint32_t i = threadIdx.x; i < 2 * kCounters; i += kTileThreads) counts[i] = 0;
  const uint32_t* quads = matrix.tiles + blockIdx.y * size_t{matrix.rows} * kTileQuads;
  for_each_run(step, 2 * kOverhead, [&](Units* histogram, Span<const uint32_t> rows) {
    const Counters counters{counts, active, columns, histogram, plane};
    for (size_t done = 0; done < rows.size(); done += Counters::kRun) {
      __syncthreads();
      counters.add(rows.subspan(done, smaller<size_t>(Counters::kRun, rows.size() - done)), quads, gradients);
      __syncthreads();
      done + Counters::kRun < rows.size() ? counters.empty_half_full() : counters.empty_all();
    }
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
      const Span<const uint32_t> entries = matrix.entries(row);
      for (size_t k = lane; k < entries.size(); k += kWarp) add(entries[k]);
    }
  });
}

}  // namespace

void prepare_histogram_kernels() { Stream::allow_shared_bytes(sum_tiles, kSharedBytes); }

void build_histograms(const Stream& stream, const StepView& step, SlabTurn turn, const RowGradients& gradients) {
  const dim3 clearers(divide_up(step.slots * step.width, 8 * kThreads), step.families.size());
  stream.launch(prepare, {turn.is_first ? clearers : dim3(1), kThreads}, step, turn);

  const uint32_t tiles = step.matrix.tile_count();
  StepView layer = step;
  for (size_t k = 0; k < step.width; ++k, layer.histograms += step.slots) {
    const Planes planes = gradients.planes(k).from(step.matrix.first_row);
    for (int plane = 0; tiles > 0 && plane < planes.count; ++plane) {
      const dim3 blocks(larger<uint32_t>(1, kTileBlocks * stream.processors() / tiles), tiles);
      stream.launch(sum_tiles, {blocks, kTileThreads, kSharedBytes}, layer, planes.words[plane], plane);
    }
    if (step.matrix.all_columns > step.matrix.byte_columns) {
      stream.launch(sum_others, {dim3(32 * stream.processors()), kThreads}, layer, planes);
    }
  }
}

}  // namespace histboost::gpu
