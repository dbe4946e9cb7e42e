#include "core/gpu/split/categorical.cuh"
#include "core/gpu/split/numeric.cuh"
#include "core/gpu/split/splitter.cuh"

namespace histboost::gpu {
namespace search {

// Picks each node's best split, writes it straight to the host, and expands the node if there is a `next` level.
__global__ void __launch_bounds__(kThreads) reduce_best(ExpansionView view, Scratch scratch, SplitResult* results,
                                                        uint32_t* best_sets, uint32_t longest_set, NextLevel next) {
  await_previous_kernel();
  const Span<Candidate> candidates = scratch.own_candidates();
  Candidate best;
  for (size_t i = threadIdx.x; i < candidates.size(); i += kThreads) {
    if (candidates[i].beats(best)) best = candidates[i];
  }
  best = block_best(best);

  const bool expands = blockIdx.y < next.nodes;
  const uint32_t first_word = blockIdx.y * longest_set;
  const uint32_t missing_right = best.missing_left ? 0 : 1U << kMissingBin;
  if (threadIdx.x == 0) results[blockIdx.y] = {best, view.pairs[blockIdx.y / 2].built};
  if (threadIdx.x == kWarp && expands) next.expand(view, blockIdx.y, best, first_word);
  for (size_t i = threadIdx.x / kWarp; i < scratch.categorical.size(); i += kWarps) {
    const CategoricalColumn offsets = scratch.categorical[i];
    const Column column = view.matrix.columns[offsets.position];
    if (column.feature != best.feature) continue;
    for (uint32_t word = threadIdx.x % kWarp; word < bit_words(column.bins + 1U); word += kWarp) {
      const uint32_t bits = scratch.own_set(offsets)[word];
      best_sets[first_word + word] = bits;
      if (expands) next.sets[first_word + word] = bits | (word == 0 ? missing_right : 0);
    }
  }
}

// For a tree with several outputs. A block sums the left side of a node's best split in one of them.
__global__ void __launch_bounds__(kThreads)
    sum_lefts(ExpansionView view, const SplitResult* results, const uint32_t* best_sets, uint32_t longest_set,
              GradientSum* lefts) {
  const Candidate best = results[blockIdx.y].best;
  if (best.feature < 0) return;
  __shared__ uint32_t position;
  for (uint32_t i = threadIdx.x; i < view.matrix.all_columns; i += kThreads) {
    if (view.matrix.columns[i].feature == best.feature) position = i;
  }
  __syncthreads();
  const Column column = view.matrix.columns[position];
  const Bins bins = bins_for_block(NodeTask(view, blockIdx.x), column, false);
  const uint32_t* set = column.categorical ? best_sets + size_t{blockIdx.y} * longest_set : nullptr;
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
  std::vector<CategoricalColumn> categorical;
  for (uint32_t position = 0; position < layout.columns().size(); ++position) {
    const Column& column = layout.columns()[position];
    if (!column.categorical) {
      (column.bins < search::kShortSlots ? short_columns : long_columns).push_back(position);
      continue;
    }
    categorical.push_back({position, set_words_, key_count_});
    const auto words = static_cast<uint32_t>(bit_words(column.bins + 1U));
    set_words_ += words;
    longest_set_ = larger(longest_set_, words);
    if (column.bins > search::kSharedKeys) key_count_ += column.bins;
  }
  long_columns_ = device.upload<uint32_t>(long_columns);
  short_columns_ = device.upload<uint32_t>(short_columns);
  categorical_ = device.upload<CategoricalColumn>(categorical);
}

void Splitter::search(const ExpansionView& view, const SplitParams& params, Span<SiblingPair> pairs) {
  const size_t nodes = 2 * pairs.size();
  reserve_results(nodes);
  start(view, params, 0);
  const size_t left_count = view.leaf_size > 1 ? view.leaf_size : 0;
  GradientSum* lefts = lefts_.reserve(nodes * left_count);
  stream_.launch(search::sum_lefts, {dim3(left_count, nodes), search::kThreads}, view, results_.data(),
                 best_sets_.data(), longest_set_, lefts);
  stream_.wait();
  for (size_t i = 0; i < nodes; ++i) {
    Split& best = pairs[i / 2].searches[i % 2].best;
    read(i, best);
    best.lefts.assign(lefts + i * left_count, lefts + (i + 1) * left_count);
    pairs[i / 2].built = results_.data()[i].built;
  }
}

void Splitter::reserve_results(size_t places) {
  results_.reserve(places);
  best_sets_.reserve(places * longest_set_);
}

void Splitter::start(const ExpansionView& view, const SplitParams& params, size_t first, const NextLevel& next) {
  using namespace search;
  const size_t nodes = 2 * view.pairs.size();
  const bool are_few = nodes * long_columns_.size() <= size_t{12} * stream_.processors();
  const auto long_blocks =
      static_cast<uint32_t>(divide_up(long_columns_.size(), are_few ? 1 : kThreads / stream_.warp()));
  const auto numeric_blocks = long_blocks + static_cast<uint32_t>(divide_up(short_columns_.size(), kThreads));
  const Scratch scratch{long_columns_,
                        short_columns_,
                        categorical_,
                        long_blocks,
                        numeric_blocks,
                        candidates_.reserve(nodes * (numeric_blocks + categorical_.size())),
                        sets_.reserve(nodes * set_words_),
                        set_words_,
                        keys_.reserve(nodes * key_count_),
                        key_count_,
                        scores_.reserve(view.leaf_size > 1 ? 2 * nodes * view.slots : 0)};
  stream_.launch_early(are_few ? search_numeric<true> : search_numeric<false>, {dim3(numeric_blocks, nodes), kThreads},
                       view, params, scratch);
  stream_.launch_early(search_categorical, {dim3(categorical_.size(), nodes), kThreads}, view, params, scratch);
  stream_.launch_early(reduce_best, {dim3(1, nodes), kThreads}, view, scratch, results_.data() + first,
                       best_sets_.data() + first * longest_set_, longest_set_, next);
}

void Splitter::read(size_t place, Split& best) const {
  static_cast<Candidate&>(best) = results_.data()[place].best;
  if (best.feature < 0 || !layout_.column_of(best.feature).categorical) return;
  const uint32_t* set = best_sets_.data() + place * longest_set_;
  best.right_bins.assign(set, set + bit_words(layout_.column_of(best.feature).bins + 1U));
}

}  // namespace histboost::gpu
