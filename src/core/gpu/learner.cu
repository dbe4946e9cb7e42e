#include <algorithm>

#include "core/gpu/learner.cuh"
#include "core/gpu/partition.cuh"

namespace histboost::gpu {
namespace {

// Room for whole histograms of this many sums.
size_t room_for_histograms(const Stream& stream, size_t sums) {
  const size_t bytes = std::min(stream.free_bytes() / 8, size_t{2} << 30);
  return std::clamp<size_t>(bytes / (sums * sizeof(Units)), 4, 2048) * sums;
}

}  // namespace

GpuLearner::GpuLearner(Device& device, const BinnedMatrix& matrix, const Lesson& lesson)
    : device_(device),
      layout_(matrix.layout()),
      width_(lesson.width),
      gradients_(device, lesson),
      searcher_(device, layout_),
      lists_{DeviceArray<uint32_t>(lesson.rows()), DeviceArray<uint32_t>(lesson.rows())},
      histograms_(room_for_histograms(device.stream, layout_.slots() * width_)),
      margins_(device, matrix, lesson.margins, true) {
  prepare_histogram_kernels();
}

Extent GpuLearner::measure(size_t output, const RowSample& sample) {
  const Extent extent = gradients_.measure(margins_.matrix(), output, sample, lists_[0].data());
  segments_.clear();
  for (size_t slab = 0; slab < slabs(); ++slab) segments_.push_back({0, gradients_.sampled(slab), 0});
  return extent;
}

std::vector<Tally> GpuLearner::round(size_t output, const FixedPoint& format) {
  return gradients_.round(margins_.matrix(), output, lists_[0].data(), format);
}

void GpuLearner::start_tree(const SearchRules& rules, const FeatureSet& features) {
  rules_ = rules;
  int32_t* directions = directions_.reserve(rules.directions.size());
  device_.stream.copy(directions, rules.directions.data(), rules.directions.size());
  rules_.directions = {directions, rules.directions.size()};
  tree_features_ = &features;
}

void GpuLearner::run(Step& step, Span<const uint32_t> sets) {
  device_.context.checkpoint();
  describe_divisions(step, sets);
  describe_families(step);
  const StepView whole = send();
  device_.stream.copy(sides_.reserve(step.sides.size()), step.sides.data(), step.sides.size());
  const size_t count = step.divisions.size();
  uint32_t* left_ends = left_ends_.reserve(divisions_.size());
  margins_.matrix().for_each_slab(true, [&](size_t slab, const MatrixView& matrix) {
    const StepView view = on_slab(whole, slab, matrix);
    partition(device_.stream, step.sides.empty() ? view : by_sides(view), partition_blocks_[slab]);
    build_histograms(device_.stream, view, {slab == 0, segments_[slab], left_ends + slab * count}, gradients_);
  });
  searcher_.search(whole, rules_, step.families);
  for (size_t i = 0; i < divisions_.size(); ++i) divisions_[i].left_end = left_ends[i];
  note_children(step);
}

void GpuLearner::divide(const Step& step, Span<const uint32_t> sets) {
  if (step.divisions.empty()) return;
  describe_divisions(step, sets);
  const StepView whole = send();
  margins_.matrix().for_each_slab(false, [&](size_t slab, const MatrixView& matrix) {
    partition(device_.stream, on_slab(whole, slab, matrix), partition_blocks_[slab]);
  });
  device_.stream.download<DeviceDivision>(divisions_, whole.divisions.data());
  note_children(step);
}

size_t GpuLearner::count_rows(int32_t node) {
  size_t rows = 0;
  for (size_t slab = 0; slab < slabs(); ++slab) rows += segments_[node * slabs() + slab].size();
  return rows;
}

void GpuLearner::sum_bins(Span<const int32_t> nodes, const BinSink& sink) {
  for (size_t first = 0; first < nodes.size(); first += histogram_capacity()) {
    const size_t count = std::min(histogram_capacity(), nodes.size() - first);
    describe_nodes(nodes.subspan(first, count));
    const StepView whole = send();
    uint32_t* unread = left_ends_.reserve(count);
    margins_.matrix().for_each_slab(true, [&](size_t slab, const MatrixView& matrix) {
      build_histograms(device_.stream, on_slab(whole, slab, matrix), {slab == 0, {}, unread}, gradients_);
    });
    const size_t layers = count * width_;
    const Span<Units> sums(summed_.reserve(layers * layout_.slots()), layers * layout_.slots());
    device_.stream.download(sums, histograms_.data());
    device_.context.parallel_for(layers, [&](size_t layer, int) {
      for (const Column& column : layout_.columns()) {
        sink(first + layer / width_, layer % width_, column, &sums[layer * layout_.slots() + column.first_slot]);
      }
    });
  }
}

StepView GpuLearner::on_slab(const StepView& whole, size_t slab, const MatrixView& matrix) {
  const size_t count = whole.divisions.size() / slabs();
  StepView view = whole;
  view.matrix = matrix;
  view.divisions = whole.divisions.subspan(slab * count, count);
  for (uint32_t*& list : view.lists) list += matrix.first_row;
  return view;
}

// To the kernel that partitions, the rows' sides are the first column of one long page.
StepView GpuLearner::by_sides(StepView view) const {
  view.matrix.dense = sides_.data() + view.matrix.first_row;
  view.matrix.byte_columns = 1;
  view.matrix.page_shift = 31;
  return view;
}

void GpuLearner::note_children(const Step& step) {
  const size_t count = step.divisions.size();
  if (count > 0) segments_.resize((step.divisions.back().left + 2) * slabs());
  for (size_t i = 0; i < divisions_.size(); ++i) {
    for (const int side : {0, 1}) {
      segments_[(step.divisions[i % count].left + side) * slabs() + i / count] = divisions_[i].child(side);
    }
  }
}

void GpuLearner::describe_divisions(const Step& step, Span<const uint32_t> sets) {
  const size_t count = step.divisions.size();
  divisions_.resize(count * slabs());
  partition_blocks_.assign(slabs(), 0);
  sets_.clear();
  for (size_t i = 0; i < count; ++i) {
    Rule rule = step.sides.empty() ? by_position(step.divisions[i].rule, layout_) : Rule::by_side();
    if (rule.is_categorical()) {
      const uint32_t* set = &sets[rule.set];
      rule.set = static_cast<int32_t>(sets_.size());
      sets_.insert(sets_.end(), set, set + bit_words(layout_.columns()[rule.feature].bins + 1U));
    }
    for (size_t slab = 0; slab < slabs(); ++slab) {
      const Segment rows = segments_[step.divisions[i].node * slabs() + slab];
      divisions_[slab * count + i] = {rule, rows, partition_blocks_[slab], rows.begin, rows.end};
      partition_blocks_[slab] += partition_blocks(rows.size());
    }
  }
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
  totals_.clear();
  int32_t division = step.divisions.empty() ? -1 : 0;  // families come in the order of their divisions
  for (const Family& family : step.families) {
    const auto& [first, second] = family.members;
    while (division >= 0 && step.divisions[division].left + 1 < first.node) ++division;
    DeviceFamily& described = families_.emplace_back();
    for (const Search& member : family.members)
      totals_.insert(totals_.end(), member.totals.begin(), member.totals.end());
    totals_.resize(2 * width_ * families_.size());
    described.bounds = {first.bounds, second.bounds};
    described.features = {place_of(first.features), place_of(second.features)};
    described.histogram = family.histogram;
    described.parent_histogram = family.parent_histogram;
    described.keep = family.keep || width_ > 1;
    described.division = division;
    described.first_side = division < 0 ? 0 : first.node - step.divisions[division].left;
  }
}

// Each node as a lone family: the left child of a division that has sent all its rows left.
void GpuLearner::describe_nodes(Span<const int32_t> nodes) {
  masks_ = tree_features_->bits;
  divisions_.clear();
  for (size_t slab = 0; slab < slabs(); ++slab) {
    for (const int32_t node : nodes) {
      const Segment rows = segments_[node * slabs() + slab];
      divisions_.push_back({Rule(), {rows.begin, rows.end, 1 - rows.list}, 0, rows.end, rows.end});
    }
  }
  families_.assign(nodes.size(), DeviceFamily());
  for (size_t i = 0; i < nodes.size(); ++i) {
    families_[i].histogram = families_[i].division = static_cast<int32_t>(i);
    families_[i].parent_histogram = -1;
  }
}

StepView GpuLearner::send() {
  parcel_.clear();
  const size_t divisions = parcel_.add<DeviceDivision>(divisions_);
  const size_t families = parcel_.add<DeviceFamily>(families_);
  const size_t totals = parcel_.add<Sums>(totals_);
  const size_t sets = parcel_.add<uint32_t>(sets_);
  const size_t masks = parcel_.add<uint32_t>(masks_);
  parcel_.send(device_.stream);
  return {margins_.matrix().shape(0),
          {lists_[0].data(), lists_[1].data()},
          {parcel_.at<DeviceDivision>(divisions), divisions_.size()},
          {parcel_.at<DeviceFamily>(families), families_.size()},
          parcel_.at<Sums>(totals),
          parcel_.at<uint32_t>(sets),
          parcel_.at<uint32_t>(masks),
          histograms_.data(),
          layout_.slots(),
          width_};
}

}  // namespace histboost::gpu
