#pragma once

#include "core/base/buffer.h"
#include "core/tree/fixed_point.h"

namespace histboost::cpu {

// Some slots of a node's histogram. A feature's slot for bin b holds the sums of its bins 0 to b: the left side of a
// split, ready to be scored in vector lanes. Subtracting running sums gives the sibling's running sums.
//
// Most nodes have so few rows that every such sum fits one packed word. Those words take the place of `g`, which halves
// the memory that is touched, and doubles the slots that an instruction takes.
struct HistogramView {
  using Word = PackedPair __attribute__((may_alias));

  double* g;
  double* h;
  bool is_packed = false;

  Word* words() const { return reinterpret_cast<Word*>(g); }
  HistogramView packed_if(bool condition) const { return {g, h, condition}; }

  HistogramView from(size_t slot) const { return {g + slot, h + slot, is_packed}; }
  GradientSum operator[](size_t slot) const { return {g[slot], h[slot]}; }
  void set(size_t slot, GradientSum sums) const {
    g[slot] = sums.g;
    h[slot] = sums.h;
  }
  GradientSum bin(size_t number) const { return number == 0 ? (*this)[0] : (*this)[number] - (*this)[number - 1]; }

  // A tree with several outputs has a layer for each.
  HistogramView layer(size_t output) const { return from(2 * (h - g) * output); }
};

class Histogram {
 public:
  Histogram(size_t slots, size_t leaf_size) : slots_(round_up(slots, 8)), values_(2 * slots_ * leaf_size) {}
  HistogramView view() const { return {values_.data(), values_.data() + slots_}; }

 private:
  size_t slots_;
  Buffer<double> values_;
};

}  // namespace histboost::cpu
