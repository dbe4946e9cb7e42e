#pragma once

// How a block reads the rows of a tile, and adds them to counters in shared memory.
//
// The counters lie by bin, then g or h, and then by column, so a column's counters all share a bank. They have 32 bits,
// the width at which shared memory adds natively, and nobody waits to see what they held. Instead, after each run of
// rows too short to overflow them, any that is half full is flushed.

#include "core/gpu/matrix_view.cuh"

namespace histboost::gpu {

constexpr uint32_t kAllBins = 256;
constexpr uint32_t kBinBytes =
    2 * kTileColumns * sizeof(int32_t);  // of counters, for one bin of each of a tile's columns
constexpr uint32_t kSafeRun = 1U << (30 - kDigitBits);
constexpr int32_t kHalfFull = 1 << 30;

// Four threads take a row, eight bins each.
constexpr uint32_t kThreadBins = 8;
constexpr uint32_t kRowThreads = kTileColumns / kThreadBins;

// A row of so many columns takes 2 to the power of this many threads. If those are fewer than four, the lanes that are
// left over hold further copies of the counters, for other rows.
HB_HD inline uint32_t row_shift_for(uint32_t columns) {
  return columns > 2 * kThreadBins ? 2 : (columns > kThreadBins ? 1 : 0);
}

// Hands out one step's rows after another. It has started loading the next step's cells and the rows of the one after,
// so that memory is at work while a step is being added up. Rows past the end repeat the last row.
template <uint32_t kThreads, uint32_t kThreadRows>
class TileReader {
 public:
  static constexpr uint32_t kRows = kThreadRows;
  static_assert(kSafeRun % (kThreads * kRows) == 0);

  // A thread's part of a step.
  struct Cells {
    uint2 bins[kRows];
    int64_t words[kRows];
  };

  // `words` has eight bytes for each row, which hold its gradients.
  __device__ TileReader(Span<const uint32_t> rows, const uint32_t* tile, const int64_t* words, uint32_t row_shift)
      : rows_(rows.data()),
        last_(static_cast<uint32_t>(rows.size()) - 1),
        row_shift_(row_shift),
        bins_(reinterpret_cast<const uint2*>(tile) + (threadIdx.x & ((1U << row_shift) - 1))),
        words_(words) {
    load_rows();
    load_cells();
  }

  // Where a thread's ith row is among those of a step.
  __device__ uint32_t place(uint32_t i) const { return (i * kThreads + threadIdx.x) >> row_shift_; }
  __device__ uint32_t step_rows() const { return kThreads * kRows >> row_shift_; }

  __device__ Cells next() {
    const Cells cells = cells_;
    load_cells();
    return cells;
  }

 private:
  __device__ void load_rows() {
#pragma unroll
    for (uint32_t i = 0; i < kRows; ++i) next_rows_[i] = __ldg(&rows_[smaller(loaded_ + place(i), last_)]);
    loaded_ += step_rows();
  }

  __device__ void load_cells() {
#pragma unroll
    for (uint32_t i = 0; i < kRows; ++i) {
      cells_.bins[i] = __ldg(&bins_[size_t{next_rows_[i]} * kRowThreads]);
      cells_.words[i] = __ldg(&words_[next_rows_[i]]);
    }
    load_rows();
  }

  const uint32_t* rows_;
  uint32_t last_;
  uint32_t row_shift_;
  const uint2* bins_;
  const int64_t* words_;
  uint32_t loaded_ = 0;
  uint32_t next_rows_[kRows];
  Cells cells_;
};

// Adds a row's pair to a thread's eight bins, if they are among the kBins from `first_bin` on. A warp has eight rows.
// Each goes through its bins in a different order, so no two threads ever meet in a bank.
template <uint32_t kBins>
__device__ void add_to_tile(int32_t* counts, uint2 bins, PackedPair word, uint32_t first_bin) {
  const uint32_t shuffle = threadIdx.x / kRowThreads % kThreadBins;
  const uint32_t first_lane = threadIdx.x % kRowThreads * kThreadBins;
  const uint32_t halves[] = {shuffle < 4 ? bins.x : bins.y, shuffle < 4 ? bins.y : bins.x};
#pragma unroll
  for (uint32_t k = 0; k < kThreadBins; ++k) {
    const uint32_t lane = first_lane + (k ^ shuffle);
    const uint32_t offset =
        byte_above(halves[k / 4], k % 4 ^ shuffle % 4, lane * sizeof(int32_t)) - first_bin * kBinBytes;
    if (kBins < kAllBins && offset >= kBins * kBinBytes) continue;
    auto* counter = reinterpret_cast<int32_t*>(reinterpret_cast<uint8_t*>(counts) + offset);
    atomicAdd(counter, static_cast<int32_t>(gradient_digits(word)));
    atomicAdd(counter + kTileColumns, static_cast<int32_t>(hessian_digits(word)));
  }
}

}  // namespace histboost::gpu
