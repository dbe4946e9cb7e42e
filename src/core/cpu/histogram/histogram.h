#pragma once

#include "core/base/buffer.h"
#include "core/base/simd.h"
#include "core/tree/leaf_loss.h"

namespace histboost::cpu {

// A node's histogram, or part of it. A feature's *slot* for bin b holds the running sum of its bins 0 to b: the left
// side of a split, ready to be scored in vector lanes. Subtracting running sums gives the sibling's running sums.
//
// Most nodes have so few rows that every such sum fits one packed word. Those words take the place of `g`, which halves
// the memory that is touched, and doubles the slots that an instruction takes.
struct HistogramView {
  using Word = PackedPair __attribute__((may_alias));

  double* g;
  double* h;
  // A view is often copied just after it is made, and the processor stalls on reading a word that was written as a
  // byte.
  uint64_t is_packed = 0;

  Word* words() const { return reinterpret_cast<Word*>(g); }
  HistogramView packed_if(bool condition) const { return {g, h, condition ? 1U : 0U}; }

  HistogramView from(size_t slot) const { return {g + slot, h + slot, is_packed}; }
  GradientSum operator[](size_t slot) const { return {g[slot], h[slot]}; }
  // The same, whether or not it is packed.
  GradientSum unpack(size_t slot) const {
    if (!is_packed) return (*this)[slot];
    return to_sums({gradient_digits(words()[slot]), hessian_digits(words()[slot])});
  }
  void set(size_t slot, GradientSum sums) const {
    g[slot] = sums.g;
    h[slot] = sums.h;
  }
  GradientSum bin(size_t number) const { return number == 0 ? (*this)[0] : (*this)[number] - (*this)[number - 1]; }

  // A tree with several outputs has a layer for each.
  HistogramView layer(size_t output) const { return from(2 * (h - g) * output); }
};

// As to_double(gradient_digits(word)), without the signed 64-bit shift that AVX2 lacks.
inline double gradient_of(PackedPair word) {
  return to_double(static_cast<int64_t>((static_cast<uint64_t>(word) >> 32) ^ 0x80000000) - 0x80000000);
}

inline double hessian_of(PackedPair word) { return to_double(hessian_digits(word)); }

// The same for a wide counter.
inline double gradient_of(const FixedPair& units) { return to_double(units.g); }
inline double hessian_of(const FixedPair& units) { return to_double(units.h); }

class Histogram {
 public:
  Histogram(size_t slots, size_t leaf_size) : slots_(round_up(slots, 8)), values_(2 * slots_ * leaf_size) {}
  HistogramView view() const { return {values_.data(), values_.data() + slots_}; }

 private:
  size_t slots_;
  Buffer<double> values_;
};

// The functions for packed slots take a multiple of this many.
constexpr size_t kSlotStep = 8;

// Writes the running sums of packed counters, and clears those. None overflows: none exceeds the sum of all the rows.
void take_running_sums(Simd simd, PackedPair* counters, size_t count, HistogramView::Word* sums);

// Converts counters, and clears them.
void take_sums(Simd simd, FixedPair* counters, size_t count, HistogramView sums);

// Packs or unpacks as needed. `to` may be the same memory as `from`.
void copy_slots(Simd simd, const HistogramView& from, size_t count, const HistogramView& to);

// Both must be packed, or neither.
void add_slots(Simd simd, const HistogramView& from, size_t count, const HistogramView& to);

// `rest` may be the same memory as `whole` or `part`. If `whole` or `rest` is packed, so must `part` be.
void subtract_slots(Simd simd, const HistogramView& whole, const HistogramView& part, size_t count,
                    const HistogramView& rest);

}  // namespace histboost::cpu
