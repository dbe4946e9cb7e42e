#include <algorithm>

#include "core/gpu/learner.cuh"
#include "core/gpu/partition.cuh"

namespace histboost::gpu {
namespace {

size_t histograms_that_fit(const Stream& stream, const Layout& layout) {
  const size_t bytes = std::min(stream.free_bytes() / 4, size_t{2} << 30);
  return std::clamp<size_t>(bytes / (layout.slots() * sizeof(Units)), 4, 2048);
}

}  // namespace

GpuLearner::GpuLearner(Context& context, const Stream& stream, const BinnedMatrix& matrix, const RowInfo& info,
                       Span<double> margins)
    : context_(context),
      stream_(stream),
      layout_(matrix.layout()),
      margins_(context, stream, matrix, margins),
      gradients_(stream, info, margins.size() / info.rows),
      builder_(stream, margins_.matrix()),
      searcher_(stream, layout_),
      lists_{DeviceArray<uint32_t>(info.rows), DeviceArray<uint32_t>(info.rows)},
      histograms_(histograms_that_fit(stream, layout_) * layout_.slots()) {}

Extent GpuLearner::measure(size_t output, const RowSample& sample) {
  const Extent extent = gradients_.measure(output, sample, lists_[0].data());
  segments_.assign(1, {0, gradients_.sampled(), 0});
  return extent;
}

Tally GpuLearner::round(size_t output, const FixedPoint& format) {
  return gradients_.round(output, lists_[0].data(), format);
}

void GpuLearner::start_tree(const SearchRules& rules, const FeatureSet& features) {
  rules_ = rules;
  tree_features_ = &features;
}

void GpuLearner::run(Step& step, Span<const uint32_t> sets) {
  context_.checkpoint();
  const uint32_t blocks = describe_divisions(step, sets);
  describe_families(step);
  const StepView view = send();
  partition(stream_, view, blocks);
  builder_.build(view, segments_[0], gradients_.planes());
  const Verdict* verdicts = searcher_.search(view, rules_, step.families);

  for (size_t i = 0; i < families_.size(); ++i) {
    if (families_[i].division < 0) continue;
    DeviceDivision& division = divisions_[families_[i].division];
    division.left_end = verdicts[2 * i].left_end;
    const int32_t left = step.divisions[families_[i].division].left;
    segments_.resize(std::max<size_t>(segments_.size(), left + 2));
    for (const int side : {0, 1}) segments_[left + side] = division.child(side);
  }
}

// Returns the number of blocks that the partition takes.
uint32_t GpuLearner::describe_divisions(const Step& step, Span<const uint32_t> sets) {
  divisions_.clear();
  sets_.clear();
  uint32_t blocks = 0;
  for (const Division& division : step.divisions) {
    Rule rule = by_position(division.rule, layout_);
    if (rule.is_categorical()) {
      const uint32_t* set = &sets[rule.set];
      rule.set = static_cast<int32_t>(sets_.size());
      sets_.insert(sets_.end(), set, set + bit_words(layout_.columns()[rule.feature].bins + 1U));
    }
    const Segment rows = segments_[division.node];
    divisions_.push_back({rule, rows, blocks, rows.begin, rows.end});
    blocks += partition_blocks(rows.size());
  }
  return blocks;
}

void GpuLearner::describe_families(const Step& step) {
  masks_ = tree_features_->bits;
  const FeatureSet* last = tree_features_;
  const auto place_of = [&](const Features& features) {
    if (!features) return -1;
    if (features.get() != last) masks_.insert(masks_.end(), features->bits.begin(), features->bits.end());
    last = features.get();
    return static_cast<int32_t>(masks_.size() - features->bits.size());
  };

  families_.clear();
  int32_t division = step.divisions.empty() ? -1 : 0;  // families come in the order of their divisions
  for (const Family& family : step.families) {
    const auto& [first, second] = family.members;
    while (division >= 0 && step.divisions[division].left + 1 < first.node) ++division;
    DeviceFamily& described = families_.emplace_back();
    described.totals = {first.total, second.total};
    described.features = {place_of(first.features), place_of(second.features)};
    described.histogram = family.histogram;
    described.parent_histogram = family.parent_histogram;
    described.division = division;
    described.first_side = division < 0 ? 0 : first.node - step.divisions[division].left;
  }
}

StepView GpuLearner::send() {
  parcel_.clear();
  const size_t divisions = parcel_.add<DeviceDivision>(divisions_);
  const size_t families = parcel_.add<DeviceFamily>(families_);
  const size_t sets = parcel_.add<uint32_t>(sets_);
  const size_t masks = parcel_.add<uint32_t>(masks_);
  parcel_.send(stream_);
  return {margins_.matrix().view(),
          {lists_[0].data(), lists_[1].data()},
          {parcel_.at<DeviceDivision>(divisions), divisions_.size()},
          {parcel_.at<DeviceFamily>(families), families_.size()},
          parcel_.at<uint32_t>(sets),
          parcel_.at<uint32_t>(masks),
          histograms_.data(),
          layout_.slots()};
}

}  // namespace histboost::gpu
