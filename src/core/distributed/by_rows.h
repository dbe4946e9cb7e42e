#pragma once

// Data-parallel training. Each rank builds histograms of its rows. The tree's features are divided among the ranks, and
// each receives, adds up and searches the sums of its own (a reduce-scatter). So a sum crosses the network once.

#include "core/cpu/split/reduced_splitter.h"
#include "core/distributed/histogram_exchange.h"
#include "core/distributed/learner.h"

namespace histboost::distributed {

class RowSplitLearner final : public DistributedLearner {
 public:
  // `has_missing` covers the rows of all the ranks.
  RowSplitLearner(Context& context, std::unique_ptr<BinLearner> local, const Layout& layout,
                  Span<const uint8_t> has_missing, size_t leaf_size)
      : DistributedLearner(context.across_rows(), std::move(local)),
        histogram_bytes_(layout.slots() * leaf_size * sizeof(FixedPair)),
        exchange_(ranks_, layout, leaf_size, context.simd()),
        splitter_(context, layout, has_missing, leaf_size) {}

  Margins& margins() override { return local_->margins(); }
  void add(const GrownTree& grown) override { local_->add(grown); }

  MaxGradient sample_root(size_t output, const RowSample& sample) override {
    return ranks_.allreduce("measuring gradients", local_->sample_root(output, sample));
  }

  std::vector<RoundingStats> round(size_t output, const FixedPoint& format) override {
    planes_ = format.planes();
    std::vector<RoundingStats> output_stats = local_->round(output, format);
    ranks_.allreduce_each<RoundingStats>("rounding gradients", output_stats);
    return output_stats;
  }

  void start_tree(const SplitParams& params, const FeatureSet& features) override {
    local_->start_tree(params, features);
    splitter_.start_tree(params, exchange_.assign_features(features));
  }

  // It bounds an expansion's messages, and must be the same on every rank.
  size_t histogram_capacity() const override {
    return std::clamp<size_t>((size_t{256} << 20) / histogram_bytes_, 4, 4096);
  }

  void expand(Expansion& expansion, Span<const uint32_t> sets) override {
    local_->partition_rows(expansion, sets);
    const std::vector<int32_t> nodes = choose_built(expansion.pairs);
    local_->sum_bins(nodes, [&](auto... sums) { exchange_.put(sums...); });
    exchange_.all_to_all();
    splitter_.run(expansion.pairs, [&](auto... slots) { exchange_.reduce(slots...); });
    choose_splits(expansion);
  }

 private:
  // Picks the siblings with fewer rows over all the ranks, and prepares to exchange their histograms.
  std::vector<int32_t> choose_built(Span<SiblingPair> pairs) {
    std::vector<std::array<uint32_t, 2>> own(pairs.size());
    for (size_t i = 0; i < pairs.size(); ++i) {
      for (int sibling = 0; sibling < pairs[i].size(); ++sibling) {
        own[i][sibling] = static_cast<uint32_t>(local_->count_rows(pairs[i].searches[sibling].node));
      }
    }
    const auto counts = ranks_.concatenate<std::array<uint32_t, 2>>("counting nodes' rows", own);

    std::vector<int32_t> nodes;
    std::vector<uint8_t> packs(counts.size());
    for (size_t i = 0; i < pairs.size(); ++i) {
      int64_t excess = 0;
      for (size_t at = i; at < counts.size(); at += pairs.size()) excess += int64_t{counts[at][0]} - counts[at][1];
      const int built = pairs[i].built = pairs[i].size() == 2 && excess > 0 ? 1 : 0;
      nodes.push_back(pairs[i].searches[built].node);
      for (size_t at = i; at < counts.size(); at += pairs.size()) {
        packs[at] = planes_ == 1 && counts[at][built] <= kPackedRows;
      }
    }
    exchange_.start_expansion(std::move(packs));
    return nodes;
  }

  size_t histogram_bytes_;
  HistogramExchange exchange_;
  cpu::ReducedSplitter splitter_;
  int planes_ = 1;
};

}  // namespace histboost::distributed
