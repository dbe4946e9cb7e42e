#include "core/cpu/histogram/roots.h"

#include "core/cpu/gradients.h"
#include "core/cpu/histogram/counters.h"

namespace histboost::cpu {
namespace {

constexpr size_t kRootLanes = 4;
constexpr size_t kBundleCounters = 256 * kRootLanes;
constexpr size_t kPassBundles = 3;  // whose counters fit a first-level cache beside the rows that pass through it

size_t count_byte_bundles(const Tiles& tiles) {
  size_t count = 0;
  for (const Tile& tile : tiles.all()) count += tile.storage == Storage::bytes ? tile.bundles.size() : 0;
  return count;
}

// A task is some bundles for one vector of outputs. Each rounds the gradients again, so tasks are as few as will keep
// the threads evenly busy and their counters in the second-level cache.
size_t bundles_in_task(size_t bundles, size_t outputs, size_t threads) {
  const size_t vectors = divide_up(outputs, kRootLanes);
  const auto time = [&](size_t size) { return divide_up(vectors * divide_up(bundles, size), threads) * (size + 4); };
  size_t best = kPassBundles;
  for (size_t size = best; size <= 10 * kPassBundles; size += kPassBundles)
    best = time(size) < time(best) ? size : best;
  return best;
}

// Cells are read eight rows at a time, for the reason that add_rows() in byte_rows.cpp gives.
void add_lanes(const std::array<const uint8_t*, kPassBundles> cells, const PackedPair* words, size_t rows,
               PackedPair* counters) {
  using Lanes = PackedPair __attribute__((vector_size(kRootLanes * sizeof(PackedPair)), may_alias));
  const auto add = [=](size_t row, const auto& cell_of) {
    const Lanes own = reinterpret_cast<const Lanes*>(words)[row];
    HB_UNROLL for (size_t i = 0; i < kPassBundles; ++i) {
      reinterpret_cast<Lanes*>(counters + i * kBundleCounters)[cell_of(i)] += own;
    }
  };
  size_t row = 0;
  for (; row + 8 <= rows; row += 8) {
    std::array<uint64_t, kPassBundles> eights;
    HB_UNROLL for (size_t i = 0; i < kPassBundles; ++i) std::memcpy(&eights[i], cells[i] + row, 8);
    HB_UNROLL for (size_t k = 0; k < 8; ++k) {
      const size_t shift = 8 * (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 7 - k : k);
      add(row + k, [&](size_t i) { return (eights[i] >> shift) & 255; });
    }
  }
  for (; row < rows; ++row) add(row, [&](size_t i) { return cells[i][row]; });
}

}  // namespace

bool RootHistograms::repay(const Context& context, const Tiles& tiles, size_t outputs, double share) {
  constexpr size_t kLeastRows = 8192;
  constexpr size_t kMostBytes = size_t{32} << 20;
  const size_t bundles = count_byte_bundles(tiles);
  const size_t threads = context.threads();
  if (tiles.matrix().file || tiles.matrix().rows() < kLeastRows || bundles == 0) return false;
  if (outputs * tiles.slots() * sizeof(GradientSum) > kMostBytes) return false;
  // In additions of one lane, a vector's takes about one and a half, and rounding a row as long as four of those.
  const size_t size = bundles_in_task(bundles, outputs, threads);
  const size_t waves = divide_up(divide_up(outputs, kRootLanes) * divide_up(bundles, size), threads);
  return 1.5 * static_cast<double>(waves * (size + 4) * threads) < share * static_cast<double>(outputs * bundles);
}

RootHistograms::RootHistograms(Context& context, const Tiles& tiles, size_t outputs)
    : context_(context),
      tiles_(tiles),
      task_bundles_(bundles_in_task(count_byte_bundles(tiles), outputs, context.threads())),
      workers_(context,
               [counters = task_bundles_ * kBundleCounters] {
                 Worker worker{Buffer<PackedPair>(kRunRows * kRootLanes), Buffer<uint8_t>(kPassBundles * kRunRows),
                               Buffer<PackedPair>(counters), std::vector<FixedPair>(counters)};
                 std::fill(worker.packed.begin(), worker.packed.end(), 0);
                 return worker;
               }),
      formats_(outputs) {
  for (const Tile& tile : tiles.all()) {
    for (size_t i = 0; tile.storage == Storage::bytes && i < tile.bundles.size(); ++i) {
      bundles_.push_back({&tile, &tile.bundles[i]});
    }
  }
  while (histograms_.size() < outputs) histograms_.emplace_back(tiles.slots(), 1);
}

void RootHistograms::build(Span<const Gradient> gradients) {
  const size_t rows = tiles_.matrix().rows();
  const size_t outputs = formats_.size();
  context_.parallel_for(outputs, [&](size_t output, int) {
    const MaxGradient max_gradient = measure_gradients(context_.simd(), gradients.subspan(output * rows, rows));
    formats_[output].reset();
    if (!max_gradient.is_finite()) return;
    if (const FixedPoint format(max_gradient, 0); format.is_narrow()) formats_[output] = format.narrow();
  });

  const size_t parts = divide_up(bundles_.size(), task_bundles_);
  context_.parallel_for(divide_up(outputs, kRootLanes) * parts, [&](size_t task, int thread) {
    const size_t first_output = task / parts * kRootLanes;
    const size_t first_bundle = task % parts * task_bundles_;
    const Span<const TileBundle> own(&bundles_[first_bundle], std::min(task_bundles_, bundles_.size() - first_bundle));
    Worker& worker = workers_[thread];
    for (const Page& page : tiles_.matrix().pages) {
      context_.checkpoint();
      for (size_t first = 0; first < page.rows(); first += kRunRows) {
        const size_t count = std::min(kRunRows, page.rows() - first);
        round_run(&gradients[page.first_row() + first], first_output, count, worker.words.data());
        add_run(page, first, count, own, worker);
      }
    }
    flush(context_.simd(), worker.packed.data(), worker.packed.size(), 0, worker.wide.data());
    for (size_t i = 0; i < own.size(); ++i) {
      for (size_t lane = 0; lane < kRootLanes && first_output + lane < outputs; ++lane) {
        finish(own[i], &worker.wide[i * kBundleCounters + lane], histograms_[first_output + lane].view());
      }
    }
    std::fill(worker.wide.begin(), worker.wide.end(), FixedPair());
  });
}

// `gradients` are those of the run's first row and of output 0. A lane that has no output, or no format, gets sums that
// are never read.
void RootHistograms::round_run(const Gradient* gradients, size_t first_output, size_t rows, PackedPair* words) const {
  static constexpr std::array<Gradient, kRunRows> kZeros{};
  std::array<const Gradient*, kRootLanes> exact;
  std::array<FixedPoint::Narrow, kRootLanes> formats;
  for (size_t lane = 0, output = first_output; lane < kRootLanes; ++lane, ++output) {
    const bool is_read = output < formats_.size() && formats_[output];
    exact[lane] = is_read ? gradients + output * tiles_.matrix().rows() : kZeros.data();
    formats[lane] = is_read ? *formats_[output] : FixedPoint::Narrow{1, 1};
  }
  const auto round = [=](size_t lane, size_t row) {
    const FixedPoint::Narrow& format = formats[lane];
    words[row * kRootLanes + lane] =
        format.pack(format.round_g(exact[lane][row].g), format.round_h(exact[lane][row].h));
  };
  static_assert(kRootLanes == 4);
  for_each_wide_lane(context_.simd(), rows,
                     [=](size_t row) { round(0, row), round(1, row), round(2, row), round(3, row); });
}

// A last pass with too few bundles repeats one, into counters that are never read.
void RootHistograms::add_run(const Page& page, size_t first, size_t rows, Span<const TileBundle> bundles,
                             Worker& worker) const {
  for (size_t done = 0; done < bundles.size(); done += kPassBundles) {
    std::array<const uint8_t*, kPassBundles> cells;
    for (size_t i = 0; i < kPassBundles; ++i) {
      const auto [tile, bundle] = bundles[std::min(done + i, bundles.size() - 1)];
      cells[i] =
          bundle_cells(context_.simd(), page, tile->groups_of(*bundle), first, rows, &worker.cells[i * kRunRows]);
      const size_t at = (done + i) * kBundleCounters;
      if (have_room(context_.simd(), &worker.packed[at], kBundleCounters)) continue;
      flush(context_.simd(), &worker.packed[at], kBundleCounters, 0, &worker.wide[at]);
    }
    vectorised(context_.simd(),
               [&] { add_lanes(cells, worker.words.data(), rows, &worker.packed[done * kBundleCounters]); });
  }
}

// Writes the running sums of a bundle's columns, from one lane of its counters.
void RootHistograms::finish(const TileBundle& own, const FixedPair* counters, const HistogramView& out) const {
  size_t place = own.bundle->values;  // what one of a column's digits is worth
  for (const ColumnGroup& group : own.tile->groups_of(*own.bundle)) {
    const size_t base = group.bins_in_use();
    const size_t least = own.bundle->groups == 1 ? group.first_bin : 0;  // a lone column has its plain bins
    const HistogramView sums = out.from(own.tile->first_slot + group.slots.first);
    place /= base;
    FixedPair sum;
    for (size_t bin = 0; bin < group.slots.count; ++bin) {
      const size_t digit = bin - group.first_bin;
      for (size_t value = digit * place; digit < base && value < own.bundle->values; value += base * place) {
        for (size_t i = 0; i < place; ++i) sum = sum + counters[(least + value + i) * kRootLanes];
      }
      sums.set(bin, to_sums(sum));
    }
  }
}

}  // namespace histboost::cpu
