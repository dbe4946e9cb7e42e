#include "core/cpu/histogram/builder.h"

namespace histboost::cpu {
namespace {

uint32_t load_little_endian(const uint8_t* bytes) {
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | static_cast<uint32_t>(bytes[3]) << 24;
}

// Some rows of a dense tile, with room to look past their end.
struct DenseRows {
  Span<const uint32_t> rows;
  const uint8_t* cells;
  size_t row_bytes;
  const PackedPair* gradients;
};

// L1 can wait for only a few cache lines at once, and L2 for many more. So a scattered row is prefetched to L2 long
// before it is needed, and to L1 just before.
constexpr size_t kNearRows = 6;

void fetch_far(const void* address) { __builtin_prefetch(address, 0, 1); }
void fetch_near(const void* address) { __builtin_prefetch(address, 0, 3); }

// Calls add(cells, row) for each row, having prefetched its cells and gradient.
template <class Add>
void for_each_row(DenseRows some, const Add& add) {
  const auto [rows, cells, row_bytes, gradients] = some;
  for (size_t i = 0; i < std::min(kFarRows, rows.size()); ++i) {
    fetch_far(cells + rows[i] * row_bytes);
    fetch_far(gradients + rows[i]);
  }
  for (const uint32_t& row : rows) {
    fetch_far(cells + (&row)[kFarRows] * row_bytes);
    fetch_far(gradients + (&row)[kFarRows]);
    fetch_near(cells + (&row)[kNearRows] * row_bytes);
    fetch_near(gradients + (&row)[kNearRows]);
    add(cells + row * row_bytes, row);
  }
}

// The hottest loop of training. Loads bound it, so bins are fetched four at a time and taken apart in registers.
template <size_t kBundles>
void add_whole_rows(DenseRows some, HistogramBuilder::PackedBins* counters) {
  some.row_bytes = Tile::bytes_for(kBundles);  // as a constant
  for_each_row(some, [counters, gradients = some.gradients](const uint8_t* cells, size_t row) {
    const PackedPair gradient = gradients[row];
    HB_UNROLL for (size_t first = 0; first < kBundles; first += 4) {
      const uint32_t quad = load_little_endian(cells + first);
      HB_UNROLL for (size_t i = 0; i < 4; ++i) {
        if (first + i < kBundles) counters[first + i][(quad >> 8 * i) & 255] += gradient;
      }
    }
  });
}

template <size_t... kIndices>
constexpr auto whole_row_kernels(std::index_sequence<kIndices...> /*indices*/) {
  return std::array{add_whole_rows<kIndices + 1>...};
}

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
  wide_in_use_ = false;
  total_ = {};
}

void HistogramBuilder::add(size_t first_row, Span<const PageRow> rows) {
  for (size_t done = 0, count = 0; done < rows.size(); done += count) {
    if (pending_count_ == kPackedRows) flush();
    count = std::min(rows.size() - done, kPackedRows - pending_count_);
    for_each_lane(simd_, count,
                  [in = &rows[done], out = &pending_[pending_count_], first = uint32_t(first_row)](size_t i) {
                    out[i] = first + in[i];
                  });
    pending_count_ += count;
  }
}

// Calls take(group, bins) with each active column's packed counters, which it must clear.
template <class Take>
void HistogramBuilder::flush_packed(const Take& take) {
  const Tile& tile = *active_->tile;
  for (size_t i = 0; i < active_->bundles.size(); ++i) {
    const Bundle& bundle = tile.bundles[active_->bundles[i]];
    if (bundle.groups == 1) {
      take(tile.groups[bundle.first_group], packed_[i].data());
      continue;
    }
    size_t values = bundle.values;
    for (const ColumnGroup& group : tile.groups_of(bundle)) {
      take_digit(packed_[i].data(), values, group.bins_in_use(), &column_[group.first_bin]);
      take(group, column_.data());
      values /= group.bins_in_use();
    }
    packed_[i][0] = 0;
  }
}

void HistogramBuilder::finish(HistogramView out) {
  if (active_->tile->storage != Storage::bytes || gradients_.count > 1 || wide_in_use_) {
    flush();
    return active_->tile->storage == Storage::sparse ? finish_sparse(out) : finish_dense(out);
  }
  add_bytes(gradients_.words[0]);
  pending_count_ = 0;
  flush_packed([&](const ColumnGroup& group, PackedPair* bins) {
    const HistogramView own = out.from(group.slots.first);
    take_running_sums(simd_, bins, group.slots.count, own.words());
    copy_slots(simd_, own.packed_if(true), group.slots.count, own);
  });
}

// Adds the pending rows to the wide counters.
void HistogramBuilder::flush() {
  const Storage storage = active_->tile->storage;
  for (int plane = 0; storage == Storage::bytes && plane < gradients_.count; ++plane) {
    add_bytes(gradients_.words[plane]);
    flush_packed([&](const ColumnGroup& group, PackedPair* bins) {
      for_each_lane(simd_, group.slots.count, [bins, to = &wide_[group.slots.first], plane](size_t bin) {
        to[bin].g += FixedPoint::worth(gradient_digits(bins[bin]), plane);
        to[bin].h += FixedPoint::worth(hessian_digits(bins[bin]), plane);
        bins[bin] = 0;
      });
    });
  }
  if (storage == Storage::words) add_words();
  if (storage == Storage::sparse) add_sparse();
  pending_count_ = 0;
  wide_in_use_ = true;
}

// The ith active bundle adds to the ith row of counters.
void HistogramBuilder::add_bytes(const PackedPair* gradients) {
  const Tile& tile = *active_->tile;
  const DenseRows rows{{pending_.data(), pending_count_}, tiles_.cells(tile), tile.row_bytes(), gradients};
  const Span<const uint8_t> bundles = active_->bundles;
  PackedBins* counters = packed_.data();
  if (bundles.size() < tile.bundles.size()) {
    for_each_row(rows, [=](const uint8_t* cells, size_t row) {
      const PackedPair gradient = gradients[row];
#pragma GCC unroll 4
      for (size_t i = 0; i < bundles.size(); ++i) counters[i][cells[bundles[i]]] += gradient;
    });
    return;
  }
  static constexpr auto kKernels = whole_row_kernels(std::make_index_sequence<Tile::kRowBytes>());
  kKernels[bundles.size() - 1](rows, counters);
}

void HistogramBuilder::add_words() {
  const Tile& tile = *active_->tile;
  const Span<const uint8_t> bundles = active_->bundles;
  std::array<FixedPair*, Tile::kRowBytes> counters{};
  for (size_t i = 0; i < bundles.size(); ++i) counters[i] = &wide_[active_->groups[i]->slots.first];
  const DenseRows rows{{pending_.data(), pending_count_}, tiles_.cells(tile), tile.row_bytes(), gradients_.words[0]};
  for_each_row(rows, [&](const uint8_t* cells, size_t row) {
    const FixedPair units = gradients_.units(row);
    const auto* bins = reinterpret_cast<const Bin*>(cells);
    for (size_t i = 0; i < bundles.size(); ++i) add_to(counters[i][bins[bundles[i]]], units);
  });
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
