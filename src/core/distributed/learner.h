#pragma once

// What row-split and column-split training have in common. Both wrap a back end's own learner. Every rank searches some
// of the features, all agree on the best splits, and so each runs the same grower on the same results.

#include "core/backend/backend.h"

namespace histboost::distributed {

class DistributedLearner : public Learner {
 public:
  DistributedLearner(Communicator ranks, std::unique_ptr<BinLearner> local) : ranks_(ranks), local_(std::move(local)) {}

  void compute_gradients(const Objective& objective, size_t model) override {
    local_->compute_gradients(objective, model);
  }
  void set_gradients(size_t first_output, Span<const Gradient> gradients) override {
    local_->set_gradients(first_output, gradients);
  }

 protected:
  // Gives each search the best of the ranks' answers.
  void choose_splits(Expansion& expansion) const {
    Message own;
    expansion.for_each_search(
        [&](const SplitSearch& search) { own.put(Candidate(search.best), search.best.right_bins, search.best.lefts); });
    for (const Bytes part : ranks_.gather("choosing splits", own.bytes())) {
      MessageReader theirs(part);
      expansion.for_each_search([&](SplitSearch& search) {
        Candidate candidate;
        std::vector<uint32_t> right_bins;
        std::vector<GradientSum> lefts;
        theirs.take(candidate, right_bins, lefts);
        if (candidate.beats(search.best))
          search.best = {candidate, std::move(right_bins), std::move(lefts), std::nullopt};
      });
    }
  }

  Communicator ranks_;
  std::unique_ptr<BinLearner> local_;
};

// Takes the place of a back end's learner on a rank that has no rows. All its sums are zero.
class NoRows final : public BinLearner, Margins {
 public:
  NoRows(const BinnedMatrix& matrix, size_t leaf_size) : layout_(matrix.layout()), leaf_size_(leaf_size) {}

  Margins& margins() override { return *this; }
  void compute_gradients(const Objective&, size_t) override {}
  void set_gradients(size_t, Span<const Gradient>) override {}
  MaxGradient sample_root(size_t, const RowSample&) override { return {}; }
  std::vector<RoundingStats> round(size_t, const FixedPoint&) override {
    return std::vector<RoundingStats>(leaf_size_);
  }
  void start_tree(const SplitParams&, const FeatureSet&) override {}
  size_t histogram_capacity() const override { return SIZE_MAX; }
  void expand(Expansion&, Span<const uint32_t>) override {}
  void partition_rows(const Expansion&, Span<const uint32_t>) override {}
  size_t count_rows(int32_t) override { return 0; }
  void add(const GrownTree&) override {}

  void sum_bins(Span<const int32_t> nodes, const BinSink& sink) override {
    for (size_t i = 0; i < nodes.size() * leaf_size_; ++i) {
      for (const Column& column : layout_.columns()) sink(i / leaf_size_, i % leaf_size_, column, zeros_.data());
    }
  }

 private:
  void add(const BinnedForest&) override {}
  void find_leaves(const BinnedForest&, Span<int32_t>) override {}

  const Layout& layout_;
  size_t leaf_size_;
  std::vector<FixedPair> zeros_ = std::vector<FixedPair>(kMostBins + 1);
};

}  // namespace histboost::distributed
