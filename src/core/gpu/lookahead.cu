#include "core/gpu/histogram/builder.cuh"
#include "core/gpu/lookahead.cuh"

namespace histboost::gpu {
namespace {

// An event keeps the next kernel from starting early, and the host has next to nothing to do for the levels above this.
constexpr uint32_t kFirstMarked = 6;

struct RootTask {
  TreeScalars params;
  Span<const int32_t> monotone;
  FormatChoice format;
  Random threshold_draws;
  const SampleStats* sample;
  Span<const RoundingStats> block_stats;

  NodeRules* rules;
  GradientSum* total;
  RootStats* host_stats;
};

// The first block describes the root, and the others clear its histogram. If the gradients must be rounded again, or
// are not finite, the root is left idle, and the levels that have been queued do nothing.
__global__ void __launch_bounds__(kCompactThreads) start_root(ExpansionView view, RootTask task) {
  await_previous_kernel();
  if (blockIdx.x > 0) return view.clear(0, blockIdx.x - 1);
  const SampleStats sample = *task.sample;
  RoundingStats stats;
  for (size_t i = threadIdx.x; i < task.block_stats.size(); i += kCompactThreads) stats = stats + task.block_stats[i];
  const FixedPoint format = task.format.for_sample(sample);
  if (threadIdx.x == kWarp) *task.rules = NodeRules(task.params, task.monotone, format);
  stats = block_reduce<kCompactThreads>(stats);
  if (threadIdx.x != 0) return;

  *task.host_stats = {sample, stats};
  *task.total = to_sums(stats.total);
  const bool is_settled = sample.max_gradient.is_finite() && !FixedPoint(format).refine({&stats, 1});
  view.partitions[0] = DevicePartition::all_left({0, is_settled ? sample.rows : 0, 0});
  DeviceSiblingPair root{};
  root.randoms[0] = task.threshold_draws.fork(0);
  root.features = {0, -1};
  root.histogram = is_settled ? 0 : -1;
  root.parent_histogram = -1;
  root.keep = true;
  view.pairs[0] = root;
}

DeviceArray<TreeRoot> roots_by_column(Device& device, size_t columns) {
  std::vector<TreeRoot> roots(columns);
  for (size_t i = 0; i < columns; ++i) roots[i] = {0, static_cast<int32_t>(i)};
  return device.upload<TreeRoot>(roots);
}

}  // namespace

Lookahead::Lookahead(Device& device, const TrainingTask& task, RowGradients& gradients, Splitter& splitter,
                     GpuMargins& margins)
    : stream_(device.stream),
      gradients_(gradients),
      splitter_(splitter),
      margins_(margins),
      all_features_(all_features(margins.matrix().layout().columns().size())),
      roots_(roots_by_column(device, task.outputs * task.infos.size())) {}

void Lookahead::begin(const TreePlan& plan, const ExpansionView& memory) {
  has_next_ = true;
  params_ = plan.params;
  output_ = plan.output;
  threshold_draws_ = stream(plan.random, Draw::thresholds);
  monotone_.send(stream_, plan.params.monotone_constraints);
  const ColumnSampler columns(all_features_, plan.params, plan.random);
  mask_.send(stream_, columns.for_tree().bits);

  const size_t pairs = size_t{1} << (params_.max_depth - 1);
  view_ = memory;
  view_.partitions = {partitions_.reserve(pairs + 1) + pairs, 1};
  view_.pairs = {pairs_.reserve(pairs), 1};
  view_.totals = totals_.reserve(2 * pairs);
  view_.sets = sets_.reserve(2 * pairs * splitter_.longest_set());
  view_.masks = mask_.values().data();
  view_.params = &rules_.reserve(1)->search();
  nodes_.reserve(4 * pairs);

  gradients_.queue_draw(margins_.matrix(), output_, plan.sample, view_.lists[0]);
  queue_root(FormatChoice(params_.leaf_hessian()));
  if (!needs_digits_) queue_levels();
}

void Lookahead::queue_root(FormatChoice format) {
  const size_t blocks = gradients_.round_blocks();
  gradients_.queue_rounding(margins_.matrix(), output_, view_.lists[0], format, block_stats_.reserve(blocks), nullptr);
  const RootTask task{params_,
                      monotone_.values(),
                      format,
                      threshold_draws_,
                      gradients_.sample_on_device(),
                      {block_stats_.data(), blocks},
                      rules_.data(),
                      totals_.data(),
                      root_stats_.reserve(1)};
  stream_.launch_early(start_root, {dim3(1 + view_.clearers()), kCompactThreads}, view_, task);
  stream_.record(rounded_);
}

void Lookahead::queue_levels() {
  const auto levels = static_cast<uint32_t>(params_.max_depth);
  Findings& own = findings_[1 - current_];
  splitter_.reserve(own.splits, size_t{1} << levels);
  while (own.searched.size() < levels) own.searched.emplace_back();
  own.levels = levels;

  ExpansionView view = view_;
  const uint32_t share = partition_share(stream_, view.matrix.rows);
  for (uint32_t level = 0, nodes = 1; level < levels; ++level, nodes *= 2) {
    const NextLevel next{nodes,
                         levels - 1 - level,
                         share,
                         rules_.data(),
                         threshold_draws_,
                         partitions_.data() + NextLevel::first_place(nodes),
                         pairs_.data() + nodes,
                         totals_.data() + 2 * nodes,
                         sets_.data(),
                         nodes_.data()};
    build_histograms(stream_, view, {true, nullptr, next.levels_left > 0 ? next.partitions : nullptr, share},
                     gradients_);
    splitter_.start(view, own.splits, next);
    if (level >= kFirstMarked && next.levels_left > 0) stream_.record(own.searched[level]);
    view.partitions = {next.partitions, nodes};
    view.pairs = {next.pairs, nodes};
    view.totals = next.totals;
  }
}

void Lookahead::take() {
  std::vector<RootStats>& roundings = findings_[1 - current_].roundings;
  rounded_.wait();
  roundings.assign(1, *root_stats_.data());
  roundings[0].sample.max_gradient.check_finite();
  FixedPoint format(roundings[0].sample.max_gradient, params_.leaf_hessian());
  while (format.refine({&roundings.back().rounding, 1})) {
    queue_root(FormatChoice(format));
    rounded_.wait();
    roundings.push_back(*root_stats_.data());
  }
  if (needs_digits_ || format.planes() > 1) queue_levels();
  needs_digits_ = format.planes() > 1;
  has_next_ = false;
  current_ = 1 - current_;
  places_.assign(1, 0);
  levels_known_ = 0;
}

void Lookahead::add(size_t column) { margins_.add_from_device({roots_.data() + column, 1}, nodes_.data(), view_.sets); }

// The next tree's rounding comes so soon after the last level that it can stand for that.
void Lookahead::await_level(uint32_t level) {
  if (level + 1 < current().levels) {
    current().searched[level].wait();
  } else {
    has_next_ ? rounded_.wait() : stream_.wait();
  }
  levels_known_ = level + 1;
}

void Lookahead::answer(Expansion& expansion) {
  for (const RowPartition& partition : expansion.partitions) {
    places_.resize(partition.left + 2);
    places_[partition.left] = NextLevel::left_of(places_[partition.node]);
    places_[partition.left + 1] = places_[partition.left] + 1;
  }
  expansion.for_each_search([&](SplitSearch& search) {
    if (!search.features) return;
    const uint32_t place = places_[search.node];
    while (larger(place, 1U) >> levels_known_ != 0) await_level(larger(levels_known_, kFirstMarked));
    splitter_.read(current().splits, place, search.best);
  });
}

}  // namespace histboost::gpu
