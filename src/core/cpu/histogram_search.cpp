#include "core/cpu/histogram_search.h"

#include <algorithm>
#include <utility>

namespace histboost::cpu {
namespace {

ColumnGroup make_group(const Tile& tile, size_t first, size_t count, bool screenable) {
  const Span<const Column> columns = tile.columns.subspan(first, count);
  return {columns, columns[0].first_slot - tile.first_slot, count_slots(columns), screenable};
}

std::vector<ColumnGroup> group_sparse(const Tiles& tiles, Span<const uint8_t> has_missing) {
  constexpr size_t kColumns = 32;
  std::vector<ColumnGroup> groups;
  for (const Tile& tile : tiles.all()) {
    for (size_t first = 0; tile.storage == Storage::sparse && first < tile.columns.size(); first += kColumns) {
      ColumnGroup& group =
          groups.emplace_back(make_group(tile, first, std::min(kColumns, tile.columns.size() - first), true));
      for (const Column& column : group.columns) {
        if (column.categorical || (has_missing[column.feature] && column.bins > 1)) group.screenable = false;
      }
    }
  }
  return groups;
}

size_t most_slots(const Tiles& tiles) {
  size_t most = 0;
  for (const Tile& tile : tiles.all()) most = std::max(most, tile.slots);
  return most;
}

}  // namespace

HistogramSearch::HistogramSearch(Context& context, const BinnedMatrix& matrix, Span<const uint8_t> has_missing,
                                 size_t width, const RowGradients& gradients, const NodeRows& rows)
    : context_(context),
      layout_(matrix.layout()),
      width_(width),
      gradients_(gradients),
      rows_(rows),
      tiles_(context, matrix),
      sparse_groups_(group_sparse(tiles_, has_missing)),
      workers_(context, [this] {
        const size_t slots = most_slots(tiles_);
        return Worker{
            {tiles_, slots, context_.simd()}, {rules_, slots, context_.simd()}, {slots, width_}, {slots, width_}};
      }) {}

size_t HistogramSearch::capacity() const {
  constexpr size_t kBytes = size_t{256} << 20;
  return std::clamp<size_t>(kBytes / (layout_.slots() * width_ * sizeof(Sums)), 4, 4096);
}

void HistogramSearch::start_tree(const SearchRules& rules, const FeatureSet& features) {
  rules_ = rules;
  active_.clear();
  for (const Tile& tile : tiles_.all()) {
    ActiveTile active{&tile, {}, {}};
    if (tile.storage == Storage::sparse) active.groups = sparse_groups_;
    for (size_t lane = 0; tile.storage != Storage::sparse && lane < tile.columns.size(); ++lane) {
      if (!features.contains(tile.columns[lane].feature)) continue;
      active.groups.push_back(make_group(tile, lane, 1, false));
      active.lanes.push_back(static_cast<uint8_t>(lane));
    }
    if (!active.groups.empty()) active_.push_back(std::move(active));
  }
}

void HistogramSearch::run(Span<Family> families) {
  make_pieces(families);
  std::vector<std::vector<Share>> shares(tiles_.stretches().size() - 1);
  for (size_t stretch = 0; stretch < shares.size(); ++stretch) shares[stretch] = share_out(stretch);
  for (size_t stretch = 0; stretch < shares.size(); ++stretch) {
    tiles_.turn_to(stretch);
    context_.parallel_for(shares[stretch].size(),
                          [&](size_t i, int thread) { do_share(shares[stretch][i], workers_[thread]); });
  }
  for (size_t i = 0; i < pieces_.size(); ++i) {
    for (const int member : {0, 1}) {
      Split& best = families[i / active_.size()].members[member].best;
      if (pieces_[i].best[member].beats(best)) best = std::move(pieces_[i].best[member]);
    }
  }
}

void HistogramSearch::sum_bins(Span<const int32_t> nodes, const BinSink& sink) {
  std::vector<Family> families(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    families[i].members[0].node = nodes[i];
    families[i].histogram = static_cast<int32_t>(i);
    families[i].keep = false;
  }
  sink_ = &sink;
  run(families);
  sink_ = nullptr;
}

void HistogramSearch::make_pieces(Span<Family> families) {
  pieces_.clear();
  for (Family& family : families) {
    const auto count = [&](int member) { return rows_.count(family.members[member].node); };
    family.built = family.size() == 2 && count(1) < count(0) ? 1 : 0;
    for (const ActiveTile& active : active_) pieces_.push_back({&family, &active});
    while (histograms_.size() <= static_cast<size_t>(family.histogram))
      histograms_.emplace_back(layout_.slots(), width_);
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
    const int32_t node = piece.family->members[piece.family->built].node;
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
  const Family& family = *piece.family;
  // Sums that nobody will read again stay in this thread's scratch, which is already in its cache.
  const bool alone = piece.shares == 1;
  const HistogramView built = alone && !family.keep ? worker.built.view() : stored(family.histogram, piece);
  for (size_t k = 0; k < width_; ++k) {
    context_.checkpoint();
    worker.accumulator.start(*piece.active, gradients_.planes(k));
    rows_.for_each_run(family.members[family.built].node, share.begin, share.end,
                       [&](size_t first_row, Span<const PageRow> rows) { worker.accumulator.add(first_row, rows); });
    worker.accumulator.finish((alone ? built : worker.built.view()).layer(k));
  }
  if (!alone && !contribute(piece, worker.built.view(), built)) return;
  sink_ != nullptr ? hand_over(piece, built, worker) : search(piece, built, worker);
}

// Adds one share to the piece's histogram, and returns whether it was the last.
bool HistogramSearch::contribute(Piece& piece, HistogramView from, HistogramView to) {
  const std::lock_guard lock(locks_[(&piece - pieces_.data()) % locks_.size()]);
  for (const ColumnGroup& group : piece.active->groups) {
    for (size_t k = 0; k < width_; ++k) {
      const HistogramView in = from.layer(k).from(group.first_slot);
      const HistogramView out = to.layer(k).from(group.first_slot);
      for_each_lane(context_.simd(), group.slots, [in, out, is_first = piece.shares_done == 0](size_t slot) {
        out.g[slot] = (is_first ? 0 : out.g[slot]) + in.g[slot];
        out.h[slot] = (is_first ? 0 : out.h[slot]) + in.h[slot];
      });
    }
  }
  return ++piece.shares_done == piece.shares;
}

void HistogramSearch::search(Piece& piece, HistogramView built_tile, Worker& worker) {
  const Family& family = *piece.family;
  const auto search_member = [&](int member, const ColumnGroup& group, HistogramView sums) {
    const Search& search = family.members[member];
    if (search.features) worker.searcher.search(group, sums, search, piece.best[member]);
  };
  for (const ColumnGroup& group : piece.active->groups) {
    const HistogramView built = built_tile.from(group.first_slot);
    search_member(family.built, group, built);
    if (family.size() == 1) continue;
    const HistogramView parent = stored(family.parent_histogram, piece).from(group.first_slot);
    const HistogramView derived = family.keep ? parent : worker.derived.view();
    for (size_t k = 0; k < width_; ++k) {
      for_each_lane(context_.simd(), group.slots,
                    [whole = parent.layer(k), part = built.layer(k), rest = derived.layer(k)](size_t slot) {
                      rest.g[slot] = whole.g[slot] - part.g[slot];
                      rest.h[slot] = whole.h[slot] - part.h[slot];
                    });
    }
    search_member(1 - family.built, group, derived);
  }
}

void HistogramSearch::hand_over(const Piece& piece, HistogramView built, Worker& worker) {
  worker.bins.resize(kMostBins + 1);
  for (const ColumnGroup& group : piece.active->groups) {
    for (const Column& column : group.columns) {
      for (size_t k = 0; k < width_; ++k) {
        const HistogramView sums = built.layer(k).from(column.first_slot - piece.active->tile->first_slot);
        worker.bins[0] = {round_to_integer(sums.g[0]), round_to_integer(sums.h[0])};
        for_each_lane(context_.simd(), column.bins, [sums, bins = worker.bins.data()](size_t bin) {
          bins[bin + 1].g = round_to_integer(sums.g[bin + 1] - sums.g[bin]);
          bins[bin + 1].h = round_to_integer(sums.h[bin + 1] - sums.h[bin]);
        });
        (*sink_)(piece.family->histogram, k, column, worker.bins.data());
      }
    }
  }
}

HistogramView HistogramSearch::stored(int32_t histogram, const Piece& piece) const {
  return histograms_[histogram].view().from(piece.active->tile->first_slot);
}

}  // namespace histboost::cpu
