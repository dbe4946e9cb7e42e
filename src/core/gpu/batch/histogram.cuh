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

// Four neighbouring counters, which a thread reads or writes at once.
struct alignas(16) Quad {
  int32_t counts[4];
};

__device__ inline Quad* tile_quads() { return reinterpret_cast<Quad*>(tile_counts()); }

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

  __device__ uint32_t quads() const { return (size() + 3) / 4; }
  __device__ static void clear_counts(uint32_t quads) {
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < quads; i += kThreads) tile_quads()[i] = {};
  }

  // Its counts must be clear. With `is_shared`, other blocks add to the same wide counters, so all the sums go there.
  __device__ void build(const NodeCopy& own, Span<const uint32_t> rows, bool is_shared) {
    const FixedPoint& format = own.tree.format;
    for (int plane = format.planes(); plane-- > 0;) {
      __syncthreads();
      if (tile.is_wide()) {
        has_spilled |= add_wide(*this, own, rows, plane);
      } else {
        has_spilled |=
            format.is_narrow() ? add_narrow<true>(*this, own, rows, plane) : add_narrow<false>(*this, own, rows, plane);
      }
      if (tile.row_shift() < 2 && rows.size() > kPackedRows) has_spilled |= spill_large(*this, plane, kHalfFull / 4);
      if (tile.row_shift() == 0) fold_copies<4>();
      if (tile.row_shift() == 1) fold_copies<2>();
      if (plane == 0 && !is_shared) return;
      __syncthreads();
      spill(*this, copy_lanes(), plane, 1);
      has_spilled = true;
    }
  }

  __device__ LaneBins bins(uint32_t lane) const { return {has_spilled ? wide : nullptr, lane, tile.lanes()}; }

  // Once no thread reads them any more.
  __device__ void clear_spilled() const {
    if (!has_spilled) return;
    const OwnCounters own = own_counters(copy_lanes());
    for (uint32_t i = own.first; is_searched(own.lane) && i < size(); i += own.stride) wide[i] = 0;
  }

 private:
  __device__ uint32_t size() const { return 2 * tile.slots * tile.lanes(); }
  __device__ uint32_t copy_lanes() const { return smaller(kThreadBins << tile.row_shift(), tile.lanes()); }
  __device__ bool is_searched(uint32_t lane) const { return (searched >> lane & 1) != 0; }

  // A thread's share of the counters in the first lanes, whose number is a power of two.
  struct OwnCounters {
    uint32_t lane;
    uint32_t first;
    uint32_t stride;
  };

  __device__ OwnCounters own_counters(uint32_t lanes) const {
    const uint32_t lane = threadIdx.x & (lanes - 1);
    const uint32_t shift = __popc(lanes - 1);
    return {lane, (threadIdx.x >> shift) * tile.lanes() + lane, (kThreads >> shift) * tile.lanes()};
  }

  __device__ static PackedPair digits(const FixedPoint& format, Gradient exact, int plane) {
    return format.digits(format.round_g(exact.g), format.round_h(exact.h), plane);
  }

  // These three return whether they have spilled anything.

  template <bool kIsNarrow>
  HB_APART static bool add_narrow(TileHistogram self, const NodeCopy& node, Span<const uint32_t> rows, int plane) {
    using Reader = TileReader<kThreads, 4>;
    const FixedPoint format = node.tree.format;
    const FixedPoint::Narrow narrow = format.narrow();
    const auto count = static_cast<uint32_t>(rows.size());
    const uint32_t shift = self.tile.row_shift();
    const bool has_columns = (self.searched >> (threadIdx.x & ((1U << shift) - 1)) * kThreadBins & 255) != 0;
    const auto* cells = reinterpret_cast<const uint32_t*>(node.model.table.cells_from(self.tile.first_place));
    const auto* gradients = reinterpret_cast<const int64_t*>(node.tree.gradients);
    bool has_spilled = false;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
      end = count <= kPackedRows ? count : smaller(count, first + (kSafeRun << (2 - shift)));
      if (first > 0) has_spilled |= spill_large(self, plane, kHalfFull);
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

  HB_APART static bool add_wide(TileHistogram self, const NodeCopy& node, Span<const uint32_t> rows, int plane) {
    const auto count = static_cast<uint32_t>(rows.size());
    const FixedPoint format = node.tree.format;
    bool has_spilled = false;
    for (uint32_t first = 0; first < count; first += kSafeRun) {
      if (first > 0 && count > kPackedRows) has_spilled |= spill_large(self, plane, kHalfFull);
      // Rows past the end repeat the last, so that all of a thread's loads are in flight together.
      constexpr uint32_t kRows = kSafeRun / kThreads;
      uint32_t own_rows[kRows], bins[kRows];
      Gradient gradients[kRows];
#pragma unroll
      for (uint32_t i = 0; i < kRows; ++i) own_rows[i] = rows[smaller(first + i * kThreads + threadIdx.x, count - 1)];
#pragma unroll
      for (uint32_t i = 0; i < kRows; ++i) gradients[i] = node.tree.gradients[own_rows[i]];
      node.model.table.find_bins<kRows>(self.tile.first_place, own_rows, bins);
#pragma unroll
      for (uint32_t i = 0; i < kRows; ++i) {
        if (first + i * kThreads + threadIdx.x >= count) break;
        const PackedPair word = digits(format, gradients[i], plane);
        atomicAdd(tile_counts() + 2 * bins[i], static_cast<int32_t>(gradient_digits(word)));
        atomicAdd(tile_counts() + 2 * bins[i] + 1, static_cast<int32_t>(hessian_digits(word)));
      }
    }
    return has_spilled;
  }

  // Spills every counter that has reached `least`, a power of two, in size. Usually there is none.
  HB_APART static bool spill_large(TileHistogram self, int plane, int32_t least) {
    __syncthreads();
    int32_t most = 0;
#pragma unroll 4
    for (uint32_t i = threadIdx.x; i < self.quads(); i += kThreads) {
      const Quad quad = tile_quads()[i];
      for (const int32_t count : quad.counts) most |= abs(count);
    }
    if (__syncthreads_or(most >= least) == 0) return false;
    spill(self, self.tile.lanes(), plane, least);
    __syncthreads();
    return true;
  }

  // Moves the counters in the first `lanes` that have reached `least` in size. Those of idle lanes are only cleared.
  HB_APART static void spill(TileHistogram self, uint32_t lanes, int plane, int32_t least) {
    constexpr uint32_t kTogether = 8;
    const OwnCounters own = self.own_counters(lanes);
    const uint32_t column = own.lane & (self.copy_lanes() - 1);
    const bool is_searched = self.is_searched(column);
    int32_t* counts = tile_counts();
    int64_t* sums = in_device_memory(self.wide) + column - own.lane;
    for (uint32_t first = own.first; first < self.size(); first += kTogether * own.stride) {
      int32_t found[kTogether];
#pragma unroll
      for (uint32_t k = 0, i = first; k < kTogether; ++k, i += own.stride) found[k] = i < self.size() ? counts[i] : 0;
#pragma unroll
      for (uint32_t k = 0, i = first; k < kTogether; ++k, i += own.stride) {
        if (abs(found[k]) >= least) counts[i] = 0;
        if (abs(found[k]) >= least && is_searched) atomic_add(&sums[i], FixedPoint::worth(found[k], plane));
      }
    }
  }

  // Adds the further copies of the counters to the first. Their sum must fit.
  template <uint32_t kCopies>
  __device__ void fold_copies() const {
    constexpr uint32_t kRowQuads = kTileColumns / 4;
    constexpr uint32_t kCopyQuads = kRowQuads / kCopies;
    __syncthreads();
#pragma unroll 2
    for (uint32_t i = threadIdx.x; i < quads() / kCopies; i += kThreads) {
      // Neighbouring rows of counters begin with different copies, which keeps a warp's threads in different banks.
      Quad* row = tile_quads() + i / kCopyQuads * kRowQuads;
      const auto place = [&](uint32_t copy) { return (i + copy * kCopyQuads) % kRowQuads; };
      Quad sum{};
#pragma unroll
      for (uint32_t copy = 0; copy < kCopies; ++copy) {
        const Quad own = row[place(copy)];
        for (int k = 0; k < 4; ++k) sum.counts[k] += own.counts[k];
      }
#pragma unroll
      for (uint32_t copy = 0; copy < kCopies; ++copy) row[place(copy)] = place(copy) < kCopyQuads ? sum : Quad{};
    }
  }
};

}  // namespace histboost::gpu::batch
