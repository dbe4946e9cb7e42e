#include "core/cpu/split/splitter.h"

#include <algorithm>
#include <utility>

#include "core/cpu/histogram/histogram.h"

namespace histboost::cpu {
namespace {

size_t widest_group(const Tiles& tiles) {
  size_t most = 0;
  for (const Tile& tile : tiles.all()) {
    for (const ColumnGroup& group : tile.groups) most = std::max(most, group.slots.count + 2);
  }
  return most;
}

size_t most_slots(const Tiles& tiles) {
  size_t most = 0;
  for (const Tile& tile : tiles.all()) most = std::max(most, tile.slots);
  return most;
}

}  // namespace

HistogramSearch::HistogramSearch(Context& context, const BinnedMatrix& matrix, Span<const uint8_t> has_missing,
                                 size_t leaf_size, const RowGradients& gradients, const NodeRows& rows)
    : context_(context),
      leaf_size_(leaf_size),
      gradients_(gradients),
      rows_(rows),
      tiles_(context, matrix, has_missing),
      workers_(context, [this] {
        const size_t slots = most_slots(tiles_);
        return Worker{{tiles_, slots, context_.simd()},
                      {params_, widest_group(tiles_), leaf_size_, context_.simd()},
                      {slots, leaf_size_},
                      {slots, leaf_size_}};
      }) {}

size_t HistogramSearch::capacity() const {
  constexpr size_t kBytes = size_t{256} << 20;
  return std::clamp<size_t>(kBytes / ((tiles_.slots() + 1) * leaf_size_ * sizeof(GradientSum)), 4, 4096);
}

void HistogramSearch::start_tree(const SplitParams& params, const FeatureSet& features) {
  params_ = params;
  active_.clear();
  for (const Tile& tile : tiles_.all()) {
    ActiveTile active(tile, features);
    if (!active.groups.empty()) active_.push_back(std::move(active));
  }
}

void HistogramSearch::run(Span<SiblingPair> pairs) {
  make_pieces(pairs);
  std::vector<std::vector<Share>> shares(tiles_.stretches().size() - 1);
  for (size_t stretch = 0; stretch < shares.size(); ++stretch) shares[stretch] = share_out(stretch);
  for (size_t stretch = 0; stretch < shares.size(); ++stretch) {
    tiles_.turn_to(stretch);
    context_.parallel_for(shares[stretch].size(),
                          [&](size_t i, int thread) { do_share(shares[stretch][i], workers_[thread]); });
  }
  for (size_t i = 0; i < pieces_.size(); ++i) {
    for (const int sibling : {0, 1}) {
      Split& best = pairs[i / active_.size()].searches[sibling].best;
      if (pieces_[i].best[sibling].beats(best)) best = std::move(pieces_[i].best[sibling]);
    }
  }
}

void HistogramSearch::sum_bins(Span<const int32_t> nodes, const BinSink& sink) {
  std::vector<SiblingPair> pairs(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    pairs[i].searches[0].node = nodes[i];
    pairs[i].histogram = static_cast<int32_t>(i);
    pairs[i].keep = false;
  }
  sink_ = &sink;
  run(pairs);
  sink_ = nullptr;
}

void HistogramSearch::make_pieces(Span<SiblingPair> pairs) {
  pieces_.clear();
  for (SiblingPair& pair : pairs) {
    std::array<size_t, 2> rows{};
    for (int sibling = 0; sibling < pair.size(); ++sibling) rows[sibling] = rows_.count(pair.searches[sibling].node);
    pair.built = pair.size() == 2 && rows[1] < rows[0] ? 1 : 0;
    if (pair.built == 1) std::swap(rows[0], rows[1]);
    for (const ActiveTile& active : active_) pieces_.push_back({&pair, &active, rows});
    while (histograms_.size() <= static_cast<size_t>(pair.histogram))
      histograms_.emplace_back(tiles_.slots(), leaf_size_);
  }
}

// The tasks for one stretch of pages, the longest first.
std::vector<HistogramSearch::Share> HistogramSearch::share_out(size_t stretch) {
  const size_t* pages = &tiles_.stretches()[stretch];
  const auto work = [&](const Share& share) {
    return (share.end - share.begin) * tiles_.work_per_row(*share.piece->active->tile);
  };
  std::vector<Share> wholes;
  size_t all_work = 0;
  for (Piece& piece : pieces_) {
    const int32_t node = piece.pair->searches[piece.pair->built].node;
    const size_t begin = rows_.count(node, 0, pages[0]);
    all_work += work(wholes.emplace_back(Share{&piece, begin, begin + rows_.count(node, pages[0], pages[1])}));
  }

  // A share must outweigh the cost of merging it, and end soon enough to let an interrupt in.
  const size_t even_share = std::min(all_work / (4 * static_cast<size_t>(context_.threads())), size_t{1} << 26);
  std::vector<Share> shares;
  for (const Share& whole : wholes) {
    const size_t rows = whole.end - whole.begin;
    const size_t count =
        std::max<size_t>(1, work(whole) / std::max(even_share, 32 * whole.piece->active->tile->slots + 32768));
    for (size_t i = 0; i < count; ++i) {
      shares.push_back({whole.piece, whole.begin + rows * i / count, whole.begin + rows * (i + 1) / count});
    }
    whole.piece->shares += count;
  }
  std::stable_sort(shares.begin(), shares.end(),
                   [](const Share& a, const Share& b) { return a.end - a.begin > b.end - b.begin; });
  return shares;
}

void HistogramSearch::do_share(const Share& share, Worker& worker) {
  Piece& piece = *share.piece;
  const SiblingPair& pair = *piece.pair;
  // Sums that nobody will read again stay in this thread's scratch, which is already in its cache.
  const bool alone = piece.shares == 1;
  const HistogramView scratch = worker.built.view().packed_if(packs(piece, piece.rows[0]));
  const HistogramView built = alone && !pair.keep ? scratch : stored(pair.histogram, piece, piece.rows[0]);
  for (size_t k = 0; k < leaf_size_; ++k) {
    context_.checkpoint();
    worker.accumulator.start(*piece.active, gradients_.planes(k));
    rows_.for_each_run(pair.searches[pair.built].node, share.begin, share.end,
                       [&](size_t first_row, Span<const PageRow> rows) { worker.accumulator.add(first_row, rows); });
    worker.accumulator.finish((alone ? built : scratch).layer(k));
  }
  if (!alone && !contribute(piece, scratch, built)) return;
  sink_ != nullptr ? hand_over(piece, built, worker) : search(piece, built, worker);
}

// Adds one share to the piece's histogram, and returns whether it was the last.
bool HistogramSearch::contribute(Piece& piece, HistogramView from, HistogramView to) {
  const std::lock_guard lock(locks_[(&piece - pieces_.data()) % locks_.size()]);
  const auto put = piece.shares_done == 0 ? copy_slots : add_slots;
  for (size_t k = 0; k < leaf_size_; ++k) {
    for (const auto [first, count] : piece.active->ranges) {
      put(context_.simd(), from.layer(k).from(first), count, to.layer(k).from(first));
    }
  }
  return ++piece.shares_done == piece.shares;
}

void HistogramSearch::search(Piece& piece, HistogramView built, Worker& worker) {
  const SiblingPair& pair = *piece.pair;
  const auto search_sibling = [&](int sibling, HistogramView sums) {
    const SplitSearch& node = pair.searches[sibling];
    if (node.features) worker.search.search(*piece.active, sums, node, piece.best[sibling]);
  };
  search_sibling(pair.built, built);
  if (pair.size() == 1) return;

  const HistogramView parent = stored(pair.parent_histogram, piece, piece.rows[0] + piece.rows[1]);
  const HistogramView derived = (pair.keep ? parent : worker.derived.view()).packed_if(packs(piece, piece.rows[1]));
  for (size_t k = 0; k < leaf_size_; ++k) {
    for (const auto [first, count] : piece.active->ranges) {
      subtract_slots(context_.simd(), parent.layer(k).from(first), built.layer(k).from(first), count,
                     derived.layer(k).from(first));
    }
  }
  search_sibling(1 - pair.built, derived);
}

void HistogramSearch::hand_over(const Piece& piece, HistogramView built, Worker& worker) {
  worker.bins.resize(kMostBins + 1);
  for (const ColumnGroup* group : piece.active->groups) {
    for (size_t i = 0; i < group->columns.size(); ++i) {
      const HistogramView layers = worker.search.plain_sums(*group, i, built);
      for (size_t k = 0; k < leaf_size_; ++k) {
        const HistogramView sums = layers.layer(k);
        worker.bins[0] = {round_to_integer(sums.g[0]), round_to_integer(sums.h[0])};
        for_each_lane(context_.simd(), group->columns[i].bins, [sums, bins = worker.bins.data()](size_t bin) {
          bins[bin + 1].g = round_to_integer(sums.g[bin + 1] - sums.g[bin]);
          bins[bin + 1].h = round_to_integer(sums.h[bin + 1] - sums.h[bin]);
        });
        (*sink_)(piece.pair->histogram, k, group->columns[i], worker.bins.data());
      }
    }
  }
}

// Whether the piece's histogram for a node with these rows is packed.
bool HistogramSearch::packs(const Piece& piece, size_t rows) const {
  return rows <= kPackedRows && piece.active->tile->storage == Storage::bytes && leaf_size_ == 1 &&
         gradients_.planes(0).count == 1;
}

HistogramView HistogramSearch::stored(int32_t histogram, const Piece& piece, size_t rows) const {
  return histograms_[histogram].view().from(piece.active->tile->first_slot).packed_if(packs(piece, rows));
}

}  // namespace histboost::cpu
