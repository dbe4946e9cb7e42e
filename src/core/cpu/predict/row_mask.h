#pragma once

// A *mask* has one bit for each row of a block, and fills two vector registers. So two instructions take all the
// block's rows through a step of a tree. With AVX2 it is a whole cache line, which matters because most masks come from
// the second-level cache.
//
// Row k * kMaskBytes + j has bit k of byte j. That order lets eight vectors with a byte for each row become a mask, and
// the reverse, without any byte changing its place in a vector.

#include "core/base/host_device.h"
#include "core/base/vectors.h"

namespace histboost::cpu {

// Compilers keep a vector that is wider than their registers in memory, so this is a pair of narrower ones.
struct alignas(2 * vec::kBytes) RowMask {
  using Half = uint64_t __attribute__((vector_size(vec::kBytes)));

  Half low, high;

  RowMask operator&(const RowMask& other) const { return {low & other.low, high & other.high}; }
  RowMask operator|(const RowMask& other) const { return {low | other.low, high | other.high}; }
  RowMask operator^(const RowMask& other) const { return {low ^ other.low, high ^ other.high}; }
  RowMask operator~() const { return {~low, ~high}; }
  void operator|=(const RowMask& other) { low |= other.low, high |= other.high; }
  void operator^=(const RowMask& other) { low ^= other.low, high ^= other.high; }
  // A plain copy would be made in pieces of 16 bytes.
  void set(const RowMask& other) { low = other.low, high = other.high; }
};

constexpr size_t kMaskBytes = sizeof(RowMask);
constexpr size_t kMaskRows = 8 * kMaskBytes;

// A block's masks lie in one array, and are numbered from its middle. Those of sets have the negative numbers.
using MaskNumber = int16_t;
constexpr MaskNumber kNoRows = 0;
constexpr MaskNumber kAllRows = 1;
constexpr MaskNumber kFirstThresholdMask = 2;

// Each step exchanges two quarters of every square whose side is 2 * kHalf (Warren, Hacker's Delight, section 7-3).
template <size_t kSize, size_t kCellBits, size_t kHalf = kSize / 2>
void transpose_halves(RowMask::Half* vectors) {
  constexpr size_t kShift = kHalf * kCellBits;
  constexpr uint64_t kLowHalves = UINT64_MAX / ((uint64_t{1} << kShift) + 1);
  HB_UNROLL for (size_t pair = 0; pair < kSize / 2; ++pair) {
    const size_t i = pair / kHalf * 2 * kHalf + pair % kHalf;
    const RowMask::Half differences = ((vectors[i] >> kShift) ^ vectors[i + kHalf]) & kLowHalves;
    vectors[i + kHalf] ^= differences;
    vectors[i] ^= differences << kShift;
  }
  if constexpr (kHalf > 1) transpose_halves<kSize, kCellBits, kHalf / 2>(vectors);
}

// Takes each lane of kSize cells, across kSize masks, as a square matrix, and transposes it. A cell has kCellBits.
template <size_t kSize, size_t kCellBits = 1>
void transpose_cells(RowMask* masks) {
  HB_UNROLL for (const auto half : {&RowMask::low, &RowMask::high}) {
    RowMask::Half vectors[kSize];
    HB_UNROLL for (size_t i = 0; i < kSize; ++i) vectors[i] = masks[i].*half;
    transpose_halves<kSize, kCellBits>(vectors);
    HB_UNROLL for (size_t i = 0; i < kSize; ++i) masks[i].*half = vectors[i];
  }
}

}  // namespace histboost::cpu
