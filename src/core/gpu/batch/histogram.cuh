#pragma once

// One node's histogram for one tile. It is built from the rows and searched where it lies, in shared memory, so most
// histograms never reach the device's memory. None is kept for subtraction: reading a parent's would cost more than
// adding up the rows of all but the largest nodes.
//
// What the 32-bit counters cannot hold is *spilled* to wide counters in the device's memory. So are the higher digits
// of gradients that have several, and all the sums of a node whose rows are shared among blocks.

#include "core/gpu/batch/wave.cuh"

namespace histboost::gpu::batch {

__device__ inline int32_t* tile_counts() {
  extern __shared__ int32_t counts[];
  return counts;
}

// One column's sums, by bin.
struct LaneBins {
  const int64_t* spilled;  // null if nothing was
  uint32_t lane;
  uint32_t lanes;

  __device__ FixedPair units(uint32_t bin) const {
    const uint32_t at = 2 * bin * lanes + lane;
    const FixedPair counted{tile_counts()[at], tile_counts()[at + lanes]};
    return spilled == nullptr ? counted : counted + FixedPair{in_device_memory(spilled)[at], spilled[at + lanes]};
  }
  __device__ GradientSum operator[](uint32_t bin) const { return to_sums(units(bin)); }
};

// For a whole block.
struct TileHistogram {
  Tile tile;
  uint32_t searched;  // a bit for each lane
  int64_t* wide;
  bool has_spilled = false;

  // With `is_shared`, other blocks add to the same wide counters, so all the sums go there.
  __device__ void build(const TreeState& tree, Span<const uint32_t> rows, bool is_shared) {
    for (uint32_t i = 4 * threadIdx.x; i < size(); i += 4 * kThreads)
      *reinterpret_cast<FixedPair*>(tile_counts() + i) = {};
    for (int plane = tree.format.planes(); plane-- > 0;) {
      __syncthreads();
      if (tile.is_wide()) {
        has_spilled |= add_wide(*this, tree, rows, plane);
      } else {
        has_spilled |= tree.format.is_narrow() ? add_narrow<true>(*this, tree, rows, plane)
                                               : add_narrow<false>(*this, tree, rows, plane);
      }
      if (tile.row_shift() < 2 && rows.size() > kPackedRows) has_spilled |= spill(*this, plane, kHalfFull / 4);
      if (tile.row_shift() < 2) fold_copies();
      if (plane > 0 || is_shared) has_spilled |= spill(*this, plane, 1);
    }
    has_spilled |= is_shared;
  }

  __device__ LaneBins bins(uint32_t lane) const { return {has_spilled ? wide : nullptr, lane, tile.lanes()}; }

  // Once no thread reads them any more.
  __device__ void clear_spilled() const {
    const bool has_own = has_spilled && (searched >> threadIdx.x % tile.lanes() & 1) != 0;
    for (uint32_t i = threadIdx.x; has_own && i < size(); i += kThreads) wide[i] = 0;
  }

 private:
  __device__ uint32_t size() const { return 2 * tile.slots * tile.lanes(); }
  __device__ uint32_t copy_lanes() const { return smaller(kThreadBins << tile.row_shift(), tile.lanes()); }

  __device__ static PackedPair digits(const FixedPoint& format, Gradient exact, int plane) {
    return format.digits(format.round_g(exact.g), format.round_h(exact.h), plane);
  }

  // These three return whether they have spilled anything.

  template <bool kIsNarrow>
  HB_APART static bool add_narrow(TileHistogram self, const TreeState& tree, Span<const uint32_t> rows, int plane) {
    using Reader = TileReader<kThreads, 4>;
    const FixedPoint format = tree.format;
    const FixedPoint::Narrow narrow = format.narrow();
    const auto count = static_cast<uint32_t>(rows.size());
    const uint32_t shift = self.tile.row_shift();
    const bool has_columns = (self.searched >> (threadIdx.x & ((1U << shift) - 1)) * kThreadBins & 255) != 0;
    const auto* cells = reinterpret_cast<const uint32_t*>(tree.model->table.cells_from(self.tile.first_place));
    const auto* gradients = reinterpret_cast<const int64_t*>(tree.gradients);
    bool has_spilled = false;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
      end = count <= kPackedRows ? count : smaller(count, first + (kSafeRun << (2 - shift)));
      if (first > 0) has_spilled |= spill(self, plane, kHalfFull);
      Reader reader(rows.subspan(first, end - first), cells, gradients, shift);
      for (uint32_t done = 0; done < end - first; done += reader.step_rows()) {
        const Reader::Cells own = reader.next();
#pragma unroll
        for (uint32_t i = 0; i < Reader::kRows; ++i) {
          if (!has_columns || done + reader.place(i) >= end - first) continue;
          const auto exact = bit_cast<Gradient>(own.words[i]);
          const PackedPair word =
              kIsNarrow ? narrow.pack(narrow.round_g(exact.g), narrow.round_h(exact.h)) : digits(format, exact, plane);
          add_to_tile<kAllBins>(tile_counts(), own.bins[i], word, 0);
        }
      }
    }
    return has_spilled;
  }

  HB_APART static bool add_wide(TileHistogram self, const TreeState& tree, Span<const uint32_t> rows, int plane) {
    const auto count = static_cast<uint32_t>(rows.size());
    const FixedPoint format = tree.format;
    bool has_spilled = false;
    for (uint32_t first = 0; first < count; first += kSafeRun) {
      if (first > 0 && count > kPackedRows) has_spilled |= spill(self, plane, kHalfFull);
      for (uint32_t i = first + threadIdx.x; i < smaller(count, first + kSafeRun); i += kThreads) {
        const PackedPair word = digits(format, tree.gradients[rows[i]], plane);
        int32_t* counter = tile_counts() + 2 * tree.model->table.bin(self.tile.first_place, rows[i]);
        atomicAdd(counter, static_cast<int32_t>(gradient_digits(word)));
        atomicAdd(counter + 1, static_cast<int32_t>(hessian_digits(word)));
      }
    }
    return has_spilled;
  }

  // Moves every counter that has reached `least`, a power of two, in size. Those of idle lanes are only cleared.
  HB_APART static bool spill(TileHistogram self, int plane, int32_t least) {
    __shared__ bool has_any;
    if (threadIdx.x == 0) has_any = false;
    __syncthreads();
    int32_t* counts = tile_counts();
    int32_t most = least == 1 ? 1 : 0;
#pragma unroll 8
    for (uint32_t i = threadIdx.x; least > 1 && i < self.size(); i += kThreads) most |= abs(counts[i]);
    const uint32_t lane = threadIdx.x % self.copy_lanes();
    const bool is_searched = (self.searched >> lane & 1) != 0;
    int64_t* sums = in_device_memory(self.wide) + lane - threadIdx.x % self.tile.lanes();
    if (most >= least && is_searched) has_any = true;
    constexpr uint32_t kTogether = 8;
    for (uint32_t first = threadIdx.x; most >= least && first < self.size(); first += kTogether * kThreads) {
      int32_t own[kTogether];
#pragma unroll
      for (uint32_t k = 0; k < kTogether; ++k)
        own[k] = first + k * kThreads < self.size() ? counts[first + k * kThreads] : 0;
#pragma unroll
      for (uint32_t k = 0; k < kTogether; ++k) {
        if (abs(own[k]) >= least) counts[first + k * kThreads] = 0;
        if (abs(own[k]) >= least && is_searched)
          atomic_add(&sums[first + k * kThreads], FixedPoint::worth(own[k], plane));
      }
    }
    __syncthreads();
    const bool result = has_any;
    __syncthreads();
    return result;
  }

  // Adds the further copies of the counters to the first. Their sum must fit.
  __device__ void fold_copies() const {
    __syncthreads();
    const uint32_t width = copy_lanes();
    const uint32_t copies = kTileColumns / width;
    const uint32_t shift = 3 + tile.row_shift();
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < size() / copies; i += kThreads) {
      // Neighbouring rows of counters begin with different copies, which keeps a warp's threads in different banks.
      int32_t* row = tile_counts() + (i >> shift) * kTileColumns;
      int32_t sum = 0;
      for (uint32_t copy = 0; copy < copies; ++copy) {
        int32_t& counter = row[(i + copy * width) % kTileColumns];
        sum += counter;
        counter = 0;
      }
      row[i & (width - 1)] = sum;
    }
  }
};

}  // namespace histboost::gpu::batch
