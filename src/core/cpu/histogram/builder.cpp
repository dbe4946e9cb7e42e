#include "core/cpu/histogram/builder.h"

namespace histboost::cpu {
namespace {

void fetch_far(const void* address) { __builtin_prefetch(address, 0, 1); }

// One 128-bit addition.
void add_to(FixedPair& sums, FixedPair units) {
  using Pair = int64_t __attribute__((vector_size(16), may_alias));
  *reinterpret_cast<Pair*>(&sums) += Pair{units.g, units.h};
}

void add_to(PackedPair& sums, PackedPair word) { sums += word; }

// The value if `is_kept`, and otherwise zero, without a branch.
PackedPair kept_if(bool is_kept, PackedPair word) { return word & -int64_t{is_kept}; }
FixedPair kept_if(bool is_kept, FixedPair units) { return {kept_if(is_kept, units.g), kept_if(is_kept, units.h)}; }

FixedPair widened(PackedPair word) { return FixedPoint::unpack(word, 0); }
FixedPair widened(FixedPair units) { return units; }

// Moves the sums for each value of a bundle's highest digit to `bins`, and leaves those of its other digits.
void take_digit(PackedPair* counters, size_t values, size_t base, PackedPair* bins) {
  const size_t others = values / base;
  bins[0] = std::accumulate(counters, counters + others, PackedPair{0});
  for (size_t digit = 1; digit < base; ++digit) {
    PackedPair* own = counters + digit * others;
    PackedPair sum = 0;
    for (size_t i = 0; i < others; ++i) {
      sum += own[i];
      counters[i] += std::exchange(own[i], 0);
    }
    bins[digit] = sum;
  }
}

}  // namespace

HistogramBuilder::HistogramBuilder(const Tiles& tiles, size_t max_slots, Simd simd)
    : tiles_(tiles), simd_(simd), wide_(max_slots) {}

void HistogramBuilder::start(const ActiveTile& tile, Planes gradients) {
  active_ = &tile;
  gradients_ = gradients;
  rows_ = 0;
  total_ = {};
  // Looking at a counter between runs costs about half of what packing saves on one addition.
  const Tile& whole = *tile.tile;
  packs_slots_ = whole.storage != Storage::bytes && gradients.count == 1 &&
                 whole.watched_slots <= 2 * kRunRows * tiles_.work_per_row(whole);
  if (packs_slots_ && packed_slots_.size() < whole.slots) packed_slots_.resize(whole.slots);
}

void HistogramBuilder::add(size_t first_row, Span<const PageRow> rows) {
  for (size_t done = 0, count = 0; done < rows.size(); done += count) {
    if (pending_count_ == kRunRows) add_pending();
    count = std::min(rows.size() - done, kRunRows - pending_count_);
    for_each_lane(simd_, count,
                  [in = &rows[done], out = &pending_[pending_count_], first = uint32_t(first_row)](size_t i) {
                    out[i] = first + in[i];
                  });
    pending_count_ += count;
  }
}

// Calls take(group, bins) with the packed counters of each column in the ith active bundle. It must clear them.
template <class Take>
void HistogramBuilder::empty_bundle(size_t i, const Take& take) {
  const Tile& tile = *active_->tile;
  const Bundle& bundle = tile.bundles[active_->bundles[i]];
  if (bundle.groups == 1) return take(tile.groups[bundle.first_group], packed_[i].data());
  size_t values = bundle.values;
  for (const ColumnGroup& group : tile.groups_of(bundle)) {
    take_digit(packed_[i].data(), values, group.bins_in_use(), &column_[group.first_bin]);
    take(group, column_.data());
    values /= group.bins_in_use();
  }
  packed_[i][0] = 0;
}

void HistogramBuilder::flush_bundle(size_t i, int plane) {
  empty_bundle(i, [&](const ColumnGroup& group, PackedPair* bins) {
    flush(simd_, bins, group.slots.count, plane, &wide_[group.slots.first]);
  });
}

void HistogramBuilder::flush_slots(bool only_if_full) {
  constexpr size_t kBlock = 256;
  for (const SlotRange& range : active_->ranges) {
    const size_t end = std::min(range.first + range.count, active_->tile->watched_slots);
    for (size_t first = range.first; first < end; first += kBlock) {
      const size_t count = std::min(kBlock, end - first);
      if (only_if_full && have_room(simd_, &packed_slots_[first], count)) continue;
      flush(simd_, &packed_slots_[first], count, 0, &wide_[first]);
    }
  }
}

// Whether the ith active bundle's counters can take another run. A shared byte's are yet to be added together, so they
// never can.
bool HistogramBuilder::has_room(size_t i) const {
  const Bundle& bundle = active_->tile->bundles[active_->bundles[i]];
  const size_t count = active_->tile->groups[bundle.first_group].slots.count;
  return bundle.groups == 1 && have_room(simd_, packed_[i].data(), count);
}

void HistogramBuilder::finish(const HistogramView& out) {
  add_pending();
  const Storage storage = active_->tile->storage;
  const bool has_packed = packs_slots_ || (storage == Storage::bytes && gradients_.count == 1);
  const bool is_wide = !has_packed || rows_ > kPackedRows;
  if (is_wide && packs_slots_) flush_slots(false);
  if (storage == Storage::sparse) {
    out.set(0, to_sums(total_));
    for (const ColumnGroup* group : active_->groups) {
      const bool is_packed = packs_slots_ && !(is_wide && group->can_overflow);
      is_packed ? finish_sparse(*group, packed_slots_.data(), out) : finish_sparse(*group, wide_.data(), out);
    }
    return;
  }
  if (is_wide) {
    for (size_t i = 0; has_packed && !packs_slots_ && i < active_->bundles.size(); ++i) flush_bundle(i, 0);
    return finish_dense(out);
  }
  const auto finish_group = [&](const ColumnGroup& group, PackedPair* bins) { finish_packed(group, bins, out); };
  for (size_t i = 0; i < active_->bundles.size(); ++i) {
    storage == Storage::bytes ? empty_bundle(i, finish_group)
                              : finish_group(*active_->groups[i], &packed_slots_[active_->groups[i]->slots.first]);
  }
}

void HistogramBuilder::finish_packed(const ColumnGroup& group, PackedPair* bins, const HistogramView& out) const {
  const HistogramView own = out.from(group.slots.first);
  take_running_sums(simd_, bins, group.slots.count, own.words());
  if (!out.is_packed) copy_slots(simd_, own.packed_if(true), group.slots.count, own);
}

DenseRows HistogramBuilder::pending(const PackedPair* gradients) const {
  return {{pending_.data(), pending_count_}, tiles_.cells(*active_->tile), active_->tile->row_bytes(), gradients};
}

// The ith active bundle adds to the ith row of packed counters.
void HistogramBuilder::add_pending() {
  const Storage storage = active_->tile->storage;
  const size_t bundles = active_->bundles.size();
  rows_ += pending_count_;
  for (int plane = 0; storage == Storage::bytes && plane < gradients_.count; ++plane) {
    for (size_t i = 0; gradients_.count == 1 && rows_ > kPackedRows && i < bundles; ++i) {
      if (!has_room(i)) flush_bundle(i, 0);
    }
    add_byte_rows(simd_, pending(gradients_.words[plane]), *active_, packed_.data(), half_rows_.data());
    for (size_t i = 0; gradients_.count > 1 && i < bundles; ++i) flush_bundle(i, plane);
  }
  if (packs_slots_) {
    if (rows_ > kPackedRows) flush_slots(true);
    add_to_slots(packed_slots_.data(), [words = gradients_.words[0]](size_t row) { return words[row]; });
  } else if (storage != Storage::bytes) {
    add_to_slots(wide_.data(), [planes = gradients_](size_t row) { return planes.units(row); });
  }
  pending_count_ = 0;
}

template <class Counter, class ValueOf>
void HistogramBuilder::add_to_slots(Counter* counters, const ValueOf& value_of) {
  if (active_->tile->storage == Storage::words) return add_words(counters, value_of);
  tiles_.sparse().with_slots([&](const auto& slots) { add_sparse(slots.data(), counters, value_of); });
}

template <class Counter, class ValueOf>
void HistogramBuilder::add_words(Counter* counters, const ValueOf& value_of) {
  const Span<const uint8_t> bundles = active_->bundles;
  std::array<Counter*, Tile::kRowBytes> columns{};
  for (size_t i = 0; i < bundles.size(); ++i) columns[i] = counters + active_->groups[i]->slots.first;
  const DenseRows some = pending(gradients_.words[0]);
  some.prefetch_first();
  for (size_t at = 0; at < some.rows.size(); ++at) {
    some.prefetch_after(at);
    const Counter value = value_of(some.rows[at]);
    const auto* bins = reinterpret_cast<const Bin*>(some.cells + some.rows[at] * some.row_bytes);
    for (size_t i = 0; i < bundles.size(); ++i) add_to(columns[i][bins[bundles[i]]], value);
  }
}

// Rows differ in length, so the end of each costs a mispredicted branch, and a loop for the remainder would cost
// another. The last batch therefore runs on into the next row's entries, and adds zero to those.
template <class Slot, class Counter, class ValueOf>
void HistogramBuilder::add_sparse(const Slot* slots, Counter* counters, const ValueOf& value_of) {
  constexpr size_t kBatch = 4;
  const uint64_t* starts = tiles_.sparse().starts();
  const size_t entries = tiles_.sparse().entries();
  const auto add_batch = [=](size_t first, const auto& value_at) {
    std::array<uint32_t, kBatch> own;
    HB_UNROLL for (size_t k = 0; k < kBatch; ++k) own[k] = slots[first + k];
    HB_UNROLL for (size_t k = 0; k < kBatch; ++k) add_to(counters[own[k]], value_at(first + k));
  };
  Counter total{};
  for (size_t i = 0, count = pending_count_; i < count; ++i) {
    fetch_far(starts + pending_[i + kFarRows]);
    fetch_far(gradients_.words[0] + pending_[i + kFarRows]);
    const Slot* later = slots + starts[pending_[i + kFarRows / 4]];
    HB_UNROLL for (size_t line = 0; line <= sizeof(Slot) / 2; ++line) fetch_far(later + 64 / sizeof(Slot) * line);
    const size_t row = pending_[i];
    const Counter value = value_of(row);
    total = total + value;
    size_t next = starts[row];
    const size_t end = starts[row + 1];
    for (; next + kBatch < end; next += kBatch) add_batch(next, [=](size_t) { return value; });
    if (next + kBatch <= entries) {
      add_batch(next, [=](size_t entry) { return kept_if(entry < end, value); });
    } else {
      for (; next < end; ++next) add_to(counters[slots[next]], value);
    }
  }
  total_ = total_ + widened(total);
}

void HistogramBuilder::finish_dense(const HistogramView& out) {
  for (const ColumnGroup* group : active_->groups) {
    FixedPair* bins = &wide_[group->slots.first];
    const HistogramView own = out.from(group->slots.first);
    FixedPair sum;
    for (size_t bin = 0, count = group->slots.count; bin < count; ++bin) {
      add_to(sum, std::exchange(bins[bin], {}));
      own.set(bin, to_sums(sum));
    }
  }
}

// Default bins are never counted. So running sums below one count up from zero, and the rest down from the total.
template <class Counter>
void HistogramBuilder::finish_sparse(const ColumnGroup& group, Counter* counters, const HistogramView& out) const {
  const size_t columns = group.columns.size();
  const size_t first = group.slots.first;
  const size_t end = first + group.slots.count;
  const size_t middle = std::min(end, first + (size_t{group.columns[0].default_bin} - group.first_bin) * columns);
  vectorised(simd_, [=, g = out.g, h = out.h, total = to_sums(total_)] {
    // Makes a row of slots: its counters times `sign`, added to the sums that each lane starts from.
    const auto make_row = [=](size_t row, double sign, const auto& start_g, const auto& start_h) {
      run_lanes(columns, [=](size_t i) {
        g[row + i] = start_g(i) + sign * gradient_of(counters[row + i]);
        h[row + i] = start_h(i) + sign * hessian_of(counters[row + i]);
      });
    };
    const auto all = [](double sum) { return [=](size_t) { return sum; }; };
    const auto each = [](const double* sums) { return [=](size_t i) { return sums[i]; }; };
    if (first < middle) make_row(first, 1, all(0), all(0));
    for (size_t row = first + columns; row < middle; row += columns) {
      make_row(row, 1, each(g + row - columns), each(h + row - columns));
    }
    if (middle == end) return;
    make_row(end - columns, -1, all(total.g), all(total.h));
    for (size_t row = end - columns; row > middle; row -= columns) {
      make_row(row - columns, -1, each(g + row), each(h + row));
    }
  });
  std::fill(counters + first, counters + end, Counter{});
}

}  // namespace histboost::cpu
