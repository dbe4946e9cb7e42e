#pragma once

#include "core/cpu/gradients.h"
#include "core/cpu/histogram/builder.h"
#include "core/cpu/histogram/merge.h"
#include "core/cpu/split/lone_thresholds.h"
#include "core/cpu/split/tile_splitter.h"
#include "core/cpu/task_queues.h"

namespace histboost::cpu {

// Builds an expansion's histograms and finds its best splits, in one parallel loop.
//
// A task is one tile of one sibling pair, which one thread takes from rows to best splits while it is in its cache. A
// task with too many rows, or with rows in several slabs of a file, is cut into chunks, and the thread that finishes
// the last chunk does the search. A small pair's histograms leave out any columns that have lone thresholds.
class Splitter {
 public:
  Splitter(Context& context, const Tiles& tiles, size_t leaf_size, const RowGradients& gradients, const NodeRows& rows)
      : context_(context),
        leaf_size_(leaf_size),
        gradients_(gradients),
        rows_(rows),
        tiles_(tiles),
        workers_(context, [this] {
          const size_t slots = max_slots(tiles_);
          return Worker{{tiles_, slots, context_.simd()},
                        {params_, widest_group(tiles_), leaf_size_, context_.simd()},
                        {slots, leaf_size_}};
        }) {
    for (size_t slab = 0; slab + 1 < tiles.slabs().size(); ++slab) chunks_.emplace_back(context.threads());
  }

  size_t capacity() const {
    constexpr size_t kBytes = size_t{256} << 20;
    return std::clamp<size_t>(kBytes / ((tiles_.slots() + 1) * leaf_size_ * sizeof(GradientSum)), 4, 4096);
  }

  // If there is a `root`, it already has the sums of the root's byte tiles.
  void start_tree(const SplitParams& params, const FeatureSet& features, const Histogram* root) {
    root_ = root;
    params_ = params;
    active_.clear();
    for (const Tile& tile : tiles_.all()) {
      ActiveTile active(tile, features);
      if (active.groups.empty()) continue;
      TreeTile& own = active_.emplace_back(TreeTile{std::move(active)});
      if (leaf_size_ > 1 || gradients_.planes(0).count > 1 || tiles_.slabs().size() > 2) continue;
      for (const uint8_t bundle : own.whole.bundles) {
        if (has_lone_threshold(context_.simd(), params, tile, bundle)) own.lone_bundles.push_back(bundle);
      }
      if (!own.lone_bundles.empty()) own.others.emplace(tile, features, own.lone_bundles);
    }
  }

  void run(Span<SiblingPair> pairs) {
    make_tasks(pairs);
    for (size_t slab = 0; slab < chunks_.size(); ++slab) make_chunks(slab);
    if (std::any_of(tasks_.begin(), tasks_.end(), [](const TileTask& task) { return task.chunks > 1; })) {
      merges_ = std::vector<Merge>(tasks_.size());
    }
    for (size_t slab = 0; slab < chunks_.size(); ++slab) {
      tiles_.switch_to(slab);
      chunks_[slab].run(context_, [&](const Chunk& chunk, int thread) { build_chunk(chunk, workers_[thread]); });
    }
    for (size_t i = 0; i < tasks_.size(); ++i) keep_best(tasks_[i].best, pairs[i / active_.size()]);
  }

  // Builds the nodes' histograms as run() would, and exports them instead of searching them.
  void sum_bins(Span<const int32_t> nodes, const BinSink& sink) {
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

 private:
  // What a tree may split in one tile: the `whole`, which is some bundles with lone thresholds and the `others`.
  struct TreeTile {
    ActiveTile whole;
    std::vector<uint8_t> lone_bundles{};
    std::optional<ActiveTile> others{};  // if there are any such bundles
  };

  struct TileTask {
    const SiblingPair* pair;
    const ActiveTile* active;
    Span<const uint8_t> lone_bundles;
    std::array<size_t, 2> rows;  // the built sibling's, and the other's
    size_t chunks = 0;
    std::array<Split, 2> best{};
  };

  // The `begin`th to `end`th rows of a task's built sibling.
  struct Chunk {
    TileTask* task;
    size_t begin;
    size_t end;
  };

  struct Worker {
    HistogramBuilder builder;
    TileSplitter splitter;
    Histogram scratch;
    std::vector<FixedPair> bins{};  // on their way to a sink
  };

  static size_t widest_group(const Tiles& tiles) {
    size_t most = 0;
    for (const Tile& tile : tiles.all()) {
      for (const ColumnGroup& group : tile.groups) most = std::max(most, group.slots.count + 2);
    }
    return most;
  }

  static size_t max_slots(const Tiles& tiles) {
    size_t most = 0;
    for (const Tile& tile : tiles.all()) most = std::max(most, tile.slots);
    return most;
  }

  void make_tasks(Span<SiblingPair> pairs) {
    tasks_.clear();
    for (SiblingPair& pair : pairs) {
      std::array<size_t, 2> rows{};
      for (int sibling = 0; sibling < pair.size(); ++sibling) rows[sibling] = rows_.count(pair.searches[sibling].node);
      pair.built = pair.size() == 2 && rows[1] < rows[0] ? 1 : 0;
      if (pair.built == 1) std::swap(rows[0], rows[1]);
      // All the nodes below a small pair are small too, so none will miss the sums that it leaves out.
      const bool is_small = rows[0] + rows[1] <= kMostRowsForLoneThresholds && sink_ == nullptr;
      for (const TreeTile& tile : active_) {
        tasks_.push_back(is_small && tile.others ? TileTask{&pair, &*tile.others, tile.lone_bundles, rows}
                                                 : TileTask{&pair, &tile.whole, {}, rows});
      }
      while (histograms_.size() <= static_cast<size_t>(pair.histogram))
        histograms_.emplace_back(tiles_.slots(), leaf_size_);
    }
  }

  // Makes the chunks for one slab of pages. The tasks are laid end to end, a tile after another, and each thread is
  // given an equal length of that line. So a tile keeps to its threads, and a task is cut only where their shares meet.
  void make_chunks(size_t slab) {
    const size_t* pages = &tiles_.slabs()[slab];
    // Lengths are in additions to a histogram. A task's slots cost a few each, whatever its rows. Below the root, the
    // rows are scattered, and fetching one takes as long as many additions.
    const size_t fetch_work = tasks_.empty() || tasks_[0].pair->searches[0].node == 0 ? 0 : 20;
    const auto row_work = [&](const Chunk& chunk) {
      return tiles_.work_per_row(*chunk.task->active->tile) + fetch_work;
    };
    const auto slot_work = [](const Chunk& chunk) { return 4 * chunk.task->active->tile->slots + 2048; };
    wholes_.clear();
    size_t length = 0;
    for (size_t tile = 0; tile < active_.size(); ++tile) {
      for (size_t i = tile; i < tasks_.size(); i += active_.size()) {
        const int32_t node = tasks_[i].pair->searches[tasks_[i].pair->built].node;
        const size_t begin = rows_.count(node, 0, pages[0]);
        const size_t rows = is_summed(tasks_[i]) ? 0 : rows_.count(node, pages[0], pages[1]);
        const Chunk& whole = wholes_.emplace_back(Chunk{&tasks_[i], begin, begin + rows});
        length += (whole.end - whole.begin) * row_work(whole) + slot_work(whole);
      }
    }

    // A long share is cut into parts, so that others can help a thread that is held up, and an interrupt can get in.
    const size_t share = length / context_.threads() + 1;
    const size_t parts = context_.threads() == 1 ? 1 : std::clamp<size_t>(share >> 19, 1, 4);
    const size_t step = divide_up(share, std::max(parts, divide_up(share, size_t{1} << 26)));
    TaskQueues<Chunk>& chunks = chunks_[slab];
    chunks.clear();
    size_t at = 0;
    for (Chunk rest : wholes_) {
      const size_t work = row_work(rest);
      const auto take = [&](size_t rows, size_t more_work) {
        chunks.add((at + (rows * work + more_work) / 2) / share, {rest.task, rest.begin, rest.begin + rows});
        ++rest.task->chunks;
        rest.begin += rows;
        at += rows * work + more_work;
      };
      const size_t least = slot_work(rest) / work + 1;  // rows that outweigh the cost of merging their chunk
      while (rest.task->lone_bundles.empty()) {
        const size_t rows = (round_up(at + least * work, step) - at) / work;
        if (rest.begin + rows + least > rest.end) break;
        take(rows, 0);
      }
      take(rest.end - rest.begin, slot_work(rest));
    }
    if (context_.threads() == 1) return;
    chunks.sort([](const Chunk& a, const Chunk& b) {
      return a.end - a.begin != b.end - b.begin ? a.end - a.begin > b.end - b.begin
                                                : std::pair(a.task, a.begin) < std::pair(b.task, b.begin);
    });
  }

  void build_chunk(const Chunk& chunk, Worker& worker) {
    TileTask& task = *chunk.task;
    const SiblingPair& pair = *task.pair;
    if (!task.lone_bundles.empty()) search_lone_thresholds(task);
    if (task.active->groups.empty()) return;
    // Sums that nobody will read again stay in this thread's scratch, which is already in its cache.
    const bool alone = task.chunks == 1;
    const HistogramView scratch = worker.scratch.view().packed_if(is_packed(task, task.rows[0]));
    const HistogramView built = alone && !pair.keep ? scratch : stored(pair.histogram, task, task.rows[0]);
    if (is_summed(task)) {
      const HistogramView sums = root_->view().from(task.active->tile->first_slot);
      for (const auto [first, count] : task.active->ranges)
        copy_slots(context_.simd(), sums.from(first), count, built.from(first));
      return search(task, built, worker);
    }
    for (size_t k = 0; k < leaf_size_; ++k) {
      if (k > 0) context_.checkpoint();
      worker.builder.start(*task.active, gradients_.planes(k));
      rows_.for_each_run(pair.searches[pair.built].node, chunk.begin, chunk.end,
                         [&](size_t first_row, Span<const PageRow> rows) { worker.builder.add(first_row, rows); });
      worker.builder.finish((alone ? built : scratch).layer(k));
    }
    if (!alone && !merge_chunk(task, scratch, built)) return;
    sink_ != nullptr ? export_bins(task, built, worker) : search(task, built, worker);
  }

  void search_lone_thresholds(TileTask& task) const {
    const Tile& tile = *task.active->tile;
    const LoneThresholds lone{params_, tile, task.lone_bundles, tiles_.cells(tile), gradients_.planes(0).words[0]};
    for (int sibling = 0; sibling < task.pair->size(); ++sibling) {
      const SplitSearch& node = task.pair->searches[sibling];
      if (node.features) lone.search(rows_, node, task.best[sibling]);
    }
  }

  // Adds one chunk to the task's histogram, and returns whether it was the last.
  bool merge_chunk(TileTask& task, HistogramView from, HistogramView to) {
    const size_t step = round_up(divide_up(task.active->tile->slots, Merge::kSections), kSlotStep);
    const auto put_section = [&](size_t section, bool is_first) {
      for (const auto [first, count] : task.active->ranges) {
        const size_t begin = std::max(first, section * step);
        const size_t end = std::min(first + count, (section + 1) * step);
        for (size_t k = 0; k < leaf_size_ && begin < end; ++k) {
          (is_first ? copy_slots : add_slots)(context_.simd(), from.layer(k).from(begin), end - begin,
                                              to.layer(k).from(begin));
        }
      }
    };
    return merges_[&task - tasks_.data()].add(put_section) == task.chunks;
  }

  void search(TileTask& task, const HistogramView& built, Worker& worker) {
    const SiblingPair& pair = *task.pair;
    const auto search_sibling = [&](int sibling, const HistogramView& sums) {
      const SplitSearch& node = pair.searches[sibling];
      if (node.features) worker.splitter.search(*task.active, sums, node, task.best[sibling]);
    };
    search_sibling(pair.built, built);
    if (pair.size() == 1) return;

    // The built sibling has been searched, so the other's sums may replace its own in the scratch.
    const HistogramView parent = stored(pair.parent_histogram, task, task.rows[0] + task.rows[1]);
    const HistogramView derived = (pair.keep ? parent : worker.scratch.view()).packed_if(is_packed(task, task.rows[1]));
    for (size_t k = 0; k < leaf_size_; ++k) {
      for (const auto [first, count] : task.active->ranges) {
        subtract_slots(context_.simd(), parent.layer(k).from(first), built.layer(k).from(first), count,
                       derived.layer(k).from(first));
      }
    }
    search_sibling(1 - pair.built, derived);
  }

  void export_bins(const TileTask& task, HistogramView built, Worker& worker) {
    worker.bins.resize(kMostBins + 1);
    for (const ColumnGroup* group : task.active->groups) {
      for (size_t i = 0; i < group->columns.size(); ++i) {
        const HistogramView layers = worker.splitter.plain_sums(*group, i, built);
        for (size_t k = 0; k < leaf_size_; ++k) {
          const HistogramView sums = layers.layer(k);
          worker.bins[0] = {round_to_integer(sums.g[0]), round_to_integer(sums.h[0])};
          for_each_lane(context_.simd(), group->columns[i].bins, [sums, bins = worker.bins.data()](size_t bin) {
            bins[bin + 1].g = round_to_integer(sums.g[bin + 1] - sums.g[bin]);
            bins[bin + 1].h = round_to_integer(sums.h[bin + 1] - sums.h[bin]);
          });
          (*sink_)(task.pair->histogram, k, group->columns[i], worker.bins.data());
        }
      }
    }
  }

  bool is_summed(const TileTask& task) const {
    return root_ != nullptr && task.pair->searches[0].node == 0 && task.active->tile->storage == Storage::bytes;
  }

  // Whether the task's histogram for a node with these rows is packed.
  bool is_packed(const TileTask& task, size_t rows) const {
    return rows <= kPackedRows && task.active->tile->storage == Storage::bytes && leaf_size_ == 1 &&
           gradients_.planes(0).count == 1;
  }

  HistogramView stored(int32_t histogram, const TileTask& task, size_t rows) const {
    return histograms_[histogram].view().from(task.active->tile->first_slot).packed_if(is_packed(task, rows));
  }

  Context& context_;
  size_t leaf_size_;
  const RowGradients& gradients_;
  const NodeRows& rows_;
  const Tiles& tiles_;
  PerThread<Worker> workers_;
  std::vector<Histogram> histograms_;

  SplitParams params_;
  const Histogram* root_ = nullptr;
  std::vector<TreeTile> active_;
  std::vector<TileTask> tasks_;
  std::vector<Chunk> wholes_;              // each task's rows in one slab
  std::vector<TaskQueues<Chunk>> chunks_;  // by slab
  std::vector<Merge> merges_;              // by task
  const BinSink* sink_ = nullptr;          // during sum_bins()
};

}  // namespace histboost::cpu
