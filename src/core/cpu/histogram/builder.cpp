#include "core/cpu/histogram/builder.h"

namespace histboost::cpu {
namespace {

void fetch_far(const void* address) { __builtin_prefetch(address, 0, 1); }

// One 128-bit addition.
void add_to(FixedPair& sums, FixedPair units) {
  using Pair = int64_t __attribute__((vector_size(16), may_alias));
  *reinterpret_cast<Pair*>(&sums) += Pair{units.g, units.h};
}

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
    for_each_lane(simd_, group.slots.count, [bins, to = &wide_[group.slots.first], plane](size_t bin) {
      to[bin].g += FixedPoint::worth(gradient_digits(bins[bin]), plane);
      to[bin].h += FixedPoint::worth(hessian_digits(bins[bin]), plane);
      bins[bin] = 0;
    });
  });
}

// Whether the ith active bundle's counters can take another run. Looking is far quicker than flushing, and the answer
// is mostly yes: rows spread over many bins, and gradients cancel. A shared byte's counters are yet to be added
// together, so they never can.
bool HistogramBuilder::has_room(size_t i) const {
  const Bundle& bundle = active_->tile->bundles[active_->bundles[i]];
  if (bundle.groups > 1) return false;
  constexpr uint64_t kLimit = kSpareRows << kDigitBits;
  // Once a gradient is raised by the limit, these bits of a counter are clear. A hessian has no sign, and so more room.
  constexpr uint64_t kClear = ~(2 * kLimit - 1) << 32 | uint64_t{1} << 31;
  return vectorised(simd_, [bins = packed_[i].data(), count = active_->tile->groups[bundle.first_group].slots.count] {
    uint64_t bits = 0;
#pragma omp simd reduction(| : bits)
    for (size_t bin = 0; bin < count; ++bin) bits |= static_cast<uint64_t>(bins[bin]) + (kLimit << 32);
    return (bits & kClear) == 0;
  });
}

void HistogramBuilder::finish(HistogramView out) {
  add_pending();
  const Storage storage = active_->tile->storage;
  if (storage == Storage::sparse) return finish_sparse(out);
  if (storage == Storage::words || gradients_.count > 1) return finish_dense(out);
  for (size_t i = 0; i < active_->bundles.size(); ++i) {
    if (rows_ > kPackedRows) {
      flush_bundle(i, 0);
      continue;
    }
    empty_bundle(i, [&](const ColumnGroup& group, PackedPair* bins) {
      const HistogramView own = out.from(group.slots.first);
      take_running_sums(bins, group.slots.count, own.words());
      if (!out.is_packed) copy_slots(simd_, own.packed_if(true), group.slots.count, own);
    });
  }
  if (rows_ > kPackedRows) finish_dense(out);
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
  if (storage == Storage::words) add_words();
  if (storage == Storage::sparse) add_sparse();
  pending_count_ = 0;
}

void HistogramBuilder::add_words() {
  const Span<const uint8_t> bundles = active_->bundles;
  std::array<FixedPair*, Tile::kRowBytes> counters{};
  for (size_t i = 0; i < bundles.size(); ++i) counters[i] = &wide_[active_->groups[i]->slots.first];
  const DenseRows some = pending(gradients_.words[0]);
  some.prefetch_first();
  for (size_t at = 0; at < some.rows.size(); ++at) {
    some.prefetch_after(at);
    const FixedPair units = gradients_.units(some.rows[at]);
    const auto* bins = reinterpret_cast<const Bin*>(some.cells + some.rows[at] * some.row_bytes);
    for (size_t i = 0; i < bundles.size(); ++i) add_to(counters[i][bins[bundles[i]]], units);
  }
}

void HistogramBuilder::add_sparse() {
  const uint64_t* starts = tiles_.sparse().starts();
  const uint32_t* slots = tiles_.sparse().slots();
  FixedPair* counters = wide_.data();
  for (size_t i = 0; i < pending_count_; ++i) {
    fetch_far(starts + pending_[i + kFarRows]);
    fetch_far(gradients_.words[0] + pending_[i + kFarRows]);
    const uint32_t* later = slots + starts[pending_[i + kFarRows / 4]];
    HB_UNROLL for (size_t line = 0; line < 3; ++line) fetch_far(later + 16 * line);
    const size_t row = pending_[i];
    const FixedPair units = gradients_.units(row);
    total_ = total_ + units;
#pragma GCC unroll 4
    for (size_t k = starts[row], end = starts[row + 1]; k < end; ++k) add_to(counters[slots[k]], units);
  }
}

void HistogramBuilder::finish_dense(HistogramView out) {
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
void HistogramBuilder::finish_sparse(HistogramView out) {
  for (const ColumnGroup* group : active_->groups) {
    const size_t columns = group->columns.size();
    const size_t count = group->slots.count;
    const size_t below = std::min(count, (size_t{group->columns[0].default_bin} - group->first_bin) * columns);
    FixedPair* bins = wide_.data() + group->slots.first;
    for (size_t slot = columns; slot < below; ++slot) add_to(bins[slot], bins[slot - columns]);
    for (size_t slot = count; slot-- > below;) {
      bins[slot] = (slot + columns < count ? bins[slot + columns] : total_) - bins[slot];
    }
  }
  wide_[0] = total_;
  take_sums(simd_, wide_.data(), active_->tile->slots, out);
}

}  // namespace histboost::cpu
