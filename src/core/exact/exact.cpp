#include "core/exact/exact.h"

#include "core/exact/scanned_rows.h"

namespace histboost::exact {
namespace {

// Halfway between two values, and at a float32's boundary if that too parts them.
double threshold_between(double low, double high) {
  const double middle = low / 2 + high / 2;
  for (const double threshold : {float32_boundary(middle), middle}) {
    if (low < threshold && threshold <= high) return threshold;
  }
  return high;
}

// The exact greedy algorithm: one thread searches all of an expansion's nodes in one pass along a sorted column.
class alignas(64) ColumnScan {
 public:
  // `sizes` has the number of rows in each search's node.
  ColumnScan(const SplitParams& params, const ScannedRows& rows, Span<SplitSearch* const> searches,
             Span<const uint32_t> sizes)
      : params_(params), rows_(rows), searches_(searches), sizes_(sizes), best_(searches.size()) {}

  void scan(int32_t feature, const SortedColumn& column, const FeatureCuts& cuts) {
    feature_ = feature;
    cuts_ = &cuts;
    direction_ = params_.monotone.empty() ? 0 : params_.monotone[feature];
    progress_.assign(searches_.size(), {});
    for (size_t i = 0; i < searches_.size(); ++i) {
      progress_[i].total = searches_[i]->totals[0];
      progress_[i].least_score = searches_[i]->features->contains(feature) ? kNearly * best_[i].score : kInfinity;
    }

    const auto pass_entry = [this, lambda = params_.loss.lambda()](size_t search, uint32_t bin, GradientSum sums) {
      pass(search, bin, sums, lambda);
    };
    const Span<const Entry> entries = column.entries;
    const Entry* above = entries.begin();

    // The rows with no entry are whatever the entries leave of a node, and they are passed all at once.
    if (entries.size() < rows_.size()) {
      rows_.for_each(entries.begin(), entries.end(), [&](size_t search, uint32_t, GradientSum sums) {
        progress_[search].stored = progress_[search].stored + sums;
        ++progress_[search].entries;
      });
      above = std::partition_point(above, entries.end(), [&](Entry entry) { return entry.bin < column.default_bin; });
      rows_.for_each(entries.begin(), above, pass_entry);
      for (size_t i = 0; i < searches_.size(); ++i) {
        const Progress& at = progress_[i];
        if (at.entries < sizes_[i]) pass_entry(i, column.default_bin, searches_[i]->totals[0] - at.stored);
      }
    }
    rows_.for_each(above, entries.end(), pass_entry);

    // A rule is in terms of all the bins, since rows outside the sample may have values between those of the node.
    for (Split& best : best_) {
      if (best.feature != feature || best.bin == 0) continue;
      const std::vector<double>& values = cuts.values();
      best.threshold = threshold_between(values[best.bin - 1], *best.threshold);
      best.bin = static_cast<int32_t>(std::lower_bound(values.begin(), values.end(), *best.threshold) - values.begin());
    }
  }

  // For each search, among the columns so far.
  std::vector<Split>& best() { return best_; }

 private:
  using Entry = SortedColumn::Entry;

  // Far more than rounding can take from a score.
  static constexpr double kNearly = 1 - 0x1p-40;

  // A node's progress along the column.
  struct alignas(64) Progress {
    GradientSum through;
    GradientSum missing;
    GradientSum total;
    double least_score = 0;  // no split that scores less can be the best
    uint32_t bin = 0;        // the last that it had rows in
    bool has_missing = false;
    GradientSum stored;  // the sums and the number of all its entries
    uint32_t entries = 0;

    // No penalty or constraint raises a score above this plain one. It takes no division, and rules out nearly all.
    bool may_be_best(GradientSum left, double lambda) const {
      const GradientSum right = total - left;
      const double a = left.h + lambda;
      const double b = right.h + lambda;
      return !(left.g * left.g * b + right.g * right.g * a < least_score * (a * b));
    }
  };

  // Adds some of a node's rows to its left side. If they open a new bin, the split before them is evaluated first.
  void pass(size_t search, uint32_t bin, GradientSum sums, double lambda) {
    Progress& at = progress_[search];
    const GradientSum through = at.through;
    const auto is_promising = [&] {
      return at.may_be_best(through, lambda) || (at.has_missing && at.may_be_best(through - at.missing, lambda));
    };
    if (bin != at.bin && is_promising()) evaluate(search, bin);
    at.bin = bin;
    at.through = through + sums;
    if (bin != kMissingBin) return;
    at.missing = at.through;
    at.has_missing = true;
  }

  // If the split before `bin` is the best so far, it keeps that bin's value in its threshold for now.
  __attribute__((noinline)) void evaluate(size_t search, uint32_t bin) {
    if (!searches_[search]->features->contains(feature_)) return;
    Progress& at = progress_[search];
    Split& best = best_[search];
    const auto last = static_cast<int32_t>(at.bin);
    const LeafLoss loss = params_.loss.constrained(searches_[search]->bounds, direction_);
    SplitEvaluator(loss, feature_, static_cast<int32_t>(cuts_->bins()), at.total, at.missing, best)
        .threshold(last, at.through);
    if (best.feature == feature_ && best.bin == last) best.threshold = last > 0 ? cuts_->values()[bin - 1] : -kInfinity;
    at.least_score = kNearly * best.score;
  }

  const SplitParams& params_;
  const ScannedRows& rows_;
  Span<SplitSearch* const> searches_;
  Span<const uint32_t> sizes_;
  std::vector<Split> best_;

  // The current column.
  int32_t feature_ = 0;
  const FeatureCuts* cuts_ = nullptr;
  std::vector<Progress> progress_;
  int32_t direction_ = 0;
};

// Moves each row down to a child, unless its node is a leaf or negative. Returns whether any moved.
bool step_down(Context& context, const SortedColumns& data, Span<const BinnedNode> nodes, std::vector<int32_t>& at) {
  const auto child = [](const BinnedNode& node, uint32_t bin) {
    return node.left + node.rule.above(bin) * (node.right - node.left);
  };
  const std::vector<int32_t> from = at;
  context.parallel_blocks(at.size(), 8192, [&](size_t begin, size_t end, int) {
    for (size_t row = begin; row < end; ++row) {
      if (at[row] < 0 || nodes[at[row]].is_leaf()) continue;
      const BinnedNode& node = nodes[at[row]];
      const SortedColumn& column = data.columns[node.rule.feature];
      at[row] = child(node, column.bins.empty() ? column.default_bin : column.bins[row]);
    }
  });
  // The other columns' entries put right the rows that are not in their default bins.
  std::vector<uint8_t> is_used(data.columns.size());
  for (const int32_t node : from) {
    if (node >= 0 && !nodes[node].is_leaf()) is_used[nodes[node].rule.feature] = 1;
  }
  context.parallel_for(is_used.size(), [&](size_t feature, int) {
    if (is_used[feature] == 0 || !data.columns[feature].bins.empty()) return;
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
    rows_.clear_gradients();
    for (size_t row = 0; row < data_.rows; ++row) {
      if (node_of_[row] < 0) continue;
      const RoundingStats own = format.round(gradients_[output * data_.rows + row]);
      rows_.set_gradient(row, own.total);
      stats = stats + own;
    }
    return {stats};
  }

  void start_tree(const SplitParams& params, const FeatureSet& features) override {
    params_ = params;
    features_ = &features;
  }

  // It keeps none, but this also limits the searches of an expansion.
  size_t histogram_capacity() const override { return ScannedRows::kNoSearch / 2; }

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
    std::vector<uint32_t> search_of(nodes_.size(), ScannedRows::kNoSearch);
    for (size_t i = 0; i < searches.size(); ++i) search_of[searches[i]->node] = static_cast<uint32_t>(i);
    std::vector<uint32_t> sizes(searches.size());
    for (size_t row = 0; row < data_.rows; ++row) {
      const uint32_t search = node_of_[row] < 0 ? ScannedRows::kNoSearch : search_of[node_of_[row]];
      rows_.set_search(row, search);
      if (search != ScannedRows::kNoSearch) ++sizes[search];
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
  ScannedRows rows_;
};

}  // namespace

std::unique_ptr<Learner> make_learner(Context& context, const SortedColumns& data, const TrainingTask& task) {
  return std::make_unique<ExactLearner>(context, data, task);
}

}  // namespace histboost::exact
