#include "core/gpu/histogram/builder.cuh"
#include "core/gpu/histogram/tile_rows.cuh"

namespace histboost::gpu {
namespace {

constexpr int kTileThreads = 1024;
constexpr int kHistogramThreads = 256;

// What starting and ending a histogram costs a block, in rows.
constexpr uint32_t kOverhead = 1024;

// The sibling of a pair whose histogram is built.
struct Built {
  int32_t side;
  Segment rows;

  __device__ static Built of(const ExpansionView& view, SlabPass pass, uint32_t number) {
    const DeviceSiblingPair& pair = view.pairs[number];
    const DevicePartition& partition = view.partitions[pair.partition];
    const bool is_open = pass.is_first && pair.parent_histogram >= 0;
    const int32_t side = is_open ? partition.child(1).size() < partition.child(0).size() : pair.built;
    return {side, partition.child(pair.first_side + side)};
  }

  __device__ uint64_t work() const { return rows.size() > 0 ? uint64_t{rows.size()} + kOverhead : 0; }
};

// For the last block of a launch, which has the least else to do. It tells later kernels, and the host, what the
// partitions have come to.
__device__ inline void report_pass(const ExpansionView& view, SlabPass pass) {
  for (uint32_t i = threadIdx.x; pass.is_first && i < view.pairs.size(); i += blockDim.x) {
    if (view.pairs[i].parent_histogram >= 0) view.pairs[i].built = Built::of(view, pass, i).side;
  }
  for (uint32_t i = threadIdx.x; pass.left_ends != nullptr && i < view.partitions.size(); i += blockDim.x) {
    pass.left_ends[i] = view.partitions[i].left_end;
  }
  for (uint32_t i = threadIdx.x; pass.children != nullptr && i < 2 * view.partitions.size(); i += blockDim.x) {
    const Segment rows = view.partitions[i / 2].child(static_cast<int>(i % 2));
    // The nodes' rows lie in order, so this leaves enough blocks for each without counting those of the others.
    pass.children[i] = {Rule(), rows, rows.begin / pass.share + i, rows.begin, rows.end};
  }
}

// Gives each block of a grid's row an equal share of the expansion's work, of at least `least`, and calls
// visit(histogram, rows) for each pair that the share touches. Every block adds the work up for itself, which is
// quicker than waiting for a kernel that does.
template <int kThreads, class Visit>
__device__ void for_each_run(const ExpansionView& view, SlabPass pass, uint64_t least, const Visit& visit) {
  const auto pairs = static_cast<uint32_t>(view.pairs.size());
  const uint32_t each = divide_up<uint32_t>(pairs, kThreads);
  uint64_t own = 0;
  for (uint32_t i = threadIdx.x * each; i < smaller(pairs, (threadIdx.x + 1) * each); ++i)
    own += Built::of(view, pass, i).work();
  const Scan<uint64_t> scan = block_scan<kThreads>(own);
  const uint64_t share = larger<uint64_t>(least, divide_up(scan.total, gridDim.x));
  const uint64_t begin = blockIdx.x * share;
  const uint64_t end = begin + share;
  if (begin >= scan.total) return;

  __shared__ uint32_t first_pair;
  __shared__ uint64_t first_work;
  if (scan.before <= begin && begin < scan.before + own) first_pair = threadIdx.x * each, first_work = scan.before;
  __syncthreads();
  uint64_t done = first_work;
  for (uint32_t i = first_pair; i < pairs && done < end; ++i) {
    const Built built = Built::of(view, pass, i);
    const uint64_t start = done + kOverhead;
    done += built.work();
    const uint64_t from = larger(begin, start);
    const uint64_t to = smaller(end, done);
    if (from >= to) continue;
    const uint32_t* rows = view.list(built.rows.list) + built.rows.begin + (from - start);
    visit(view.histogram(view.pairs[i].histogram), Span<const uint32_t>(rows, to - from));
  }
}

using Reader = TileReader<kTileThreads, 2>;

// One tile's counters in shared memory, and the sums that they are flushed into.
//
// All the bins take 64 KB. On a GPU with less, kBins is half of them, and a second layer of blocks has the upper half.
// A table with fewer columns than a tile has lanes uses only kLanes, and the others hold copies, for other rows.
template <uint32_t kBins, uint32_t kLanes>
struct Counters {
  static constexpr uint32_t kCounters = kBins * kBinBytes / sizeof(int32_t);

  int32_t* counts;
  uint32_t active;  // a bit for each lane whose column the tree may use
  const Column* columns;
  FixedPair* histogram;
  int plane;

  __device__ static uint32_t first_bin() { return kBins == kAllBins ? 0 : blockIdx.z * kBins; }

  __device__ void clear() const {
#pragma unroll
    for (uint32_t i = 0; i < kCounters; i += kTileThreads) counts[i + threadIdx.x] = 0;
  }

  __device__ void add(Reader& reader, uint32_t rows_left) const {
    const Reader::Cells cells = reader.next();
#pragma unroll
    for (uint32_t i = 0; i < Reader::kRows; ++i) {
      if (reader.place(i) < rows_left) add_to_tile<kBins>(counts, cells.bins[i], cells.words[i], first_bin());
    }
  }

  // A lane's sums, as g and h in turn, or null if it has no use for them.
  __device__ int64_t* sums_of(uint32_t lane) const {
    return (active >> lane & 1) != 0 ? &histogram[columns[lane].first_slot + first_bin()].g : nullptr;
  }

  __device__ void flush_half_full() const {
    int32_t most = 0;
#pragma unroll
    for (uint32_t i = 0; i < kCounters; i += kTileThreads) most |= abs(counts[i + threadIdx.x]);
    if (most < kHalfFull) return;
    int64_t* sums = sums_of(threadIdx.x % kLanes);
    for (uint32_t i = threadIdx.x; i < kCounters; i += kTileThreads) {
      if (abs(counts[i]) < kHalfFull) continue;
      if (sums != nullptr) atomic_add(&sums[i / kTileColumns], FixedPoint::worth(counts[i], plane));
      counts[i] = 0;
    }
  }

  // Four threads take two bins of one lane, which fill a sector of the histogram.
  __device__ void flush() const {
    const uint32_t lane = threadIdx.x / 4 % kLanes;
    int64_t* sums = sums_of(lane);
    if (sums == nullptr) return;
    const uint32_t first = threadIdx.x / (4 * kLanes) * 4 + threadIdx.x % 4;
#pragma unroll
    for (uint32_t i = 0; i < kCounters / kTileColumns; i += kTileThreads / kLanes) {
      int64_t count = 0;
#pragma unroll
      for (uint32_t copy = 0; copy < kTileColumns; copy += kLanes)
        count += counts[(first + i) * kTileColumns + copy + lane];
      if (count != 0) atomic_add(&sums[first + i], FixedPoint::worth(count, plane));
    }
  }
};

template <uint32_t kBins, uint32_t kRowShift>
__global__ void __launch_bounds__(kTileThreads, 1)
    sum_tiles(ExpansionView view, SlabPass pass, const PackedPair* gradients, int plane) {
  extern __shared__ int32_t counts[];
  const MatrixView& matrix = view.matrix;
  const Column* columns = matrix.columns + blockIdx.y * kTileColumns;
  const uint32_t lane = threadIdx.x % kTileColumns;
  const auto active = static_cast<uint32_t>(
      warp_ballot(blockIdx.y * kTileColumns + lane < matrix.byte_columns && view.in_tree(columns[lane])));
  Counters<kBins, (kThreadBins << kRowShift)> counters{counts, active, columns, nullptr, plane};
  counters.clear();
  await_previous_kernel();
  if (blockIdx.x + 1 == gridDim.x && blockIdx.y == 0 && blockIdx.z == 0) report_pass(view, pass);
  if (active == 0) return;
  const uint32_t* tile = matrix.tiles + blockIdx.y * size_t{matrix.rows} * kTileQuads;
  for_each_run<kTileThreads>(view, pass, kOverhead, [&](FixedPair* histogram, Span<const uint32_t> rows) {
    const bool are_clear = counters.histogram == nullptr;
    counters.histogram = histogram;
    const auto count = static_cast<uint32_t>(rows.size());
    Reader reader(rows, tile, gradients, kRowShift);
    for (uint32_t done = 0; done < count; done += reader.step_rows()) {
      if (done % (kSafeRun << (2 - kRowShift)) == 0 && !(done == 0 && are_clear)) {
        __syncthreads();
        done == 0 ? counters.clear() : counters.flush_half_full();
        __syncthreads();
      }
      counters.add(reader, count - done);
    }
    __syncthreads();
    counters.flush();
  });
}

template <uint32_t kBins>
auto tile_kernel(uint32_t columns) {
  const std::array kernels{sum_tiles<kBins, 0>, sum_tiles<kBins, 1>, sum_tiles<kBins, 2>};
  return kernels[row_shift_for(columns)];
}

// The fewest blocks for each tile that keep nearly all the processors busy, with one block on each at a time.
uint32_t blocks_for_each(uint32_t tiles, uint32_t processors) {
  uint32_t blocks = larger(processors / tiles, 1U);
  while (size_t{blocks} * tiles < round_up(size_t{blocks} * tiles, processors) * 7 / 8) ++blocks;
  return blocks;
}

// Word and sparse columns have too many slots for shared memory, so these add straight to the sums. A row is taken by
// `row_threads`, a power of two. They work in twos, one for g and one for h, which then reach memory as one request.
__global__ void __launch_bounds__(kHistogramThreads)
    sum_others(ExpansionView view, SlabPass pass, Planes planes, uint32_t row_threads) {
  await_previous_kernel();
  if (blockIdx.x + 1 == gridDim.x) report_pass(view, pass);
  const MatrixView& matrix = view.matrix;
  const uint32_t is_h = threadIdx.x % 2;
  const uint32_t first = threadIdx.x % row_threads / 2;
  const uint32_t rows_at_once = kHistogramThreads / row_threads;
  for_each_run<kHistogramThreads>(view, pass, rows_at_once, [&](FixedPair* histogram, Span<const uint32_t> rows) {
    for (uint32_t i = threadIdx.x / row_threads; i < rows.size(); i += rows_at_once) {
      const uint32_t row = rows[i];
      const FixedPair units = planes.units(row);
      const auto add = [&](uint32_t slot) { atomic_add(&histogram[slot].g + is_h, is_h != 0 ? units.h : units.g); };
      for (uint32_t position = matrix.byte_columns + first; position < matrix.dense_columns;
           position += row_threads / 2) {
        const Column column = matrix.columns[position];
        if (view.in_tree(column)) add(column.first_slot + matrix.bin(position, row));
      }
      if (matrix.dense_columns == matrix.all_columns) continue;
      const Span<const uint32_t> entries = matrix.entries(row);
      for (size_t k = first; k < entries.size(); k += row_threads / 2) add(entries[k]);
    }
  });
}

uint32_t threads_for_a_row(const MatrixView& matrix) {
  const uint32_t wanted =
      matrix.all_columns > matrix.dense_columns ? 32 : 2 * (matrix.dense_columns - matrix.byte_columns);
  uint32_t threads = 2;
  while (threads < smaller(wanted, 32U)) threads *= 2;
  return threads;
}

bool holds_all_bins(const Stream& stream) { return stream.shared_bytes() >= int{kAllBins * kBinBytes + 1024}; }

}  // namespace

void prepare_histogram_kernels(const Stream& stream, const MatrixView& matrix) {
  if (holds_all_bins(stream))
    Stream::allow_shared_bytes(tile_kernel<kAllBins>(matrix.byte_columns), kAllBins * kBinBytes);
}

void build_histograms(const Stream& stream, const ExpansionView& view, SlabPass pass, const RowGradients& gradients) {
  const auto next_pass = [&] { return std::exchange(pass, {false}); };  // only the first launch has to report
  const uint32_t tiles = view.matrix.tile_count();
  const uint32_t bins = holds_all_bins(stream) ? kAllBins : kAllBins / 2;
  const auto kernel =
      (holds_all_bins(stream) ? tile_kernel<kAllBins> : tile_kernel<kAllBins / 2>)(view.matrix.byte_columns);
  const Stream::Shape shape{dim3(tiles > 0 ? blocks_for_each(tiles, stream.processors()) : 0, tiles, kAllBins / bins),
                            kTileThreads, static_cast<int>(bins * kBinBytes)};
  ExpansionView layer = view;
  for (size_t k = 0; k < view.leaf_size; ++k, layer.histograms += view.slots) {
    const Planes planes = gradients.planes(k).from(view.matrix.first_row);
    for (int plane = 0; plane < planes.count && tiles > 0; ++plane)
      stream.launch_early(kernel, shape, layer, next_pass(), planes.words[plane], plane);
    if (view.matrix.all_columns > view.matrix.byte_columns) {
      stream.launch_early(sum_others, {dim3(32 * stream.processors()), kHistogramThreads}, layer, next_pass(), planes,
                          threads_for_a_row(view.matrix));
    }
  }
}

}  // namespace histboost::gpu
