#include "core/data/layout.h"

#include "core/base/error.h"

namespace histboost {
namespace {

Storage storage_of(const FeatureCuts& cuts) {
  if (cuts.usual()) return Storage::sparse;
  return cuts.bins() <= kMostByteBins ? Storage::bytes : Storage::words;
}

}  // namespace

Layout::Layout(const Cuts& cuts) : positions_(cuts.size()) {
  columns_.reserve(cuts.size());
  for (const Storage storage : {Storage::bytes, Storage::words, Storage::sparse}) {
    for (size_t f = 0; f < cuts.size(); ++f) {
      if (storage_of(cuts[f]) != storage) continue;
      positions_[f] = static_cast<uint32_t>(columns_.size());
      columns_.push_back({static_cast<int32_t>(f), static_cast<uint32_t>(columns_.size() - starts_.back()),
                          static_cast<uint32_t>(slots_), static_cast<Bin>(cuts[f].bins()), cuts[f].default_bin(),
                          storage, cuts[f].categorical()});
      slots_ += cuts[f].bins() + 1;
    }
    starts_.push_back(columns_.size());
  }
  if (slots_ > INT32_MAX) fail("The columns have ", slots_, " bins in all, which is too many. Lower `max_bin`.");
}

Span<const Column> Layout::columns(Storage storage) const {
  const auto i = static_cast<size_t>(storage);
  return columns().subspan(starts_[i], starts_[i + 1] - starts_[i]);
}

size_t Layout::page_rows() const {
  constexpr size_t kPageBytes = size_t{32} << 20;
  const size_t row_bytes = columns(Storage::bytes).size() + 2 * columns(Storage::words).size();
  size_t rows = kMostPageRows;
  while (rows > 4096 && rows * row_bytes > kPageBytes) rows /= 2;
  return rows;
}

}  // namespace histboost
