#pragma once

// Queues all that a uniform tree takes at once, from its sample of rows to its last level, so that the device never
// waits for the host. The grower still makes the model's tree. It asks for its expansions as ever, and they are
// answered from what the device has found. By then the device may be at work on the next tree.
//
// Every level is laid out in full, and a node's *place* is its index in the arrays here and among the results:
//
//   the root       0            and 1 is its absent sibling
//   level 1        2 3          pair 1
//   level 2        4 5  6 7     pairs 2 and 3

#include <deque>

#include "core/gpu/gradients.cuh"
#include "core/gpu/predict/margins.cuh"
#include "core/gpu/split/splitter.cuh"

namespace histboost::gpu {

// What the host is told of a tree's rounded gradients.
struct RootStats {
  SampleStats sample;
  RoundingStats rounding;
};

class Lookahead {
 public:
  Lookahead(Device& device, const TrainingTask& task, RowGradients& gradients, Splitter& splitter, GpuMargins& margins);

  // Of the `memory`, it uses the lists and the histograms. The tree that was begun before must have been taken, or else
  // is given up.
  void begin(const TreePlan& plan, const ExpansionView& memory);
  // Waits until the gradients of the tree that was begun last are rounded finely enough, and makes it the current one.
  void take();
  // Before another is begun, this adds the current tree to one column of the margins.
  void add(size_t column);

  // These answer the grower's requests about the current tree. The last waits for no later level than it must.
  MaxGradient max_gradient() const { return current().roundings.front().sample.max_gradient; }
  RoundingStats rounding(const FixedPoint& format) const { return current().roundings[format.planes() - 1].rounding; }
  void answer(Expansion& expansion);

 private:
  // What comes back of one tree.
  struct Findings {
    std::vector<RootStats> roundings;  // one for each format that was tried
    SplitResults splits;
    uint32_t levels = 0;
    std::deque<Event> searched;  // by level, of which only the deep ones are marked
  };

  const Findings& current() const { return findings_[current_]; }
  void queue_root(FormatChoice format);
  void queue_levels();
  void await_level(uint32_t level);

  const Stream& stream_;
  RowGradients& gradients_;
  Splitter& splitter_;
  GpuMargins& margins_;
  Features all_features_;
  DeviceArray<TreeRoot> roots_;  // for each column of the margins

  // The tree that was begun last.
  TreeScalars params_{};
  size_t output_ = 0;
  Random threshold_draws_;
  ExpansionView view_{};
  KeptCopy<int32_t> monotone_;
  KeptCopy<uint32_t> mask_;
  DeviceArray<NodeRules> rules_;
  DeviceArray<RoundingStats> block_stats_;
  DeviceArray<DevicePartition> partitions_;  // by place, and then the one that stands for the root
  DeviceArray<DeviceSiblingPair> pairs_;
  DeviceArray<GradientSum> totals_;
  DeviceArray<uint32_t> sets_;
  DeviceArray<PackedNode> nodes_;
  PinnedArray<RootStats> root_stats_;
  Event rounded_;
  bool has_next_ = false;      // whether it comes after the current one
  bool needs_digits_ = false;  // whether the last tree needed more than one, as the next then probably does too

  std::array<Findings, 2> findings_;
  size_t current_ = 0;
  std::vector<uint32_t> places_;  // by the grower's node
  uint32_t levels_known_ = 0;
};

}  // namespace histboost::gpu
