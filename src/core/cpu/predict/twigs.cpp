#include "core/cpu/predict/twigs.h"

namespace histboost::cpu {
namespace {

constexpr size_t kTopTwigs = 1 + 8 + 64;  // nine full levels

struct TwigStart {
  int32_t node;
  uint16_t reach;
};

size_t depth_of(const BinnedNode* nodes, int32_t root, size_t size) {
  std::array<uint8_t, Twigs::kMostWholeNodes + 1> depths;  // the last is for the children that leaves lack
  std::fill_n(depths.begin(), size, 0);
  uint8_t deepest = 0;
  for (size_t i = 0; i < size; ++i) {
    const BinnedNode& node = nodes[root + i];
    deepest = std::max(deepest, depths[i]);
    const auto place = [&](int32_t child) { return std::min<size_t>(child - root, Twigs::kMostWholeNodes); };
    depths[place(node.left)] = depths[place(node.right)] = depths[i] + 1;
  }
  return deepest;
}

}  // namespace

Twigs::Twigs(const BinnedForest& forest, int32_t root, size_t size, std::vector<Rule>& rules,
             std::vector<int32_t>& stops) {
  const BinnedNode* nodes = forest.nodes.data();
  const bool is_large = size > kMostWholeNodes;
  const size_t most_twigs = is_large ? kTopTwigs : size;
  // Most twigs are at the bottom, so it is the root's that has fewer levels if the depth calls for that.
  size_t tests = is_large ? 7 : (2 << (depth_of(nodes, root, size) + 2) % 3) - 1;
  std::array<TwigStart, kMostWholeNodes / 2 + 1> queue;
  queue[0] = {root, 0};
  size_t next_rule = rules.size();
  rules.resize(next_rule + std::min(size, 7 * most_twigs) + 1);
  stops.clear();
  // Splits and leaves come in no order, so the loops below select values and do not branch.
  for (size_t done = 0, queued = 1; done < queued; ++done, tests = 7) {
    Twig twig{{}, queue[done].reach};
    std::array<int32_t, 15> at{queue[done].node};  // the node at each test and then at each exit
    std::array<bool, 15> is_reached{true};
    HB_UNROLL for (size_t i = 0; i < 7; ++i) {
      const BinnedNode& node = nodes[at[i]];
      const int32_t splits = -static_cast<int32_t>(is_reached[i] & !node.is_leaf() & (i < tests));
      rules[next_rule] = node.rule;
      twig.tests[i] = static_cast<MaskNumber>((kFirstThresholdMask + next_rule) & splits);
      next_rule += splits & 1;
      at[2 * i + 1] = (node.left & splits) | (at[i] & ~splits);
      at[2 * i + 2] = (node.right & splits) | (at[i] & ~splits);
      is_reached[2 * i + 1] = is_reached[i];
      is_reached[2 * i + 2] = splits != 0;
    }
    const size_t queued_before = queued;
    bool is_end = false;
    HB_UNROLL for (size_t exit = 0; exit < 8; ++exit) {
      const bool is_split = is_reached[7 + exit] & !nodes[at[7 + exit]].is_leaf();
      const bool goes_on = is_split & (queued < most_twigs);
      queue[queued] = {at[7 + exit], static_cast<uint16_t>(reaches() + exit)};
      queued += goes_on;
      is_end |= is_reached[7 + exit] & !goes_on;
      is_whole_ &= is_split == goes_on;
    }
    if (queued > queued_before) forks_.push_back(twig);
    if (!is_end) continue;
    ends_.push_back(twig);
    stops.insert(stops.end(), at.begin() + 7, at.end());
  }
  rules.resize(next_rule);
}

void Twigs::renumber(const MaskNumber* numbers) {
  for (std::vector<Twig>* twigs : {&forks_, &ends_}) {
    for (Twig& twig : *twigs) {
      for (MaskNumber& test : twig.tests) test = numbers[test];
    }
  }
}

void Twigs::pass_forks(const RowMask* masks, RowMask* reaches) const {
  reaches[0] = masks[kAllRows];
  RowMask* exits = reaches + 1;
  for (const Twig& twig : forks_) {
    RowMask rows[15];  // those that reach each test and then each exit
    rows[0] = reaches[twig.reach];
    HB_UNROLL for (size_t i = 0; i < 7; ++i) {
      rows[2 * i + 2] = rows[i] & masks[twig.tests[i]];
      rows[2 * i + 1] = rows[i] ^ rows[2 * i + 2];
    }
    HB_UNROLL for (size_t exit = 0; exit < 8; ++exit)* exits++ = rows[7 + exit];
  }
}

// Gives a mask for each binary digit of the positions, the lowest first. They must be empty at the start.
//
// A row stops at the last end that it reaches. So, going backwards, `passed` has the rows whose end is this one or a
// later one. Between one number and the next, just one digit of their Gray codes changes, and flipping that digit for
// those rows leaves each row with the Gray code of its own end.
void Twigs::find_digits(const RowMask* masks, const RowMask* reaches, RowMask* digits) const {
  RowMask passed{}, exits[3] = {};
  const Twig* ends = ends_.data();
  const size_t count = ends_.size();
  for (size_t end = count; end-- > 0;) {
    const Twig& twig = ends[end];
    const auto test = [&](size_t i) -> const RowMask& { return masks[twig.tests[i]]; };
    const RowMask first = test(0);
    const RowMask second = (~first & test(1)) | (first & test(2));
    const RowMask if_left = (~second & test(3)) | (second & test(4));
    const RowMask if_right = (~second & test(5)) | (second & test(6));
    const RowMask stopping = reaches[twig.reach] & ~passed;
    exits[0] |= stopping & ((~first & if_left) | (first & if_right));
    exits[1] |= stopping & second;
    exits[2] |= stopping & first;
    passed |= stopping;
    if (end > 0) digits[3 + __builtin_ctzll(end)] ^= passed;
  }
  HB_UNROLL for (size_t d = 0; d < 3; ++d) digits[d] = exits[d];
  RowMask higher{};  // a binary digit is the exclusive or of the Gray code's digits from its own place up
  for (size_t d = count > 32 ? 15 : 7; d >= 3; --d) digits[d] = higher ^= digits[d];
}

void Twigs::find_positions(const RowMask* masks, RowMask* reaches, Position* positions, Simd simd) const {
  vectorised_widely(simd, [&] {
    pass_forks(masks, reaches);
    const bool has_two_bytes = 8 * ends_.size() > 256;
    RowMask digits[16];
    HB_UNROLL for (size_t d = 3; d < 8; ++d) digits[d] = masks[kNoRows];
    if (has_two_bytes) {
      HB_UNROLL for (size_t d = 8; d < 16; ++d) digits[d] = masks[kNoRows];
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
