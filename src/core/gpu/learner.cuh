#pragma once

#include <vector>

#include "core/gpu/histogram.cuh"
#include "core/gpu/margins.cuh"
#include "core/gpu/searcher.cuh"

namespace histboost::gpu {

// Rows, gradients and histograms stay on the device. A step costs one small copy, five or six launches and one wait.
class GpuLearner final : public BinLearner {
 public:
  GpuLearner(Device& device, const BinnedMatrix& matrix, const Lesson& lesson);

  Margins& margins() override { return margins_; }
  void compute_gradients(const Objective& objective, size_t model) override {
    gradients_.compute(objective, model, margins_.values());
  }
  void set_gradients(size_t first_output, Span<const Gradient> gradients) override {
    gradients_.set(first_output, gradients);
  }
  void add(const GrownTree& grown) override { margins_.add(grown.binned); }

  Extent measure(size_t output, const RowSample& sample) override;
  std::vector<Tally> round(size_t output, const FixedPoint& format) override;
  void start_tree(const SearchRules& rules, const FeatureSet& features) override;
  size_t histogram_capacity() const override { return histograms_.size() / layout_.slots() / width_; }
  void run(Step& step, Span<const uint32_t> sets) override;

  void divide(const Step& step, Span<const uint32_t> sets) override;
  size_t count_rows(int32_t node) override;
  void sum_bins(Span<const int32_t> nodes, const BinSink& sink) override;

 private:
  StepView on_slab(const StepView& whole, size_t slab, const MatrixView& matrix);
  StepView by_sides(StepView view) const;
  void note_children(const Step& step);
  void describe_nodes(Span<const int32_t> nodes);
  void describe_divisions(const Step& step, Span<const uint32_t> sets);
  void describe_families(const Step& step);
  StepView send();
  size_t slabs() { return margins_.matrix().slabs(); }

  Device& device_;
  const Layout& layout_;
  size_t width_;
  RowGradients gradients_;
  Searcher searcher_;
  std::array<DeviceArray<uint32_t>, 2> lists_;
  DeviceArray<Units> histograms_;
  GpuMargins margins_;  // last, since its matrix takes the memory that is left

  SearchRules rules_;
  DeviceArray<int32_t> directions_;
  const FeatureSet* tree_features_ = nullptr;
  std::vector<Segment> segments_;  // by node, and within that by slab

  // The step in hand.
  std::vector<DeviceDivision> divisions_;   // by slab, and within that as in the step
  std::vector<uint32_t> partition_blocks_;  // by slab
  std::vector<DeviceFamily> families_;
  std::vector<Sums> totals_;
  std::vector<uint32_t> sets_;
  std::vector<uint32_t> masks_;
  Parcel parcel_;
  PinnedArray<uint32_t> left_ends_;  // for each of divisions_

  // What comes from other ranks, and what goes to them.
  DeviceArray<uint8_t> sides_;
  PinnedArray<Units> summed_;
};

}  // namespace histboost::gpu
