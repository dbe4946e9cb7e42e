#include "core/cpu/accumulator.h"

#include <algorithm>

namespace histboost::cpu {
namespace {

uint32_t load_little_endian(const uint8_t* bytes) {
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | static_cast<uint32_t>(bytes[3]) << 24;
}

// Calls add(cells, row) for each row, having asked for its cells and gradient well in advance.
template <size_t kLookAhead, class Add>
void for_each_row(Span<const uint32_t> rows, const Tile& tile, const Packed* gradients, const Add& add) {
  const uint8_t* cells = tile.cells;
  const size_t row_bytes = tile.row_bytes;
  for (const uint32_t& row : rows) {
    const size_t later = (&row)[kLookAhead];
    __builtin_prefetch(cells + later * row_bytes);
    __builtin_prefetch(gradients + later);
    add(cells + row * row_bytes, row);
  }
}

// The hottest loop of training. Loads bound it, so bins are fetched four at a time and taken apart in registers.
template <size_t kLookAhead, size_t kQuads>
void add_whole_rows(Span<const uint32_t> rows, const Tile& tile, const Packed* gradients,
                    Accumulator::PackedBins* counters) {
  for_each_row<kLookAhead>(rows, tile, gradients, [=](const uint8_t* cells, size_t row) {
    const Packed gradient = gradients[row];
#pragma GCC unroll 8
    for (size_t lane = 0; lane < 4 * kQuads; lane += 4) {
      const uint32_t quad = load_little_endian(cells + lane);
      counters[lane][quad & 255] += gradient;
      counters[lane + 1][(quad >> 8) & 255] += gradient;
      counters[lane + 2][(quad >> 16) & 255] += gradient;
      counters[lane + 3][quad >> 24] += gradient;
    }
  });
}

// One 128-bit addition.
void add_to(Units& sums, Units units) {
  using Pair = int64_t __attribute__((vector_size(16), may_alias));
  *reinterpret_cast<Pair*>(&sums) += Pair{units.g, units.h};
}

}  // namespace

Accumulator::Accumulator(const Tiles& tiles, size_t most_slots, Simd simd)
    : tiles_(tiles), simd_(simd), wide_(most_slots) {}

void Accumulator::start(const ActiveTile& tile, Planes gradients) {
  active_ = &tile;
  gradients_ = gradients;
  wide_in_use_ = false;
  total_ = {};
}

void Accumulator::add(size_t first_row, Span<const PageRow> rows) {
  for (size_t done = 0, count = 0; done < rows.size(); done += count) {
    if (waiting_count_ == kPackedRows) drain();
    count = std::min(rows.size() - done, kPackedRows - waiting_count_);
    for_each_lane(simd_, count,
                  [in = &rows[done], out = &waiting_[waiting_count_], first = uint32_t(first_row)](size_t i) {
                    out[i] = first + in[i];
                  });
    waiting_count_ += count;
  }
}

void Accumulator::finish(HistogramView out) {
  if (active_->tile->storage == Storage::bytes && gradients_.count == 1 && !wide_in_use_) {
    add_bytes(gradients_.words[0]);
    waiting_count_ = 0;
    finish_packed(out);
  } else {
    drain();
    finish_wide(out);
  }
}

// Adds the waiting rows to the wide counters.
void Accumulator::drain() {
  const Storage storage = active_->tile->storage;
  for (int plane = 0; storage == Storage::bytes && plane < gradients_.count; ++plane) {
    add_bytes(gradients_.words[plane]);
    widen(plane);
  }
  if (storage == Storage::words) add_words();
  if (storage == Storage::sparse) add_sparse();
  waiting_count_ = 0;
  wide_in_use_ = true;
}

// The ith active lane adds to the ith row of counters.
void Accumulator::add_bytes(const Packed* gradients) {
  const Tile& tile = *active_->tile;
  const Span<const uint32_t> rows(waiting_.data(), waiting_count_);
  const Span<const uint8_t> lanes = active_->lanes;
  PackedBins* counters = packed_.data();
  if (lanes.size() < tile.columns.size()) {
    for_each_row<kLookAhead>(rows, tile, gradients, [=](const uint8_t* cells, size_t row) {
      const Packed gradient = gradients[row];
#pragma GCC unroll 4
      for (size_t i = 0; i < lanes.size(); ++i) counters[i][cells[lanes[i]]] += gradient;
    });
    return;
  }
  static constexpr std::array kKernels{add_whole_rows<kLookAhead, 1>, add_whole_rows<kLookAhead, 2>,
                                       add_whole_rows<kLookAhead, 3>, add_whole_rows<kLookAhead, 4>,
                                       add_whole_rows<kLookAhead, 5>, add_whole_rows<kLookAhead, 6>,
                                       add_whole_rows<kLookAhead, 7>, add_whole_rows<kLookAhead, 8>};
  kKernels[divide_up(lanes.size(), 4) - 1](rows, tile, gradients, counters);
  for (size_t padding = lanes.size(); padding % 4 != 0; ++padding) counters[padding][0] = 0;
}

void Accumulator::add_words() {
  const ActiveTile& active = *active_;
  std::array<Units*, Tiles::kRowBytes> counters{};
  for (size_t i = 0; i < active.groups.size(); ++i) counters[i] = &wide_[active.groups[i].first_slot];
  const Span<const uint8_t> lanes = active.lanes;
  for_each_row<kLookAhead>({waiting_.data(), waiting_count_}, *active.tile, gradients_.words[0],
                           [&](const uint8_t* cells, size_t row) {
                             const Units units = gradients_.units(row);
                             const auto* bins = reinterpret_cast<const Bin*>(cells);
                             for (size_t i = 0; i < lanes.size(); ++i) add_to(counters[i][bins[lanes[i]]], units);
                           });
}

void Accumulator::add_sparse() {
  const uint64_t* starts = tiles_.sparse().starts();
  const uint32_t* slots = tiles_.sparse().slots();
  const size_t first_slot = active_->tile->first_slot;
  Units* counters = wide_.data();
  for (size_t i = 0; i < waiting_count_; ++i) {
    __builtin_prefetch(starts + waiting_[i + kLookAhead]);
    __builtin_prefetch(gradients_.words[0] + waiting_[i + kLookAhead]);
    const uint32_t* later = slots + starts[waiting_[i + kLookAhead / 4]];
    __builtin_prefetch(later);
    __builtin_prefetch(later + 16);
    const size_t row = waiting_[i];
    const Units units = gradients_.units(row);
    total_ = total_ + units;
#pragma GCC unroll 4
    for (size_t k = starts[row], end = starts[row + 1]; k < end; ++k) add_to(counters[slots[k] - first_slot], units);
  }
}

void Accumulator::widen(int plane) {
  for (size_t i = 0; i < active_->groups.size(); ++i) {
    const ColumnGroup& group = active_->groups[i];
    for_each_lane(simd_, group.slots, [from = packed_[i].data(), to = &wide_[group.first_slot], plane](size_t bin) {
      to[bin].g += FixedPoint::worth(gradient_digits(from[bin]), plane);
      to[bin].h += FixedPoint::worth(hessian_digits(from[bin]), plane);
    });
    std::fill_n(packed_[i].data(), group.slots, 0);
  }
}

// Running sums of packed words cannot overflow either: none exceeds the sum over all the rows.
void Accumulator::finish_packed(HistogramView out) {
  for (size_t i = 0; i < active_->groups.size(); ++i) {
    const ColumnGroup& group = active_->groups[i];
    Packed* bins = packed_[i].data();
    Packed sum = 0;
#pragma GCC unroll 4
    for (size_t bin = 0, end = group.slots; bin < end; ++bin) bins[bin] = sum += bins[bin];
    for_each_lane(simd_, group.slots, [bins, to = out.from(group.first_slot)](size_t bin) {
      to.g[bin] = to_double(gradient_digits(bins[bin]));
      to.h[bin] = to_double(hessian_digits(bins[bin]));
    });
    std::fill_n(bins, group.slots, 0);
  }
}

void Accumulator::finish_wide(HistogramView out) {
  const Tile& tile = *active_->tile;
  for (const ColumnGroup& group : active_->groups) {
    for (const Column& column : group.columns) {
      Units* bins = &wide_[column.first_slot - tile.first_slot];
      const size_t slots = size_t{column.bins} + 1;
      if (tile.storage == Storage::sparse) {
        Units rest = total_;
        for (size_t bin = 0; bin < slots; ++bin) rest = rest - bins[bin];
        add_to(bins[column.default_bin], rest);
      }
      Units sum;
      for (size_t bin = 0; bin < slots; ++bin) bins[bin] = sum = sum + bins[bin];
    }
    Units* sums = &wide_[group.first_slot];
    for_each_lane(simd_, group.slots, [sums, to = out.from(group.first_slot)](size_t slot) {
      to.g[slot] = to_double(sums[slot].g);
      to.h[slot] = to_double(sums[slot].h);
    });
    std::fill_n(sums, group.slots, Units());
  }
}

}  // namespace histboost::cpu
