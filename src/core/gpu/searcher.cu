#include "core/gpu/category_search.cuh"
#include "core/gpu/searcher.cuh"
#include "core/gpu/threshold_search.cuh"

namespace histboost::gpu {
namespace search {

// Picks each member's winner, and writes it straight to the host.
__global__ void __launch_bounds__(kThreads)
    deliver(StepView step, Scratch scratch, Verdict* verdicts, uint32_t* best_sets, uint32_t longest_set) {
  const Span<Candidate> candidates = scratch.own_candidates();
  Candidate best;
  for (size_t i = threadIdx.x; i < candidates.size(); i += kThreads) best = Better()(best, candidates[i]);
  best = block_reduce<kThreads>(best, Better());

  __shared__ int32_t feature;
  if (threadIdx.x == 0) {
    verdicts[blockIdx.y] = {best, step.families[blockIdx.y / 2].built};
    feature = best.feature;
  }
  __syncthreads();
  for (size_t i = threadIdx.x / kWarp; i < scratch.categorical.size(); i += kWarps) {
    const CategoricalColumn place = scratch.categorical[i];
    const Column column = step.matrix.columns[place.position];
    if (column.feature != feature) continue;
    for (uint32_t word = threadIdx.x % kWarp; word < bit_words(column.bins + 1U); word += kWarp) {
      best_sets[size_t{blockIdx.y} * longest_set + word] = scratch.own_set(place)[word];
    }
  }
}

// For a tree with several outputs. A block sums the left side of a member's winner in one of them.
__global__ void __launch_bounds__(kThreads)
    sum_lefts(StepView step, const Verdict* verdicts, const uint32_t* best_sets, uint32_t longest_set, Sums* lefts) {
  const Candidate best = verdicts[blockIdx.y].best;
  if (best.feature < 0) return;
  __shared__ uint32_t position;
  for (uint32_t i = threadIdx.x; i < step.matrix.all_columns; i += kThreads) {
    if (step.matrix.columns[i].feature == best.feature) position = i;
  }
  __syncthreads();
  const Column column = step.matrix.columns[position];
  const Bins bins = bins_for_block(Member(step, blockIdx.x), column, false);
  const uint32_t* set = column.categorical ? best_sets + size_t{blockIdx.y} * longest_set : nullptr;
  Sums left;
  for (uint32_t bin = threadIdx.x; bin <= column.bins; bin += kThreads) {
    if (sends_left(best, set, bin)) left = left + bins[bin];
  }
  left = block_reduce<kThreads>(left);
  if (threadIdx.x == 0) lefts[blockIdx.y * step.width + blockIdx.x] = left;
}

}  // namespace search

Searcher::Searcher(Device& device, const Layout& layout) : stream_(device.stream), layout_(layout) {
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

void Searcher::search(const StepView& step, const SearchRules& rules, Span<Family> families) {
  using namespace search;
  const size_t members = 2 * families.size();
  const auto long_blocks = static_cast<uint32_t>(divide_up(long_columns_.size(), kWarps));
  const auto numeric_blocks = long_blocks + static_cast<uint32_t>(divide_up(short_columns_.size(), kThreads));
  const Scratch scratch{long_columns_,
                        short_columns_,
                        categorical_,
                        long_blocks,
                        numeric_blocks,
                        candidates_.reserve(members * (numeric_blocks + categorical_.size())),
                        sets_.reserve(members * set_words_),
                        set_words_,
                        keys_.reserve(members * key_count_),
                        key_count_,
                        scores_.reserve(step.width > 1 ? 2 * members * step.slots : 0)};
  Verdict* verdicts = verdicts_.reserve(members);
  uint32_t* best_sets = best_sets_.reserve(members * longest_set_);
  stream_.launch(search_numeric, {dim3(numeric_blocks, members), kThreads}, step, rules, scratch);
  stream_.launch(search_categorical, {dim3(categorical_.size(), members), kThreads}, step, rules, scratch);
  stream_.launch(deliver, {dim3(1, members), kThreads}, step, scratch, verdicts, best_sets, longest_set_);
  const size_t left_count = step.width > 1 ? step.width : 0;
  Sums* lefts = lefts_.reserve(members * left_count);
  stream_.launch(sum_lefts, {dim3(left_count, members), kThreads}, step, verdicts, best_sets, longest_set_, lefts);
  stream_.wait();

  for (size_t i = 0; i < members; ++i) {
    Split& best = families[i / 2].members[i % 2].best;
    families[i / 2].built = verdicts[i].built;
    static_cast<Candidate&>(best) = verdicts[i].best;
    best.lefts.assign(lefts + i * left_count, lefts + (i + 1) * left_count);
    if (best.feature < 0 || !layout_.column_of(best.feature).categorical) continue;
    const uint32_t* set = best_sets + i * longest_set_;
    best.right_bins.assign(set, set + bit_words(layout_.column_of(best.feature).bins + 1U));
  }
}

}  // namespace histboost::gpu
