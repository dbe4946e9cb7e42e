#include "core/gpu/histogram/builder.cuh"
#include "core/gpu/histogram/tile_rows.cuh"

namespace histboost::gpu {
namespace {

constexpr int kTileThreads = 1024;
constexpr int kHistogramThreads = 256;

// What starting and ending a histogram costs a block, in rows.
constexpr uint32_t kOverhead = 1024;

// Block (0, 0) works out each pair's rows and its share of the work.
__global__ void __launch_bounds__(kHistogramThreads) prepare(ExpansionView view, SlabPass pass) {
  await_previous_kernel();
  const int32_t histogram = view.pairs[blockIdx.y].histogram;
  const size_t cleared = pass.is_first && histogram >= 0 ? view.slots * view.leaf_size : 0;
  for (size_t slot = blockIdx.x * kHistogramThreads + threadIdx.x; slot < cleared;
       slot += gridDim.x * kHistogramThreads) {
    view.histogram(histogram)[slot] = {};
  }
  if (blockIdx.x != 0 || blockIdx.y != 0) return;

  for (size_t i = threadIdx.x; pass.left_ends != nullptr && i < view.partitions.size(); i += kHistogramThreads) {
    pass.left_ends[i] = view.partitions[i].left_end;
  }
  uint64_t done = 0;
  for (size_t first = 0; first < view.pairs.size(); first += kHistogramThreads) {
    DeviceSiblingPair* pair = first + threadIdx.x < view.pairs.size() ? &view.pairs[first + threadIdx.x] : nullptr;
    if (pair != nullptr && pair->partition < 0) {
      pair->rows = pass.root;
    } else if (pair != nullptr) {
      const DevicePartition& partition = view.partitions[pair->partition];
      if (pass.is_first && pair->parent_histogram >= 0)
        pair->built = partition.child(1).size() < partition.child(0).size();
      pair->rows = partition.child(pair->first_side + pair->built);
    }
    const uint32_t rows = pair != nullptr ? pair->rows.size() : 0;
    const Scan<uint64_t> scan = block_scan<kHistogramThreads, uint64_t>(rows > 0 ? rows + kOverhead : 0);
    if (pair != nullptr) pair->first_work = done + scan.before;
    done += scan.total;
  }
}

// Gives each block of a grid's row an equal share of the expansion's work, of at least `least`, and calls
// visit(histogram, rows) for each pair that the share touches.
template <class Visit>
__device__ void for_each_run(const ExpansionView& view, uint64_t least, const Visit& visit) {
  const DeviceSiblingPair& last = view.pairs[view.pairs.size() - 1];
  const uint64_t all = last.first_work + kOverhead + last.rows.size();
  const uint64_t share = larger<uint64_t>(least, divide_up(all, gridDim.x));
  const uint64_t begin = blockIdx.x * share;
  const uint64_t end = begin + share;
  if (begin >= all) return;
  for (uint32_t i = last_at_most(view.pairs, begin, [](const DeviceSiblingPair& f) { return f.first_work; });
       i < view.pairs.size() && view.pairs[i].first_work < end; ++i) {
    const DeviceSiblingPair& pair = view.pairs[i];
    const uint64_t start = pair.first_work + kOverhead;
    const uint64_t from = larger(begin, start);
    const uint64_t to = smaller(end, start + pair.rows.size());
    if (from >= to) continue;
    const uint32_t* rows = view.list(pair.rows.list) + pair.rows.begin + (from - start);
    visit(view.histogram(pair.histogram), Span<const uint32_t>(rows, to - from));
  }
}

using Reader = TileReader<kTileThreads, 2>;

// One tile's counters in shared memory, and the sums that they are flushed into.
//
// All the bins take 64 KB. On a GPU with less, kBins is half of them, and a second layer of blocks has the upper half.
template <uint32_t kBins>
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
      add_to_tile<kBins>(counts, cells.bins[i], reader.place(i) < rows_left ? cells.words[i] : 0, first_bin());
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
    int64_t* sums = sums_of(threadIdx.x % kTileColumns);
    for (uint32_t i = threadIdx.x; i < kCounters; i += kTileThreads) {
      if (abs(counts[i]) < kHalfFull) continue;
      if (sums != nullptr) atomic_add(&sums[i / kTileColumns], FixedPoint::worth(counts[i], plane));
      counts[i] = 0;
    }
  }

  // Four threads take two bins of one lane, which fill a sector of the histogram.
  __device__ void flush() const {
    const uint32_t lane = threadIdx.x / 4 % kTileColumns;
    int64_t* sums = sums_of(lane);
    if (sums == nullptr) return;
    const uint32_t first = threadIdx.x / (4 * kTileColumns) * 4 + threadIdx.x % 4;
#pragma unroll
    for (uint32_t i = 0; i < kCounters / kTileColumns; i += kTileThreads / kTileColumns) {
      const int32_t count = counts[(first + i) * kTileColumns + lane];
      if (count != 0) atomic_add(&sums[first + i], FixedPoint::worth(count, plane));
    }
  }
};

template <uint32_t kBins>
__global__ void __launch_bounds__(kTileThreads, 1)
    sum_tiles(ExpansionView view, const PackedPair* gradients, int plane) {
  await_previous_kernel();
  extern __shared__ int32_t counts[];
  const MatrixView& matrix = view.matrix;
  const Column* columns = matrix.columns + blockIdx.y * kTileColumns;
  const uint32_t lane = threadIdx.x % kTileColumns;
  const auto active = static_cast<uint32_t>(
      warp_ballot(blockIdx.y * kTileColumns + lane < matrix.byte_columns && view.in_tree(columns[lane])));
  if (active == 0) return;
  const uint32_t* tile = matrix.tiles + blockIdx.y * size_t{matrix.rows} * kTileQuads;
  for_each_run(view, kOverhead, [&](FixedPair* histogram, Span<const uint32_t> rows) {
    const Counters<kBins> counters{counts, active, columns, histogram, plane};
    const auto count = static_cast<uint32_t>(rows.size());
    Reader reader(rows, tile, gradients);
    for (uint32_t done = 0; done < count; done += reader.step_rows()) {
      if (done % kSafeRun == 0) {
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

// The fewest blocks for each tile that keep nearly all the processors busy, with one block on each at a time.
uint32_t blocks_for_each(uint32_t tiles, uint32_t processors) {
  uint32_t blocks = larger(processors / tiles, 1U);
  while (size_t{blocks} * tiles < round_up(size_t{blocks} * tiles, processors) * 7 / 8) ++blocks;
  return blocks;
}

// Word and sparse columns have too many slots for shared memory, so these add straight to the sums. A row is taken by
// `row_threads`, a power of two. They work in twos, one for g and one for h, which then reach memory as one request.
__global__ void __launch_bounds__(kHistogramThreads)
    sum_others(ExpansionView view, Planes planes, uint32_t row_threads) {
  await_previous_kernel();
  const MatrixView& matrix = view.matrix;
  const uint32_t is_h = threadIdx.x % 2;
  const uint32_t first = threadIdx.x % row_threads / 2;
  const uint32_t rows_at_once = kHistogramThreads / row_threads;
  for_each_run(view, rows_at_once, [&](FixedPair* histogram, Span<const uint32_t> rows) {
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

bool holds_all_bins(const Stream& stream) { return stream.shared_bytes() >= int{kAllBins * kBinBytes}; }

}  // namespace

void prepare_histogram_kernels(const Stream& stream) {
  if (holds_all_bins(stream)) Stream::allow_shared_bytes(sum_tiles<kAllBins>, kAllBins * kBinBytes);
}

void build_histograms(const Stream& stream, const ExpansionView& view, SlabPass pass, const RowGradients& gradients) {
  const dim3 clearers(divide_up(view.slots * view.leaf_size, 8 * kHistogramThreads), view.pairs.size());
  stream.launch_early(prepare, {pass.is_first ? clearers : dim3(1), kHistogramThreads}, view, pass);

  const uint32_t tiles = view.matrix.tile_count();
  const uint32_t bins = holds_all_bins(stream) ? kAllBins : kAllBins / 2;
  const auto kernel = holds_all_bins(stream) ? sum_tiles<kAllBins> : sum_tiles<kAllBins / 2>;
  const Stream::Shape shape{dim3(tiles > 0 ? blocks_for_each(tiles, stream.processors()) : 0, tiles, kAllBins / bins),
                            kTileThreads, static_cast<int>(bins * kBinBytes)};
  ExpansionView layer = view;
  for (size_t k = 0; k < view.leaf_size; ++k, layer.histograms += view.slots) {
    const Planes planes = gradients.planes(k).from(view.matrix.first_row);
    for (int plane = 0; plane < planes.count; ++plane)
      stream.launch_early(kernel, shape, layer, planes.words[plane], plane);
    if (view.matrix.all_columns > view.matrix.byte_columns) {
      stream.launch_early(sum_others, {dim3(32 * stream.processors()), kHistogramThreads}, layer, planes,
                          threads_for_a_row(view.matrix));
    }
  }
}

}  // namespace histboost::gpu
