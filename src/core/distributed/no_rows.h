#pragma once

#include <vector>

#include "core/backend/backend.h"

namespace histboost::distributed {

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
  void fetch(size_t, size_t) override {}
  void send(size_t, size_t) override {}

  const Layout& layout_;
  size_t leaf_size_;
  std::vector<FixedPair> zeros_ = std::vector<FixedPair>(kMostBins + 1);
};

}  // namespace histboost::distributed
