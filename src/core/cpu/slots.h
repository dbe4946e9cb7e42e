#pragma once

// Arithmetic on runs of a histogram's slots, in one layer.

#include "core/base/simd.h"
#include "core/cpu/histogram.h"
#include "core/tree/leaf_loss.h"

namespace histboost::cpu {

// The functions for packed slots take a multiple of this many.
constexpr size_t kSlotStep = 8;

// Writes the running sums of packed counters, and clears those. None overflows: none exceeds the sum of all the rows.
void take_running_sums(Simd simd, PackedPair* counters, size_t count, HistogramView::Word* sums);

// Converts counters, and clears them.
void take_sums(Simd simd, FixedPair* counters, size_t count, HistogramView sums);

// Between any two forms. `to` may be the same memory as `from`.
void copy_slots(Simd simd, HistogramView from, size_t count, HistogramView to);

// Between slots of one form.
void add_slots(Simd simd, HistogramView from, size_t count, HistogramView to);

// `rest` may be the same memory as `whole`. If either is packed, so must `part` be.
void subtract_slots(Simd simd, HistogramView whole, HistogramView part, size_t count, HistogramView rest);

// No numeric split of a column with these packed slots scores more than this. Infinite if there is no quick bound.
double bound_on_scores(Simd simd, const LeafLoss& loss, const HistogramView::Word* sums, size_t count);

}  // namespace histboost::cpu
