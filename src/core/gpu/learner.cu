#include "core/gpu/histogram/builder.cuh"
#include "core/gpu/lookahead.cuh"
#include "core/gpu/partition/partitioner.cuh"
#include "core/gpu/predict/margins.cuh"

namespace histboost::gpu {
namespace {

// Room for whole histograms of this many sums.
size_t room_for_histograms(const Stream& stream, size_t sums) {
  const size_t bytes = std::min(stream.free_bytes() / 8, size_t{2} << 30);
  return std::clamp<size_t>(bytes / (sums * sizeof(FixedPair)), 4, 2048) * sums;
}

// The GPU's learner. Rows, gradients and histograms stay on the device. An expansion costs one small copy, four to six
// launches and one wait. A uniform tree is left to the Lookahead.
class GpuLearner final : public BinLearner {
 public:
  GpuLearner(Device& device, const BinnedMatrix& matrix, const TrainingTask& task)
      : device_(device),
        layout_(matrix.layout()),
        leaf_size_(task.leaf_size),
        share_(partition_share(device.stream, task.rows())),
        gradients_(device, task),
        splitter_(device, layout_),
        lists_{DeviceArray<uint32_t>(task.rows()), DeviceArray<uint32_t>(task.rows())},
        histograms_(room_for_histograms(device.stream, layout_.slots() * leaf_size_)),
        margins_(device, matrix, task.margins, true),
        lookahead_(device, task, gradients_, splitter_, margins_) {
    prepare_histogram_kernels(device.stream, margins_.matrix().shape(0));
  }

  Margins& margins() override { return margins_; }
  void compute_gradients(const Objective& objective, size_t model) override {
    gradients_.compute(objective, model, margins_.values());
  }
  void set_gradients(size_t first_output, Span<const Gradient> gradients) override {
    gradients_.set(first_output, gradients);
  }
  bool compute_ranking_gradients(const LambdaRank& loss) override {
    return gradients_.compute(loss, margins_.values());
  }
  bool can_sample_by_gradient() const override { return true; }
  void sample_by_gradient(size_t output, double fraction, Random tree) override {
    gradients_.sample_by_gradient(output, fraction, tree);
  }
  void add(const GrownTree& grown) override { margins_.add(grown.binned); }

  // The last level's histograms must all fit at once.
  void begin_tree(const TreePlan& plan) override {
    const int levels = plan.params.max_depth;
    has_begun_ = plan.params.is_uniform() && levels < 32 && size_t{1} << (levels - 1) <= histogram_capacity() &&
                 slabs() == 1 && leaf_size_ == 1;
    if (has_begun_) lookahead_.begin(plan, memory());
  }

  bool take_tree(std::optional<size_t> column) override {
    looks_ahead_ = has_begun_;
    if (looks_ahead_) lookahead_.take();
    if (looks_ahead_ && column) lookahead_.add(*column);
    return looks_ahead_ && column;
  }

  void expect_format(double leaf_hessian) override {
    if (!looks_ahead_) gradients_.expect_format(leaf_hessian);
  }

  MaxGradient sample_root(size_t output, const RowSample& sample) override {
    if (looks_ahead_) return lookahead_.max_gradient();
    const MaxGradient max_gradient = gradients_.sample_root(margins_.matrix(), output, sample, lists_[0].data());
    segments_.clear();
    for (size_t slab = 0; slab < slabs(); ++slab) segments_.push_back({0, gradients_.sampled(slab), 0});
    return max_gradient;
  }

  std::vector<RoundingStats> round(size_t output, const FixedPoint& format) override {
    if (looks_ahead_) return {lookahead_.rounding(format)};
    return gradients_.round(margins_.matrix(), output, lists_[0].data(), format);
  }

  void start_tree(const SplitParams& params, const FeatureSet& features) override {
    if (looks_ahead_) return;
    monotone_.send(device_.stream, params.monotone);
    params_ = params;
    params_.monotone = monotone_.values();
    tree_features_ = &features;
  }

  size_t histogram_capacity() const override { return histograms_.size() / layout_.slots() / leaf_size_; }

  void expand(Expansion& expansion, Span<const uint32_t> sets) override {
    device_.context.checkpoint();
    if (looks_ahead_) return lookahead_.answer(expansion);
    expansion.partitions.empty() ? describe_rows({&expansion.pairs[0].searches[0].node, 1})
                                 : describe_partitions(expansion, sets);
    describe_pairs(expansion);
    const ExpansionView whole = send();
    device_.stream.copy(sides_.reserve(expansion.sides.size()), expansion.sides.data(), expansion.sides.size());
    const size_t count = partitions_.size() / slabs();
    uint32_t* left_ends = left_ends_.reserve(partitions_.size());
    margins_.matrix().for_each_slab(true, [&](size_t slab, const MatrixView& matrix) {
      const ExpansionView view = on_slab(whole, slab, matrix);
      launch_partition(device_.stream, expansion.sides.empty() ? view : by_sides(view),
                       {partition_blocks_[slab], share_, slab == 0});
      build_histograms(device_.stream, view, {slab == 0, left_ends + slab * count}, gradients_);
    });
    splitter_.search(whole, expansion.pairs);
    for (size_t i = 0; i < partitions_.size(); ++i) partitions_[i].left_end = left_ends[i];
    note_children(expansion);
  }

  void partition_rows(const Expansion& expansion, Span<const uint32_t> sets) override {
    if (expansion.partitions.empty()) return;
    describe_partitions(expansion, sets);
    const ExpansionView whole = send();
    margins_.matrix().for_each_slab(false, [&](size_t slab, const MatrixView& matrix) {
      launch_partition(device_.stream, on_slab(whole, slab, matrix), {partition_blocks_[slab], share_, false});
    });
    device_.stream.download<DevicePartition>(partitions_, whole.partitions.data());
    note_children(expansion);
  }

  size_t count_rows(int32_t node) override {
    size_t rows = 0;
    for (size_t slab = 0; slab < slabs(); ++slab) rows += segments_[node * slabs() + slab].size();
    return rows;
  }

  void sum_bins(Span<const int32_t> nodes, const BinSink& sink) override {
    for (size_t first = 0; first < nodes.size(); first += histogram_capacity()) {
      const size_t count = std::min(histogram_capacity(), nodes.size() - first);
      describe_nodes(nodes.subspan(first, count));
      const ExpansionView whole = send();
      launch_partition(device_.stream, whole, {0, share_});
      margins_.matrix().for_each_slab(true, [&](size_t slab, const MatrixView& matrix) {
        build_histograms(device_.stream, on_slab(whole, slab, matrix), {slab == 0}, gradients_);
      });
      const size_t layers = count * leaf_size_;
      const Span<FixedPair> sums(summed_.reserve(layers * layout_.slots()), layers * layout_.slots());
      device_.stream.download(sums, histograms_.data());
      device_.context.parallel_for(layers, [&](size_t layer, int) {
        for (const Column& column : layout_.columns()) {
          sink(first + layer / leaf_size_, layer % leaf_size_, column,
               &sums[layer * layout_.slots() + column.first_slot]);
        }
      });
    }
  }

 private:
  ExpansionView on_slab(const ExpansionView& whole, size_t slab, const MatrixView& matrix) {
    const size_t count = whole.partitions.size() / slabs();
    ExpansionView view = whole;
    view.matrix = matrix;
    view.partitions = whole.partitions.subspan(slab * count, count);
    for (uint32_t*& list : view.lists) list += matrix.first_row;
    return view;
  }

  // To the kernel that partitions, the rows' sides are the first column of one long page.
  ExpansionView by_sides(ExpansionView view) const {
    view.matrix.dense = sides_.data() + view.matrix.first_row;
    view.matrix.byte_columns = 1;
    view.matrix.page_shift = 31;
    return view;
  }

  void note_children(const Expansion& expansion) {
    const size_t count = expansion.partitions.size();
    if (count == 0) return;
    segments_.resize((expansion.partitions.back().left + 2) * slabs());
    for (size_t i = 0; i < partitions_.size(); ++i) {
      for (const int side : {0, 1}) {
        segments_[(expansion.partitions[i % count].left + side) * slabs() + i / count] = partitions_[i].child(side);
      }
    }
  }

  // For nodes whose rows are where they belong already.
  void describe_rows(Span<const int32_t> nodes) {
    partitions_.clear();
    partition_blocks_.assign(slabs(), 0);
    for (size_t slab = 0; slab < slabs(); ++slab) {
      for (const int32_t node : nodes)
        partitions_.push_back(DevicePartition::all_left(segments_[node * slabs() + slab]));
    }
  }

  // Each without a sibling.
  void describe_nodes(Span<const int32_t> nodes) {
    describe_rows(nodes);
    masks_ = tree_features_->bits;
    pairs_.assign(nodes.size(), DeviceSiblingPair());
    for (size_t i = 0; i < nodes.size(); ++i) {
      pairs_[i].histogram = pairs_[i].partition = static_cast<int32_t>(i);
      pairs_[i].parent_histogram = -1;
    }
  }

  void describe_partitions(const Expansion& expansion, Span<const uint32_t> sets) {
    const size_t count = expansion.partitions.size();
    partitions_.resize(count * slabs());
    partition_blocks_.assign(slabs(), 0);
    sets_.clear();
    for (size_t i = 0; i < count; ++i) {
      Rule rule = expansion.sides.empty() ? by_position(expansion.partitions[i].rule, layout_) : Rule::by_side();
      if (rule.is_categorical()) {
        const uint32_t* set = &sets[rule.set];
        rule.set = static_cast<int32_t>(sets_.size());
        sets_.insert(sets_.end(), set, set + bit_words(layout_.columns()[rule.feature].bins + 1U));
      }
      for (size_t slab = 0; slab < slabs(); ++slab) {
        const Segment rows = segments_[expansion.partitions[i].node * slabs() + slab];
        partitions_[slab * count + i] = {rule, rows, partition_blocks_[slab], rows.begin, rows.end};
        partition_blocks_[slab] += static_cast<uint32_t>(divide_up(rows.size(), share_));
      }
    }
  }

  void describe_pairs(const Expansion& expansion) {
    masks_ = tree_features_->bits;
    const FeatureSet* last = tree_features_;
    const auto offset_of = [&](const Features& features) {
      if (!features) return -1;
      if (features.get() != last) masks_.insert(masks_.end(), features->bits.begin(), features->bits.end());
      last = features.get();
      return static_cast<int32_t>(masks_.size() - features->bits.size());
    };

    pairs_.clear();
    totals_.clear();
    const bool is_root = expansion.partitions.empty();
    int32_t partition = 0;  // pairs come in the order of their partitions
    for (const SiblingPair& pair : expansion.pairs) {
      const auto& [first, second] = pair.searches;
      while (!is_root && expansion.partitions[partition].left + 1 < first.node) ++partition;
      DeviceSiblingPair& described = pairs_.emplace_back();
      for (const SplitSearch& search : pair.searches)
        totals_.insert(totals_.end(), search.totals.begin(), search.totals.end());
      totals_.resize(2 * leaf_size_ * pairs_.size());
      described.bounds = {first.bounds, second.bounds};
      described.randoms = {first.random, second.random};
      described.features = {offset_of(first.features), offset_of(second.features)};
      described.histogram = pair.histogram;
      described.parent_histogram = pair.parent_histogram;
      described.keep = pair.keep || leaf_size_ > 1;
      described.partition = partition;
      described.first_side = is_root ? 0 : first.node - expansion.partitions[partition].left;
    }
  }

  ExpansionView send() {
    staged_.clear();
    const size_t partitions = staged_.add<DevicePartition>(partitions_);
    const size_t pairs = staged_.add<DeviceSiblingPair>(pairs_);
    const size_t totals = staged_.add<GradientSum>(totals_);
    const size_t sets = staged_.add<uint32_t>(sets_);
    const size_t masks = staged_.add<uint32_t>(masks_);
    const size_t params = staged_.add<SplitParams>({&params_, 1});
    staged_.send(device_.stream);
    ExpansionView view = memory();
    view.partitions = {staged_.at<DevicePartition>(partitions), partitions_.size()};
    view.pairs = {staged_.at<DeviceSiblingPair>(pairs), pairs_.size()};
    view.totals = staged_.at<GradientSum>(totals);
    view.sets = staged_.at<uint32_t>(sets);
    view.masks = staged_.at<uint32_t>(masks);
    view.params = staged_.at<SplitParams>(params);
    return view;
  }

  // What every expansion has in common.
  ExpansionView memory() {
    ExpansionView view{};
    view.matrix = margins_.matrix().shape(0);
    view.lists = {lists_[0].data(), lists_[1].data()};
    view.histograms = histograms_.data();
    view.slots = layout_.slots();
    view.leaf_size = leaf_size_;
    return view;
  }

  size_t slabs() { return margins_.matrix().slabs(); }

  Device& device_;
  const Layout& layout_;
  size_t leaf_size_;
  uint32_t share_;  // of rows, for a block to partition
  RowGradients gradients_;
  Splitter splitter_;
  std::array<DeviceArray<uint32_t>, 2> lists_;
  DeviceArray<FixedPair> histograms_;
  GpuMargins margins_;  // after the large arrays, since its matrix takes the memory that is left
  Lookahead lookahead_;
  bool has_begun_ = false;    // whether the lookahead took on the last plan
  bool looks_ahead_ = false;  // and the current tree

  SplitParams params_;
  KeptCopy<int32_t> monotone_;
  const FeatureSet* tree_features_ = nullptr;
  std::vector<Segment> segments_;  // by node, and within that by slab

  // The current expansion.
  std::vector<DevicePartition> partitions_;  // by slab, and within that as in the expansion
  std::vector<uint32_t> partition_blocks_;   // by slab
  std::vector<DeviceSiblingPair> pairs_;
  std::vector<GradientSum> totals_;
  std::vector<uint32_t> sets_;
  std::vector<uint32_t> masks_;
  StagedCopy staged_;
  PinnedArray<uint32_t> left_ends_;  // for each of partitions_

  // What comes from other ranks, and what goes to them.
  DeviceArray<uint8_t> sides_;
  PinnedArray<FixedPair> summed_;
};

class GpuBackend final : public Backend {
 public:
  explicit GpuBackend(Context& context) : device_(context, context.placement()) {}

  std::unique_ptr<Margins> make_margins(const BinnedMatrix& matrix, Span<double> margins) override {
    device_.stream.make_current();  // a table on another GPU may have been binned since
    return std::make_unique<GpuMargins>(device_, matrix, margins, false);
  }

  std::unique_ptr<BinLearner> make_learner(const BinnedMatrix& matrix, Span<const uint8_t> /*has_missing*/,
                                           const TrainingTask& task) override {
    device_.stream.make_current();
    return std::make_unique<GpuLearner>(device_, matrix, task);
  }

 private:
  Device device_;
};

}  // namespace

bool built_with_cuda() { return true; }

Inventory find_devices() { return Stream::inventory(); }

std::unique_ptr<Backend> make_backend(Context& context) { return std::make_unique<GpuBackend>(context); }

}  // namespace histboost::gpu
