#pragma once

#include "core/exact/exact.h"

namespace histboost::exact {

// What a scan reads of each row: its rounded gradient, and its node's index among the expansion's searches. Rows come
// in no order, so a scan's speed depends on their staying in the cache, and each is packed into one word. Only a
// gradient that is too large for that is kept apart.
class ScannedRows {
 public:
  static constexpr uint32_t kNoSearch = (1 << 24) - 1;

  explicit ScannedRows(size_t rows) : words_(rows) {}

  size_t size() const { return words_.size(); }

  void clear_gradients() { large_.clear(); }

  void set_gradient(size_t row, FixedPair units) {
    const bool fits = units.g >= -kLimit && units.g < kLimit && units.h >= -kLimit && units.h < kLimit;
    words_[row] =
        fits ? static_cast<uint64_t>(units.g + kLimit) << 44 | static_cast<uint64_t>(units.h + kLimit) << 24 : kZeros;
    if (fits) return;
    large_.resize(words_.size());
    large_[row] = to_sums(units);
  }

  void set_search(size_t row, uint32_t search) { words_[row] = (words_[row] & ~uint64_t{kNoSearch}) | search; }

  // Calls visit(search, bin, sums) for the entries whose rows are being searched.
  template <class Visit>
  void for_each(const SortedColumn::Entry* first, const SortedColumn::Entry* end, const Visit& visit) const {
    constexpr ptrdiff_t kLookAhead = 32;
    const uint64_t* words = words_.data();
    const GradientSum* large = large_.empty() ? nullptr : large_.data();
    for (const SortedColumn::Entry* entry = first; entry != end; ++entry) {
      if (end - entry > kLookAhead) __builtin_prefetch(&words[entry[kLookAhead].row]);
      const uint64_t word = words[entry->row];
      const uint32_t search = word & kNoSearch;
      if (search == kNoSearch) continue;
      const auto unpack = [word](int shift) {
        return static_cast<double>(static_cast<int64_t>(word >> shift & (2 * kLimit - 1)) - kLimit);
      };
      const GradientSum sums{unpack(44), unpack(24)};
      visit(search, entry->bin, large != nullptr ? sums + large[entry->row] : sums);
    }
  }

 private:
  // From its top, a word has 20 bits of g and 20 of h, each plus this, and then the search.
  static constexpr int64_t kLimit = 1 << 19;
  static constexpr uint64_t kZeros = uint64_t{kLimit} << 44 | uint64_t{kLimit} << 24;

  std::vector<uint64_t> words_;
  std::vector<GradientSum> large_;  // by row, or empty if all fit
};

}  // namespace histboost::exact
