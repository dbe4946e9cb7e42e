#include "core/exact/exact.h"

#include "core/exact/column_scan.h"

namespace histboost::exact {
namespace {

// Moves each row down to a child, unless its node is a leaf or negative. Returns whether any moved.
bool step_down(Context& context, const SortedColumns& data, Span<const BinnedNode> nodes, std::vector<int32_t>& at) {
  const auto child = [](const BinnedNode& node, uint32_t bin) { return node.rule.above(bin) ? node.right : node.left; };
  const std::vector<int32_t> from = at;
  std::vector<uint8_t> is_used(data.columns.size());
  for (int32_t& node : at) {
    if (node < 0 || nodes[node].is_leaf()) continue;
    is_used[nodes[node].rule.feature] = 1;
    node = child(nodes[node], data.columns[nodes[node].rule.feature].default_bin);
  }
  context.parallel_for(is_used.size(), [&](size_t feature, int) {
    if (is_used[feature] == 0) return;
    for (const auto [row, bin] : data.columns[feature].entries) {
      if (from[row] < 0) continue;
      const BinnedNode& node = nodes[from[row]];
      if (!node.is_leaf() && static_cast<size_t>(node.rule.feature) == feature) at[row] = child(node, bin);
    }
  });
  return at != from;
}

class ExactLearner final : public Learner, Margins {
 public:
  ExactLearner(Context& context, const SortedColumns& data, const TrainingTask& task)
      : context_(context), data_(data), task_(task), gradients_(task.cells()), node_of_(data.rows), rows_(data.rows) {}

  Margins& margins() override { return *this; }
  void add(const GrownTree& grown) override { add(grown.binned); }

  void add(const BinnedForest& forest) override {
    for (const TreeRoot& tree : forest.trees) {
      double* margin = &task_.margins[tree.output * data_.rows];
      for (const int32_t leaf : leaves_from(forest, tree.node)) *margin++ += forest.nodes[leaf].value;
    }
  }

  void find_leaves(const BinnedForest& tree, Span<int32_t> leaves) override {
    std::copy_n(leaves_from(tree, 0).begin(), leaves.size(), leaves.begin());
  }

  void compute_gradients(const Objective& objective, size_t model) override {
    Objective own = objective;
    histboost::compute_gradients(context_, own, task_.infos[model], task_.margins_of(model), {}, gradients_.data());
  }

  void set_gradients(size_t first_output, Span<const Gradient> gradients) override {
    std::copy(gradients.begin(), gradients.end(), &gradients_[first_output * data_.rows]);
  }

  // Idle rows are always left out, so that they cannot place a threshold.
  MaxGradient sample_root(size_t output, const RowSample& sample) override {
    MaxGradient max_gradient;
    for (size_t row = 0; row < data_.rows; ++row) {
      const MaxGradient own = MaxGradient::of(&gradients_[output * data_.rows + row], 0, 1);
      node_of_[row] = sample.draws(row) && !own.is_zero() ? 0 : -1;
      if (node_of_[row] == 0) max_gradient = max_gradient + own;
    }
    nodes_.assign(1, {});
    return max_gradient;
  }

  std::vector<RoundingStats> round(size_t output, const FixedPoint& format) override {
    RoundingStats stats;
    for (size_t row = 0; row < data_.rows; ++row) {
      if (node_of_[row] < 0) continue;
      const RoundingStats own = format.round(gradients_[output * data_.rows + row]);
      rows_[row].sums = to_sums(own.total);
      stats = stats + own;
    }
    return {stats};
  }

  void start_tree(const SplitParams& params, const FeatureSet& features) override {
    params_ = params;
    features_ = &features;
  }

  size_t histogram_capacity() const override { return INT32_MAX; }  // it keeps none

  void expand(Expansion& expansion, Span<const uint32_t> /*sets*/) override {
    for (const RowPartition& partition : expansion.partitions) {
      nodes_.resize(partition.left + 2);
      nodes_[partition.node] = {partition.rule, partition.left, partition.left + 1};
    }
    step_down(context_, data_, nodes_, node_of_);

    std::vector<SplitSearch*> searches;
    expansion.for_each_search([&](SplitSearch& search) {
      if (search.features) searches.push_back(&search);
    });
    const std::vector<uint32_t> sizes = assign_rows(searches);
    std::vector<ColumnScan> scans(context_.threads(), ColumnScan(params_, rows_, searches, sizes));
    context_.parallel_for(features_->ids.size(), [&](size_t i, int thread) {
      const int32_t feature = features_->ids[i];
      scans[thread].scan(feature, data_.columns[feature], data_.cuts[feature]);
    });
    for (ColumnScan& scan : scans) {
      for (size_t i = 0; i < searches.size(); ++i) {
        if (scan.best()[i].beats(searches[i]->best)) searches[i]->best = scan.best()[i];
      }
    }
  }

 private:
  std::vector<int32_t> leaves_from(const BinnedForest& forest, int32_t root) const {
    std::vector<int32_t> at(data_.rows, root);
    while (step_down(context_, data_, forest.nodes, at)) continue;
    return at;
  }

  // Tells each row its search, and returns how many rows each has.
  std::vector<uint32_t> assign_rows(const std::vector<SplitSearch*>& searches) {
    std::vector<int32_t> search_of(nodes_.size(), -1);
    for (size_t i = 0; i < searches.size(); ++i) search_of[searches[i]->node] = static_cast<int32_t>(i);
    std::vector<uint32_t> sizes(searches.size());
    for (size_t row = 0; row < data_.rows; ++row) {
      rows_[row].search = node_of_[row] < 0 ? -1 : search_of[node_of_[row]];
      if (rows_[row].search >= 0) ++sizes[rows_[row].search];
    }
    return sizes;
  }

  Context& context_;
  const SortedColumns& data_;
  const TrainingTask& task_;
  std::vector<Gradient> gradients_;

  // The current tree.
  SplitParams params_;
  const FeatureSet* features_ = nullptr;
  std::vector<BinnedNode> nodes_;  // by the grower's numbers
  std::vector<int32_t> node_of_;   // negative for a row outside the sample
  std::vector<ScannedRow> rows_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(Context& context, const SortedColumns& data, const TrainingTask& task) {
  return std::make_unique<ExactLearner>(context, data, task);
}

}  // namespace histboost::exact
