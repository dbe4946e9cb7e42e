#pragma once

// A *mask* has one bit for each row of a block, and fills one vector register. So one instruction takes all the block's
// rows through a step of a tree.
//
// Row k * kMaskBytes + j has bit k of byte j. That order lets eight vectors with a byte for each row become a mask, and
// the reverse, without any byte changing its place in a vector.

#include "core/base/host_device.h"
#include "core/base/vectors.h"

namespace histboost::cpu {

// Masks are passed by reference, since a vector's calling convention depends on the instructions that are enabled.
using RowMask = uint64_t __attribute__((vector_size(vec::kBytes)));

constexpr size_t kMaskBytes = sizeof(RowMask);
constexpr size_t kMaskRows = 8 * kMaskBytes;

// A block's masks lie in one array, and are numbered from its middle. Those of sets have the negative numbers.
using MaskNumber = int16_t;
constexpr MaskNumber kNoRows = 0;
constexpr MaskNumber kAllRows = 1;
constexpr MaskNumber kFirstThresholdMask = 2;

// Takes each lane of kSize cells, across kSize vectors, as a square matrix, and transposes it. A cell has kCellBits.
// Each step exchanges two quarters of every square whose side is 2 * kHalf (Warren, Hacker's Delight, section 7-3).
template <size_t kSize, size_t kCellBits = 1, size_t kHalf = kSize / 2>
void transpose_cells(RowMask* vectors) {
  constexpr size_t kShift = kHalf * kCellBits;
  constexpr uint64_t kLowHalves = UINT64_MAX / ((uint64_t{1} << kShift) + 1);
  HB_UNROLL for (size_t pair = 0; pair < kSize / 2; ++pair) {
    const size_t i = pair / kHalf * 2 * kHalf + pair % kHalf;
    const RowMask differences = ((vectors[i] >> kShift) ^ vectors[i + kHalf]) & kLowHalves;
    vectors[i + kHalf] ^= differences;
    vectors[i] ^= differences << kShift;
  }
  if constexpr (kHalf > 1) transpose_cells<kSize, kCellBits, kHalf / 2>(vectors);
}

}  // namespace histboost::cpu
