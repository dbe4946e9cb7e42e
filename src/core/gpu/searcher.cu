#include "core/gpu/searcher.cuh"

namespace histboost::gpu {
namespace {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;
constexpr uint32_t kSharedKeys = 1024;

struct Better {
  __device__ Candidate operator()(const Candidate& a, const Candidate& b) const { return b.beats(a) ? b : a; }
};

// Each array has a part for every member of the step, which is row blockIdx.y of the grid.
struct Scratch {
  Span<const CategoricalColumn> categorical;
  uint32_t numeric_blocks;
  Candidate* candidates;  // one for each numeric block, and then one for each categorical column
  uint32_t* sets;
  uint32_t set_words;
  SortedCategory* keys;
  uint32_t key_count;
  double* scores;  // for panels of judges: two for each slot

  __device__ Span<Candidate> own_candidates() const {
    const size_t count = numeric_blocks + categorical.size();
    return {candidates + blockIdx.y * count, count};
  }
  __device__ Panel seat(const StepView& step, const Column& column, size_t output) const {
    return step.width == 1
               ? Panel()
               : Panel::seat(scores + 2 * (blockIdx.y * step.slots + column.first_slot), output, step.width);
  }

  __device__ uint32_t* own_set(const CategoricalColumn& column) const {
    return sets + size_t{blockIdx.y} * set_words + column.first_word;
  }
};

// The node that a row of the grid works for, in one of the tree's outputs.
class Member {
 public:
  __device__ Member(const StepView& step, size_t output)
      : step_(step), family_(step.families[blockIdx.y / 2]), index_(blockIdx.y % 2), output_(output) {}

  __device__ Sums total() const { return step_.totals[blockIdx.y * step_.width + output_]; }
  __device__ Bounds bounds() const { return family_.bounds[index_]; }

  __device__ bool has(const Column& column) const {
    return (index_ == 0 || family_.parent_histogram >= 0) && step_.in_tree(column);
  }

  __device__ bool searches(const Column& column) const {
    return family_.features[index_] >= 0 && has_bit(step_.masks + family_.features[index_], column.feature);
  }

  __device__ Units* bins(const Column& column) const {
    return bins_in(is_built() ? family_.histogram : family_.parent_histogram, column);
  }

  __device__ Units sum(const Column& column, uint32_t begin, uint32_t end, uint32_t stride) const {
    const Units* own = bins(column);
    Units sum;
    for (uint32_t bin = begin; bin < end; bin += stride) sum = sum + own[bin];
    return sum;
  }

  // Makes some bins this member's, by subtraction if it was not built, and returns their sum.
  __device__ Units derive(const Column& column, uint32_t begin, uint32_t end, uint32_t stride) const {
    if (is_built()) return sum(column, begin, end, stride);
    Units* __restrict__ own = bins(column);
    const Units* __restrict__ built = bins_in(family_.histogram, column);
    Units sum;
#pragma unroll 4
    for (uint32_t bin = begin; bin < end; bin += stride) {
      const Units left = own[bin] - built[bin];
      own[bin] = left;
      sum = sum + left;
    }
    return sum;
  }

 private:
  __device__ bool is_built() const { return index_ == family_.built; }

  __device__ Units* bins_in(int32_t histogram, const Column& column) const {
    return step_.histogram(histogram) + output_ * step_.slots + column.first_slot;
  }

  const StepView& step_;
  const DeviceFamily& family_;
  int32_t index_;
  size_t output_;
};

// A column's sums by bin. What the stored bins leave of the node's total is in the default bin.
struct Bins {
  const Units* stored;
  uint32_t default_bin;
  Sums rest;

  __device__ Sums operator[](uint32_t bin) const { return to_sums(stored[bin]) + (bin == default_bin ? rest : Sums()); }
};

// For a whole block, once it has derived the bins or else to `derive` them.
__device__ inline Bins bins_for_block(const Member& member, const Column& column, bool derive) {
  const uint32_t end = column.bins + 1U;
  const Units own =
      derive ? member.derive(column, threadIdx.x, end, kThreads) : member.sum(column, threadIdx.x, end, kThreads);
  return {member.bins(column), column.default_bin, member.total() - to_sums(block_scan<kThreads>(own).total)};
}

// A warp takes a column, and each lane a stretch of its bins.
__device__ inline void search_thresholds(const Member& member, const Column& column, const SearchRules& rules,
                                         Panel panel, Candidate& best) {
  const uint32_t slots = column.bins + 1U;
  const auto stretch = static_cast<uint32_t>(divide_up(slots, kWarp));
  const uint32_t begin = smaller(slots, threadIdx.x % kWarp * stretch);
  const uint32_t end = smaller(slots, begin + stretch);
  const Scan<Units> scan = warp_scan(member.derive(column, begin, end, 1));
  if (!member.searches(column)) return;
  __syncwarp();

  const Bins bins{member.bins(column), column.default_bin, member.total() - to_sums(scan.total)};
  SplitJudge judge(rules.penalty_for(column, member.bounds()), column.feature, column.bins, member.total(), bins[0],
                   best, panel);
  Sums through = to_sums(scan.before) + (column.default_bin < begin ? bins.rest : Sums());
  for (uint32_t bin = begin; bin < end; ++bin) {
    through = through + bins[bin];
    judge.threshold(static_cast<int32_t>(bin), through);
  }
}

__global__ void __launch_bounds__(kThreads) search_numeric(StepView step, SearchRules rules, Scratch scratch) {
  const uint32_t position = blockIdx.x * kWarps + threadIdx.x / kWarp;
  Candidate best;
  if (position < step.matrix.all_columns) {
    const Column column = step.matrix.columns[position];
    for (size_t k = 0; k < step.width && !column.categorical; ++k) {
      const Member member(step, k);
      if (member.has(column)) search_thresholds(member, column, rules, scratch.seat(step, column, k), best);
    }
  }
  best = block_reduce<kThreads>(best, Better());
  if (threadIdx.x == 0) scratch.own_candidates()[blockIdx.x] = best;
}

// A bitonic sort whose comparisons all face one way, so that places past the end act as if they held the highest key.
__device__ inline void sort_in_block(SortedCategory* keys, uint32_t count) {
  const auto exchange_across = [&](uint32_t flip) {
    for (uint32_t low = threadIdx.x; low < count; low += kThreads) {
      const uint32_t high = low ^ flip;
      if (high < low || high >= count || keys[low] < keys[high]) continue;
      const SortedCategory key = keys[low];
      keys[low] = keys[high];
      keys[high] = key;
    }
    __syncthreads();
  };
  __syncthreads();
  for (uint32_t run = 2; run < 2 * count; run *= 2) {
    exchange_across(run - 1);
    for (uint32_t gap = run / 4; gap > 0; gap /= 2) exchange_across(gap);
  }
}

__device__ inline void judge_runs(SplitJudge& judge, const Bins& bins, const SortedCategory* keys, int32_t count,
                                  int32_t longest) {
  Sums lowest;
  Sums highest;
  for (int32_t done = 0; done < longest; done += kThreads) {
    const int32_t length = done + static_cast<int32_t>(threadIdx.x) + 1;
    const Sums low = length <= longest ? bins[keys[length - 1].bin] : Sums();
    const Sums high = length <= longest ? bins[keys[count - length].bin] : Sums();
    const Scan<Sums> lows = block_scan<kThreads>(low);
    const Scan<Sums> highs = block_scan<kThreads>(high);
    if (length <= longest) {
      judge.lowest_run(length, lowest + lows.before + low);
      judge.highest_run(length, highest + highs.before + high);
    }
    lowest = lowest + lows.total;
    highest = highest + highs.total;
  }
}

// Derives every output's bins, and returns those by which the categories are sorted.
__device__ inline Bins derive_categories(const StepView& step, const Column& column, const SearchRules& rules) {
  if (step.width == 1) return bins_for_block(Member(step, 0), column, true);
  Candidate best;
  for (size_t k = 0; k < step.width; ++k) {
    const Member member(step, k);
    const Bins bins = bins_for_block(member, column, true);
    for (uint32_t bin = threadIdx.x + 1; bin <= column.bins; bin += kThreads) {
      best = Better()(best, rules.standing(bins[bin], member.total(), k));
    }
  }
  best = block_reduce<kThreads>(best, Better());
  __shared__ int32_t lead;
  if (threadIdx.x == 0) lead = best.place;
  __syncthreads();
  return bins_for_block(Member(step, lead), column, false);
}

// A block takes a column, and leaves its best candidate and that one's set.
__global__ void __launch_bounds__(kThreads) search_categorical(StepView step, SearchRules rules, Scratch scratch) {
  const Member first(step, 0);
  const CategoricalColumn place = scratch.categorical[blockIdx.x];
  const Column column = step.matrix.columns[place.position];
  Candidate& result = scratch.own_candidates()[scratch.numeric_blocks + blockIdx.x];
  if (threadIdx.x == 0) result = Candidate();
  if (!first.has(column)) return;
  const Bins lead = derive_categories(step, column, rules);
  if (!first.searches(column)) return;

  __shared__ SortedCategory shared_keys[kSharedKeys];
  SortedCategory* keys = column.bins <= kSharedKeys
                             ? shared_keys
                             : scratch.keys + size_t{blockIdx.y} * scratch.key_count + place.first_key;
  const bool one_against_rest = rules.one_against_rest(column);
  const auto first_bin = static_cast<int32_t>(threadIdx.x) + 1;
  if (!one_against_rest) {
    for (int32_t bin = first_bin; bin <= column.bins; bin += kThreads)
      keys[bin - 1] = {rules.penalty.weight(lead[bin]), bin};
    sort_in_block(keys, column.bins);
  }
  Candidate best;
  for (size_t k = 0; k < step.width; ++k) {
    const Member member(step, k);
    const Bins bins = step.width == 1 ? lead : bins_for_block(member, column, false);
    SplitJudge judge(rules.penalty_for(column, member.bounds()), column.feature, column.bins, member.total(), bins[0],
                     best, scratch.seat(step, column, k));
    if (!one_against_rest) judge_runs(judge, bins, keys, column.bins, rules.longest_run(column));
    for (int32_t bin = first_bin; one_against_rest && bin <= column.bins; bin += kThreads) {
      judge.one_against_rest(bin, bins[bin]);
    }
  }

  best = block_reduce<kThreads>(best, Better());

  uint32_t* set = scratch.own_set(place);
  for (uint32_t word = threadIdx.x; word < bit_words(column.bins + 1U); word += kThreads) set[word] = 0;
  if (threadIdx.x == 0) result = best;
  __syncthreads();
  const int32_t chosen = result.bin;
  for (auto i = static_cast<int32_t>(threadIdx.x); i < (one_against_rest ? 1 : chosen); i += kThreads) {
    const int32_t bin = one_against_rest ? chosen : keys[i].bin;
    atomicOr(&set[bin / 32], 1U << (bin % 32));
  }
}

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

}  // namespace

Searcher::Searcher(Device& device, const Layout& layout) : stream_(device.stream), layout_(layout) {
  std::vector<CategoricalColumn> categorical;
  for (uint32_t position = 0; position < layout.columns().size(); ++position) {
    const Column& column = layout.columns()[position];
    if (!column.categorical) continue;
    categorical.push_back({position, set_words_, key_count_});
    const auto words = static_cast<uint32_t>(bit_words(column.bins + 1U));
    set_words_ += words;
    longest_set_ = larger(longest_set_, words);
    if (column.bins > kSharedKeys) key_count_ += column.bins;
  }
  categorical_ = device.upload<CategoricalColumn>(categorical);
}

void Searcher::search(const StepView& step, const SearchRules& rules, Span<Family> families) {
  const size_t members = 2 * families.size();
  const auto numeric_blocks = static_cast<uint32_t>(divide_up(step.matrix.all_columns, kWarps));
  const Scratch scratch{categorical_,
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
