#include "core/gpu/partition/partitioner.cuh"
#include "core/gpu/split/categorical.cuh"
#include "core/gpu/split/numeric.cuh"
#include "core/gpu/split/splitter.cuh"

namespace histboost::gpu {
namespace search {

// Where the host is told of some nodes' splits, by place.
struct Results {
  SplitResult* nodes;
  uint32_t* sets;
  uint32_t longest_set;
};

// A node's best split, which a whole block finds among those of its columns.
struct BestSplit {
  Candidate best;
  SearchedColumn column;
  uint32_t first_word;  // of its set, in the scratch

  __device__ BestSplit(const Scratch& scratch, uint32_t node) {
    const Span<Candidate> candidates = scratch.candidates_of(node);
    for (size_t i = threadIdx.x; i < candidates.size(); i += kThreads) {
      if (candidates[i].beats(best)) best = candidates[i];
    }
    best = block_best(best);
    column = best.feature < 0 ? SearchedColumn{} : scratch.by_feature[best.feature];
    first_word = scratch.first_word_of(node, column);
  }

  __device__ Rule rule(uint32_t set) const {
    const auto position = static_cast<int32_t>(column.position);
    return column.words > 0 ? Rule{position, static_cast<int32_t>(set)}
                            : Rule::numeric(position, best.bin, best.missing_left);
  }

  __device__ void copy_set(const Scratch& scratch, uint32_t* to) const {
    for (uint32_t i = threadIdx.x; i < column.words; i += kThreads) to[i] = scratch.sets[first_word + i];
  }

  __device__ void report(const Scratch& scratch, Results results, uint32_t place, int32_t built) const {
    if (threadIdx.x == kThreads - 1) results.nodes[place] = {best, built};
    copy_set(scratch, results.sets + size_t{place} * results.longest_set);
  }
};

__global__ void __launch_bounds__(kThreads) report_best(ExpansionView view, Scratch scratch, Results results) {
  await_previous_kernel();
  const int32_t built = view.pairs[blockIdx.x / 2].built;
  BestSplit(scratch, blockIdx.x).report(scratch, results, blockIdx.x, built);
}

// The first blocks each report a node's best split and expand it. The next partition the rows, and find those splits
// again rather than wait for another launch. The last clear the histograms.
__global__ void __launch_bounds__(kThreads, 3)
    expand_level(ExpansionView view, Scratch scratch, Results results, NextLevel next) {
  static_assert(kThreads == kCompactThreads);
  await_previous_kernel();
  const uint32_t movers = next.movers(view.matrix.rows);
  if (blockIdx.x >= next.nodes + movers) {
    const uint32_t block = blockIdx.x - next.nodes - movers;
    const uint32_t node = block / view.clearers();
    if (next.know(view, node).histogram >= 0) view.clear(next.histogram_below(node), block % view.clearers());
    return;
  }
  if (blockIdx.x < next.nodes) {
    const NextLevel::Known known = next.know(view, blockIdx.x);
    const BestSplit split(scratch, blockIdx.x);
    const uint32_t place = next.place_of(blockIdx.x);
    split.report(scratch, results, place, 0);
    split.copy_set(scratch, next.sets + place * results.longest_set);
    return next.expand(blockIdx.x, known, split.best, split.rule(place * results.longest_set));
  }
  const uint32_t block = blockIdx.x - next.nodes;
  const uint32_t node = partition_of_block({next.partitions, next.nodes}, block);
  const Segment rows = next.partitions[node].parent;
  const uint32_t first_block = next.partitions[node].first_block;
  const NextLevel::Known known = next.know(view, node);
  const BestSplit split(scratch, node);
  if (!known.takes(split.best)) return;
  partition_block(next.partitions[node], {split.rule(split.first_word), rows}, block - first_block, next.share,
                  view.matrix, scratch.sets, view.list(rows.list), view.list(1 - rows.list));
}

// For a tree with several outputs. A block sums the left side of a node's best split in one of them.
__global__ void __launch_bounds__(kThreads) sum_lefts(ExpansionView view, Scratch scratch, GradientSum* lefts) {
  const BestSplit split(scratch, blockIdx.y);
  const Candidate& best = split.best;
  if (best.feature < 0) return;
  SearchCopy::make(view);
  const Column column = view.matrix.columns[split.column.position];
  const Bins bins = bins_for_block(NodeTask(view, blockIdx.x), column, false);
  const uint32_t* set = column.categorical ? scratch.sets + split.first_word : nullptr;
  GradientSum left;
  for (uint32_t bin = threadIdx.x; bin <= column.bins; bin += kThreads) {
    if (sends_left(best, set, bin)) left = left + bins[bin];
  }
  left = block_reduce<kThreads>(left);
  if (threadIdx.x == 0) lefts[blockIdx.y * view.leaf_size + blockIdx.x] = left;
}

}  // namespace search

Splitter::Splitter(Device& device, const Layout& layout) : stream_(device.stream), layout_(layout) {
  std::vector<uint32_t> long_columns;
  std::vector<uint32_t> short_columns;
  std::vector<SearchedColumn> categorical;
  std::vector<SearchedColumn> by_feature(layout.columns().size());
  for (uint32_t position = 0; position < layout.columns().size(); ++position) {
    const Column& column = layout.columns()[position];
    const auto words = static_cast<uint32_t>(column.categorical ? bit_words(column.slots()) : 0);
    by_feature[column.feature] = {position, words, set_words_, key_count_};
    if (!column.categorical) {
      (column.bins < search::kShortSlots ? short_columns : long_columns).push_back(position);
      continue;
    }
    categorical.push_back(by_feature[column.feature]);
    set_words_ += words;
    longest_set_ = larger(longest_set_, words);
    if (column.bins > search::kSharedKeys) key_count_ += column.bins;
  }
  long_columns_ = device.upload<uint32_t>(long_columns);
  short_columns_ = device.upload<uint32_t>(short_columns);
  categorical_ = device.upload<SearchedColumn>(categorical);
  by_feature_ = device.upload<SearchedColumn>(by_feature);
}

void Splitter::search(const ExpansionView& view, Span<SiblingPair> pairs) {
  const size_t nodes = 2 * pairs.size();
  reserve(results_, nodes);
  const search::Scratch scratch = queue_search(view);
  stream_.launch_early(search::report_best, {dim3(nodes), search::kThreads}, view, scratch,
                       search::Results{results_.nodes.data(), results_.sets.data(), longest_set_});
  const size_t left_count = view.leaf_size > 1 ? view.leaf_size : 0;
  GradientSum* lefts = lefts_.reserve(nodes * left_count);
  stream_.launch(search::sum_lefts, {dim3(left_count, nodes), search::kThreads}, view, scratch, lefts);
  stream_.wait();
  for (size_t i = 0; i < nodes; ++i) {
    Split& best = pairs[i / 2].searches[i % 2].best;
    read(results_, i, best);
    best.lefts.assign(lefts + i * left_count, lefts + (i + 1) * left_count);
    pairs[i / 2].built = results_.nodes.data()[i].built;
  }
}

void Splitter::reserve(SplitResults& results, size_t places) const {
  results.nodes.reserve(places);
  results.sets.reserve(places * longest_set_);
}

void Splitter::start(const ExpansionView& view, const SplitResults& results, const NextLevel& next) {
  const search::Scratch scratch = queue_search(view);
  const uint32_t clearers = next.levels_left > 0 ? next.nodes * view.clearers() : 0;
  stream_.launch_early(search::expand_level,
                       {dim3(next.nodes + next.movers(view.matrix.rows) + clearers), search::kThreads}, view, scratch,
                       search::Results{results.nodes.data(), results.sets.data(), longest_set_}, next);
}

search::Scratch Splitter::queue_search(const ExpansionView& view) {
  using namespace search;
  const size_t nodes = 2 * view.pairs.size();
  const bool are_few = nodes * long_columns_.size() <= size_t{12} * stream_.processors();
  const auto long_blocks =
      static_cast<uint32_t>(divide_up(long_columns_.size(), are_few ? 1 : kThreads / stream_.warp()));
  const auto numeric_blocks = long_blocks + static_cast<uint32_t>(divide_up(short_columns_.size(), kThreads));
  const Scratch scratch{long_columns_,
                        short_columns_,
                        categorical_,
                        by_feature_.data(),
                        long_blocks,
                        numeric_blocks,
                        candidates_.reserve(nodes * (numeric_blocks + categorical_.size())),
                        sets_.reserve(nodes * set_words_),
                        set_words_,
                        keys_.reserve(nodes * key_count_),
                        key_count_,
                        scores_.reserve(view.leaf_size > 1 ? 2 * nodes * view.slots : 0)};
  stream_.launch_early(are_few ? search_numeric<true> : search_numeric<false>, {dim3(numeric_blocks, nodes), kThreads},
                       view, scratch);
  stream_.launch_early(search_categorical, {dim3(categorical_.size(), nodes), kThreads}, view, scratch);
  return scratch;
}

void Splitter::read(const SplitResults& results, size_t place, Split& best) const {
  static_cast<Candidate&>(best) = results.nodes.data()[place].best;
  if (best.feature < 0 || !layout_.column_of(best.feature).categorical) return;
  const uint32_t* set = results.sets.data() + place * longest_set_;
  best.right_bins.assign(set, set + bit_words(layout_.column_of(best.feature).bins + 1U));
  best.right_bins[0] &= ~(1U << kMissingBin);
}

}  // namespace histboost::gpu
