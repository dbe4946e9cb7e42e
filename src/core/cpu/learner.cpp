#include "core/cpu/cpu.h"
#include "core/cpu/histogram/roots.h"
#include "core/cpu/predict/margins.h"
#include "core/cpu/split/splitter.h"

namespace histboost::cpu {
namespace {

class CpuLearner final : public BinLearner {
 public:
  CpuLearner(Context& context, const BinnedMatrix& matrix, std::shared_ptr<const Tiles> tiles, const TrainingTask& task)
      : context_(context),
        matrix_(matrix),
        task_(task),
        tiles_(std::move(tiles)),
        margins_(context, matrix, task.margins),
        rows_(matrix, context.threads()),
        gradients_(context, task),
        splitter_(context, *tiles_, task.leaf_size, gradients_, rows_) {}

  // Learners that read a file at different places would take its pages from each other.
  bool can_fork() const override { return !matrix_.file; }
  std::unique_ptr<Learner> fork(Context& context) const override {
    return std::make_unique<CpuLearner>(context, matrix_, tiles_, task_);
  }

  Margins& margins() override { return margins_; }
  void compute_gradients(const Objective& objective, size_t model) override {
    new_gradients().compute(objective, model);
  }
  void set_gradients(size_t first_output, Span<const Gradient> gradients) override {
    new_gradients().set(first_output, gradients);
  }
  void borrow_gradients(Span<const Gradient> gradients) override { new_gradients().borrow(gradients); }

  bool can_sample_by_gradient() const override { return true; }
  void sample_by_gradient(size_t output, double fraction, Random tree) override {
    new_gradients().sample_by_gradient(output, fraction, tree);
  }

  void expect_roots(double share) override {
    if (task_.leaf_size > 1 || !RootHistograms::repay(context_, *tiles_, task_.outputs, share)) return;
    if (!own_roots_) own_roots_.emplace(context_, *tiles_, task_.outputs);
    own_roots_->build(gradients_.exact());
    roots_ = &*own_roots_;
  }
  void borrow_roots(const Learner& original) override { roots_ = static_cast<const CpuLearner&>(original).roots_; }

  MaxGradient sample_root(size_t output, const RowSample& sample) override {
    root_ = roots_ != nullptr && sample.draws_all() ? roots_->of(output) : nullptr;
    return gradients_.sample_root(output, sample, rows_, margins_.partitioners());
  }
  std::vector<RoundingStats> round(size_t output, const FixedPoint& format) override {
    return gradients_.round(output, rows_, format);
  }
  void start_tree(const SplitParams& params, const FeatureSet& features) override {
    splitter_.start_tree(params, features, gradients_.planes(0).count == 1 ? root_ : nullptr);
  }
  size_t histogram_capacity() const override { return splitter_.capacity(); }

  void expand(Expansion& expansion, Span<const uint32_t> sets) override {
    partition_rows(expansion, sets);
    splitter_.run(expansion.pairs);
  }

  void partition_rows(const Expansion& expansion, Span<const uint32_t> sets) override {
    if (expansion.partitions.empty()) return;
    rows_.reserve_nodes(expansion.partitions.back().left + 2);
    for_each_stripe([&](const Page& page, size_t stripe, RowPartitioner& partitioner) {
      for (const RowPartition& partition : expansion.partitions) {
        const Span<PageRow> rows = rows_.of(partition.node, stripe);
        const size_t left = expansion.sides.empty() ? partitioner.partition(page, partition.rule, sets.data(), rows)
                                                    : partitioner.partition(&expansion.sides[page.first_row()], rows);
        rows_.split(partition.node, stripe, partition.left, left);
      }
    });
  }

  size_t count_rows(int32_t node) override { return rows_.count(node); }
  void sum_bins(Span<const int32_t> nodes, const BinSink& sink) override { splitter_.sum_bins(nodes, sink); }

  // The sampled rows go on from where growing left them, and the others start from the root.
  void add(const GrownTree& grown) override {
    for_each_stripe([&](const Page& page, size_t stripe, RowPartitioner& partitioner) {
      partitioner.find_leaves(page, grown.binned, 0, rows_.left_out(stripe));
      for (const auto& [rows, node] : grown.rows_at) {
        partitioner.find_leaves(page, grown.binned, node, rows_.of(rows, stripe));
      }
      const Stripe& own = rows_.stripes()[stripe];
      partitioner.add_leaf_values(grown.binned, own.first, own.rows, margins_.of(page, grown.binned.trees[0].output),
                                  matrix_.rows());
    });
  }

 private:
  RowGradients& new_gradients() {
    roots_ = nullptr;
    return gradients_;
  }

  // Calls body(page, stripe, partitioner) on all threads.
  template <class Body>
  void for_each_stripe(const Body& body) {
    rows_.for_each_stripe(context_, [&](size_t stripe, int thread) {
      const PageLease page(matrix_, rows_.stripes()[stripe].page);
      body(*page, stripe, margins_.partitioners()[thread]);
    });
  }

  Context& context_;
  const BinnedMatrix& matrix_;
  const TrainingTask& task_;
  std::shared_ptr<const Tiles> tiles_;
  CpuMargins margins_;
  NodeRows rows_;
  RowGradients gradients_;
  Splitter splitter_;
  std::optional<RootHistograms> own_roots_;
  const RootHistograms* roots_ = nullptr;  // those or borrowed ones, while they are of the present gradients
  const Histogram* root_ = nullptr;        // the current tree's among them
};

class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(Context& context) : context_(context) {}

  std::unique_ptr<Margins> make_margins(const BinnedMatrix& matrix, Span<double> margins) override {
    return std::make_unique<CpuMargins>(context_, matrix, margins);
  }

  std::unique_ptr<BinLearner> make_learner(const BinnedMatrix& matrix, Span<const uint8_t> has_missing,
                                           const TrainingTask& task) override {
    return std::make_unique<CpuLearner>(context_, matrix, std::make_shared<Tiles>(context_, matrix, has_missing), task);
  }

 private:
  Context& context_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Context& context) { return std::make_unique<CpuBackend>(context); }

}  // namespace histboost::cpu
