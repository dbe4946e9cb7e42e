#include "core/cpu/predict/twigs.h"

namespace histboost::cpu {

void Twigs::renumber(const MaskNumber* numbers) {
  for (Twig& twig : twigs_) {
    const Twig old = twig;
    HB_UNROLL for (size_t i = 0; i < 7; ++i) twig.tests[i] = numbers[old.tests[i]];
  }
}

void Twigs::pass_forks(const RowMask* masks, RowMask* reaches) const {
  reaches[0].set(masks[kAllRows]);
  RowMask* exits = reaches + 1;
  for (const Twig& twig : Span<const Twig>(twigs_.data(), forks_)) {
    RowMask rows[15];  // those that reach each test and then each exit
    rows[0].set(reaches[twig.reach]);
    HB_UNROLL for (size_t i = 0; i < 7; ++i) {
      rows[2 * i + 2].set(rows[i] & masks[twig.tests[i]]);
      rows[2 * i + 1].set(rows[i] ^ rows[2 * i + 2]);
    }
    HB_UNROLL for (size_t exit = 0; exit < 8; ++exit) exits++->set(rows[7 + exit]);
  }
}

// Gives a mask for each binary digit of the positions, the lowest first. They must be empty at the start.
//
// A row stops at the last end that it reaches. So, going backwards, `passed` has the rows whose end is this one or a
// later one. Between one number and the next, just one digit of their Gray codes changes, and flipping that digit for
// those rows leaves each row with the Gray code of its own end.
void Twigs::find_digits(const RowMask* masks, const RowMask* reaches, RowMask* digits) const {
  RowMask passed{}, exits[3] = {};
  const Twig* ends = twigs_.data() + forks_;
  const size_t count = twigs_.size() - forks_;
  for (size_t end = count; end-- > 0;) {
    const Twig& twig = ends[end];
    const auto test = [&](size_t i) -> const RowMask& { return masks[twig.tests[i]]; };
    const RowMask stopping = reaches[twig.reach] & ~passed;
    passed |= stopping;
    const RowMask right = stopping & test(0), left = stopping ^ right;
    exits[2] |= right;
    const RowMask left_right = left & test(1);
    exits[0] |= ((left ^ left_right) & test(3)) | (left_right & test(4));
    const RowMask right_right = right & test(2);
    exits[1] |= left_right | right_right;
    exits[0] |= ((right ^ right_right) & test(5)) | (right_right & test(6));
    if (end > 0) digits[3 + __builtin_ctzll(end)] ^= passed;
  }
  HB_UNROLL for (size_t d = 0; d < 3; ++d) digits[d].set(exits[d]);
  RowMask higher{};  // a binary digit is the exclusive or of the Gray code's digits from its own place up
  for (size_t d = count > 32 ? 15 : 7; d >= 3; --d) higher ^= digits[d], digits[d].set(higher);
}

void Twigs::find_positions(const RowMask* masks, RowMask* reaches, Position* positions, Simd simd) const {
  vectorised_widely(simd, [&] {
    pass_forks(masks, reaches);
    const bool has_two_bytes = this->positions() > 256;
    RowMask digits[16];
    HB_UNROLL for (size_t d = 3; d < 8; ++d) digits[d].set(masks[kNoRows]);
    if (has_two_bytes) {
      HB_UNROLL for (size_t d = 8; d < 16; ++d) digits[d].set(masks[kNoRows]);
    }
    find_digits(masks, reaches, digits);
    const auto* bytes = reinterpret_cast<const uint8_t*>(digits);
    transpose_cells<8>(digits);
    if (!has_two_bytes) return run_lanes(kMaskRows, [=, out = positions](size_t row) { out[row] = bytes[row]; });
    transpose_cells<8>(digits + 8);
    run_lanes(kMaskRows, [=, out = positions](size_t row) { out[row] = bytes[row] | bytes[kMaskRows + row] << 8; });
  });
}

}  // namespace histboost::cpu
