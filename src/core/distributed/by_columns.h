#pragma once

// Feature-parallel training. Each rank has all the rows, with their gradients and margins, and searches its own columns
// as one process would. No histogram is sent: only best splits, and which way rows go.

#include "core/distributed/learner.h"

namespace histboost::distributed {

// One rank's columns of a matrix, among the others'. Features are numbered through the ranks in order.
class ColumnShare {
 public:
  // All the ranks must make theirs together.
  ColumnShare(Context& context, const BinnedMatrix& matrix)
      : context_(context), ranks_(context.across_columns()), matrix_(matrix) {
    Message own;
    for (const FeatureCuts& cuts : matrix.cuts()) own.put(cuts.categorical(), cuts.values());
    for (const Bytes part : ranks_.gather("sharing cuts", own.bytes())) {
      firsts_.push_back(all_cuts_.size());
      for (MessageReader theirs(part); !theirs.is_done();) {
        bool categorical = false;
        std::vector<double> values;
        theirs.take(categorical, values);
        all_cuts_.emplace_back(categorical, std::move(values), std::nullopt);
      }
    }
  }

  Communicator ranks() const { return ranks_; }
  size_t rows() const { return matrix_.rows(); }
  size_t first_feature() const { return firsts_[ranks_.rank()]; }
  size_t features() const { return matrix_.cuts().size(); }
  const Cuts& all_cuts() const { return all_cuts_; }

  // `nodes` has each row's node. Moves the rows of the split ones on to their children, and notes their `sides`. The
  // rank that has a split's feature tells the others, in a bit a row.
  void partition_rows(Span<const RowPartition> partitions, Span<const uint32_t> sets, Span<int32_t> nodes,
                      Span<uint8_t> sides) const {
    struct NodeSplit {
      const RowPartition* partition = nullptr;
      size_t owner = SIZE_MAX;
    };
    // By node. Children are numbered after all others.
    std::vector<NodeSplit> splits(partitions[partitions.size() - 1].left);
    for (const RowPartition& partition : partitions)
      splits[partition.node] = {&partition, owner_of(partition.rule.feature)};
    const auto split_of = [&](size_t row) {
      return static_cast<size_t>(nodes[row]) < splits.size() ? splits[nodes[row]] : NodeSplit();
    };

    context_.parallel_for(matrix_.pages.size(), [&](size_t p, int) {
      const PageLease page(matrix_, p);
      for (size_t i = 0, row = page->first_row(); i < page->rows(); ++i, ++row) {
        const NodeSplit split = split_of(row);
        if (split.partition == nullptr || split.owner != ranks_.rank()) continue;
        const Rule& rule = split.partition->rule;
        const Column& column = matrix_.layout().column_of(rule.feature - first_feature());
        sides[row] = rule.goes_right(page->bin(column, i), sets.data());
      }
    });

    // Every rank knows which rank owns each row's split, so each sends bits for its own rows alone.
    std::vector<uint32_t> bits(bit_words(rows()));
    uint32_t count = 0;
    for (size_t row = 0; row < rows(); ++row) {
      if (split_of(row).owner != ranks_.rank()) continue;
      bits[count / 32] |= uint32_t{sides[row]} << (count % 32);
      ++count;
    }
    const std::vector<Bytes> parts =
        ranks_.gather("dividing rows", as_bytes<uint32_t>({bits.data(), bit_words(count)}));
    std::vector<uint32_t> read(ranks_.size());
    for (size_t row = 0; row < rows(); ++row) {
      const NodeSplit split = split_of(row);
      if (split.partition == nullptr) continue;
      sides[row] = has_bit(from_bytes<uint32_t>(parts[split.owner]).data(), read[split.owner]++);
      nodes[row] = split.partition->left + sides[row];
    }
  }

  // The node of the forest that each row ends at, from `root`. It takes an exchange a level.
  void find_leaves(const BinnedForest& forest, int32_t root, Span<int32_t> leaves) const {
    std::fill(leaves.begin(), leaves.end(), 0);
    const Buffer<uint8_t> sides(rows());
    std::vector<int32_t> reached{root};  // the rows hold indices into this list
    for (size_t next = 0;;) {
      std::vector<RowPartition> level;
      for (const size_t end = reached.size(); next < end; ++next) {
        const BinnedNode& node = forest.nodes[reached[next]];
        if (node.is_leaf()) continue;
        level.push_back({static_cast<int32_t>(next), static_cast<int32_t>(reached.size()), node.rule});
        reached.insert(reached.end(), {node.left, node.right});
      }
      if (level.empty()) break;
      partition_rows(level, forest.sets, leaves, sides);
    }
    for (int32_t& leaf : leaves) leaf = reached[leaf];
  }

 private:
  size_t owner_of(int32_t feature) const {
    return std::upper_bound(firsts_.begin(), firsts_.end(), static_cast<size_t>(feature)) - firsts_.begin() - 1;
  }

  Context& context_;
  Communicator ranks_;
  const BinnedMatrix& matrix_;
  std::vector<size_t> firsts_;  // by rank
  Cuts all_cuts_;
};

// Adds trees on the host. `kept` is where a back end keeps the values, if one does.
class ColumnMargins final : public Margins {
 public:
  ColumnMargins(const ColumnShare& share, Span<double> values, Margins* kept = nullptr)
      : share_(share), values_(values), kept_(kept) {}

  void add(const BinnedForest& forest) override {
    const size_t rows = share_.rows();
    const Buffer<int32_t> leaves(rows);
    for (const TreeRoot& tree : forest.trees) {
      share_.find_leaves(forest, tree.node, leaves);
      fetch(tree.output * rows, forest.leaf_size * rows);
      for (size_t k = 0; k < forest.leaf_size; ++k) {
        double* margins = &values_[(tree.output + k) * rows];
        for (size_t row = 0; row < rows; ++row) margins[row] += forest.value(leaves[row], k);
      }
      send(tree.output * rows, forest.leaf_size * rows);
    }
  }

  void find_leaves(const BinnedForest& tree, Span<int32_t> leaves) override { share_.find_leaves(tree, 0, leaves); }

  void fetch(size_t first, size_t count) override {
    if (kept_ != nullptr) kept_->fetch(first, count);
  }

  void send(size_t first, size_t count) override {
    if (kept_ != nullptr) kept_->send(first, count);
  }

 private:
  const ColumnShare& share_;
  Span<double> values_;
  Margins* kept_;
};

class ColumnSplitLearner final : public DistributedLearner {
 public:
  // `margins` are those that `own` was given.
  ColumnSplitLearner(const ColumnShare& share, std::unique_ptr<BinLearner> own, Span<double> margins)
      : DistributedLearner(share.ranks(), std::move(own)),
        share_(share),
        margins_(share, margins, &local_->margins()),
        capacity_(ranks_.allreduce("comparing memory", local_->histogram_capacity(), smaller<size_t>)),
        nodes_(share.rows()),
        sides_(share.rows()) {}

  Margins& margins() override { return margins_; }
  void add(const GrownTree& grown) override { margins_.add(grown.binned); }
  MaxGradient sample_root(size_t output, const RowSample& sample) override {
    return local_->sample_root(output, sample);
  }
  size_t histogram_capacity() const override { return capacity_; }

  std::vector<RoundingStats> round(size_t output, const FixedPoint& format) override {
    std::vector<RoundingStats> output_stats = local_->round(output, format);
    std::vector<double> summary{format.g_unit(), format.h_unit()};
    for (const RoundingStats& stats : output_stats) {
      summary.insert(summary.end(), {to_double(stats.total.g), to_double(stats.total.h), to_double(stats.magnitude)});
    }
    const std::vector<double> all = ranks_.concatenate<double>("comparing gradients", summary);
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i] == all[i % summary.size()]) continue;
      fail("Rank ", i / summary.size(), " has other gradients than rank 0. With the columns split, `objective` must ",
           "give the same ones on every rank.");
    }
    return output_stats;
  }

  void start_tree(const SplitParams& params, const FeatureSet& features) override {
    std::fill(nodes_.begin(), nodes_.end(), 0);
    tree_features_ = own_part(features);
    SplitParams own = params;
    if (!own.monotone.empty()) own.monotone = params.monotone.subspan(share_.first_feature(), share_.features());
    own.first_feature = share_.first_feature();
    local_->start_tree(own, *tree_features_);
  }

  void expand(Expansion& expansion, Span<const uint32_t> sets) override {
    if (!expansion.partitions.empty()) {
      share_.partition_rows(expansion.partitions, sets, nodes_, sides_);
      expansion.sides = sides_;
    }
    Features last;
    Features own;
    expansion.for_each_search([&](SplitSearch& search) {
      if (!search.features) return;
      if (search.features != last) own = own_part(*(last = search.features));
      search.features = own;
    });
    local_->expand(expansion, sets);
    expansion.for_each_search([&](SplitSearch& search) {
      if (search.best.feature >= 0) search.best.feature += static_cast<int32_t>(share_.first_feature());
    });
    choose_splits(expansion);
  }

 private:
  // This rank's features in a set, as its back end numbers them.
  Features own_part(const FeatureSet& features) const {
    std::vector<int32_t> ids;
    for (int32_t feature = 0; feature < static_cast<int32_t>(share_.features()); ++feature) {
      if (features.contains(static_cast<int32_t>(share_.first_feature()) + feature)) ids.push_back(feature);
    }
    return std::make_shared<const FeatureSet>(std::move(ids), bit_words(share_.features()));
  }

  const ColumnShare& share_;
  ColumnMargins margins_;
  size_t capacity_;
  Features tree_features_;
  Buffer<int32_t> nodes_;  // of each row, sampled or not
  Buffer<uint8_t> sides_;
};

}  // namespace histboost::distributed
