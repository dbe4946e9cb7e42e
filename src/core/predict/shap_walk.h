#pragma once

// Exact SHAP values and interactions by quadrature, written once for the host and the device.
//
// Let each feature be known with a probability t of its own. A split then sends a row right with the probability
//
//   p(t) = share + delta * t / (path_share * (1 - t) + t)
//
// where `delta` is 1 - share if the row's value goes right, -share if it goes left, and 0 if it has parted from this
// path at an earlier split of the same feature. The tree becomes a soft one, whose value is linear in each feature's t.
// A SHAP value is the integral of that value's derivative by one t, along the line on which all the t are equal (Owen's
// formula), and an interaction is half the integral of a second derivative. The integrand is a polynomial of degree
// below the number of features on a path, so quadrature with half as many points is exact.
//
// The derivative has a term for each split of the feature,
//
//   probability of reaching the split * p'(t) * (value of its right child - value of its left)
//
// so one walk finds them all: probabilities go down the tree, and values come back up in the same buffers. No step
// branches on a row, and each row adds its terms in the order of the steps, which makes the bits the same everywhere.
//
// Here both shares are 1/2 and the row goes right twice. One point is enough, t = 1/2, where p = 3/4 and p' = 1/2.
//
//       x          step      probabilities        SHAP value                      value passed up
//      / \         down x    1/4 left, 3/4 right
//     0   y        leaf                                                           0
//        / \       stump y                        y: 3/4 * 1/2 * (6 - 2) = 1.5    2 + 3/4 * (6 - 2) = 5
//       2   6      up x                           x:   1 * 1/2 * (5 - 0) = 2.5    0 + 3/4 * (5 - 0)
//
// The tree's mean is 2, and 2 + 1.5 + 2.5 is the row's leaf.

#include "core/predict/shap_forest.h"

namespace histboost {

struct ShapMethod {
  bool approximate = false;  // Saabas's: each split on a row's path gets the change that it makes to the mean
  bool interactions = false;

  HB_HD bool needs_pairs() const { return interactions && !approximate; }
};

// One block of rows, and the memory for working on it.
struct ShapBlock {
  size_t rows;
  const Bin* bins;  // a buffer for each of the forest's columns

  // A short buffer, of `stride` numbers, for each of the forest's features. If the method needs pairs, they are
  // followed by one for each ordered pair of features.
  double* sums;
  size_t stride;
  size_t features;

  // The forest's buffers. A device keeps the first few in faster memory.
  double* buffers;
  double* fast_buffers;
  int32_t fast_count;

  // Only for pairs. Like `buffers`, with the derivative of the logarithm of each branch's probability.
  double* log_slopes;

  // If so, `sums` has a buffer for each of the tree's terms instead, in the order in which they would be added.
  bool lists_terms = false;
};

// Explains up to kLanes rows, from the first that the block points to: all of them on the host, and one on a device.
template <size_t kLanes>
class ShapWalk {
 public:
  HB_HD ShapWalk(const ShapArrays& forest, const ShapTree& tree, const ShapBlock& block)
      : block_(block),
        nodes_(forest.nodes + tree.first_node),
        means_(forest.means + tree.first_mean),
        sets_(forest.sets),
        steps_(forest.steps + tree.first_step, tree.steps),
        points_(forest.points + tree.first_point, tree.points) {}

  // Adds the tree to the block's sums.
  HB_HD void add(ShapMethod method) const {
    if (method.approximate) return add_approximate();
    for (size_t first = 0; first < points_.size(); first += kShapPoints) {
      const size_t left = points_.size() - first;
      if (left == 1) walk<1>(&points_[first], method.interactions);
      if (left == 2) walk<2>(&points_[first], method.interactions);
      if (left == 3) walk<3>(&points_[first], method.interactions);
      if (left >= 4) walk<4>(&points_[first], method.interactions);
    }
  }

 private:
  // A split at each of K points: p = share + delta * rise, and p' times the point's weight is delta * slope.
  template <int K>
  struct Curve {
    double rise[K];
    double slope[K];

    HB_HD Curve(double path_share, const QuadraturePoint* points) {
      HB_UNROLL for (int k = 0; k < K; ++k) {
        rise[k] = points[k].at;
        slope[k] = points[k].weight;
      }
      if (path_share == 1) return;
      HB_UNROLL for (int k = 0; k < K; ++k) {
        const double inverse = 1 / (path_share * (1 - rise[k]) + rise[k]);
        rise[k] *= inverse;
        slope[k] *= path_share * inverse * inverse;
      }
    }
  };

  HB_HD size_t rows() const { return kLanes == 1 ? 1 : block_.rows; }
  HB_HD double* sums(size_t cell) const { return block_.sums + cell * block_.stride; }
  HB_HD bool lists_terms() const { return kLanes == 1 && block_.lists_terms; }
  HB_HD double* next_sum(const ShapNode& node) const { return sums(lists_terms() ? terms_listed_++ : node.feature); }
  HB_HD double* buffer(int32_t index) const {
    return (kLanes == 1 && index < block_.fast_count ? block_.fast_buffers : block_.buffers) + index * kShapRows;
  }

  template <int K>
  HB_HD void walk(const QuadraturePoint* points, bool with_pairs) const {
    fill<K>(nodes_[0].first_buffer, 1);
    for (const ShapStep step : steps_) {
      const ShapNode node = nodes_[step.node];
      if (step.kind == ShapStep::leaf) {
        fill<K>(node.first_buffer, means_[step.node]);
        continue;
      }
      const Curve<K> curve(node.path_share, points);
      if (step.kind != ShapStep::up) find_deltas(node);
      if (step.kind == ShapStep::down) {
        go_down(node, curve);
        if (with_pairs) find_log_slopes(node, curve, points);
        continue;
      }
      if (with_pairs) add_pairs(step, curve);
      step.kind == ShapStep::up ? go_up(node, curve) : add_stump(node, means_[step.node], curve);
    }
  }

  template <int K>
  HB_HD void fill(int32_t first_buffer, double value) const {
    double* own = buffer(first_buffer);
    const size_t count = rows();
    HB_LANES for (size_t i = 0; i < count; ++i) {
      HB_UNROLL for (int k = 0; k < K; ++k) own[k * kShapRows + i] = value;
    }
  }

  HB_HD void find_deltas(const ShapNode& node) const {
    const Rule rule = node.rule;
    const Bin* bins = block_.bins + rule.feature * kShapRows;
    const double to_left = -node.share;
    const double to_right = 1 - node.share;
    double* deltas = buffer(node.delta_buffer);
    const size_t count = rows();
    if (rule.is_categorical()) {
      const double choices[2] = {to_left, to_right};  // as a branch, this would be mispredicted
      for (size_t i = 0; i < count; ++i) deltas[i] = choices[has_bit(sets_ + rule.set, bins[i])];
    } else {
      HB_LANES for (size_t i = 0; i < count; ++i) deltas[i] = rule.above(bins[i]) ? to_right : to_left;
    }
    if (node.earlier_side == 0) return;
    const double* earlier = buffer(node.earlier_buffer);
    const double side = node.earlier_side;
    HB_LANES for (size_t i = 0; i < count; ++i) {
      const double delta = deltas[i];
      deltas[i] = earlier[i] * side > 0 ? delta : 0;
    }
  }

  template <int K>
  HB_HD void go_down(const ShapNode& node, const Curve<K> curve) const {
    const double* own = buffer(node.first_buffer);
    double* deltas = buffer(node.delta_buffer);
    double* left = deltas - 2 * kShapPoints * kShapRows;
    double* right = deltas - kShapPoints * kShapRows;
    const double share = node.share;
    const size_t count = rows();
    HB_LANES for (size_t i = 0; i < count; ++i) {
      const double delta = deltas[i];
      HB_UNROLL for (int k = 0; k < K; ++k) {
        const size_t at = k * kShapRows + i;
        const double prob = own[at];
        const double to_right = prob * (share + delta * curve.rise[k]);
        left[at] = prob - to_right;
        right[at] = to_right;
      }
    }
  }

  template <int K>
  HB_HD void go_up(const ShapNode& node, const Curve<K> curve) const {
    double* own = buffer(node.first_buffer);
    const double* deltas = buffer(node.delta_buffer);
    const double* left = deltas - 2 * kShapPoints * kShapRows;
    const double* right = deltas - kShapPoints * kShapRows;
    double* sum = next_sum(node);
    const double share = node.share;
    const size_t count = rows();
    HB_LANES for (size_t i = 0; i < count; ++i) {
      const double before = lists_terms() ? 0 : sum[i];
      const double delta = deltas[i];
      double integral = -0.0;  // which, unlike 0, adds nothing and so costs nothing
      HB_UNROLL for (int k = 0; k < K; ++k) {
        const size_t at = k * kShapRows + i;
        const double gap = right[at] - left[at];
        integral += own[at] * gap * curve.slope[k];
        own[at] = left[at] + (share + delta * curve.rise[k]) * gap;
      }
      sum[i] = before + delta * integral;
    }
  }

  // Both steps at once, since the gap between two leaves is the same for every row.
  template <int K>
  HB_HD void add_stump(const ShapNode& node, double mean, const Curve<K> curve) const {
    double* own = buffer(node.first_buffer);
    const double* deltas = buffer(node.delta_buffer);
    double* sum = next_sum(node);
    const double gap = means_[node.right] - means_[node.left];
    const size_t count = rows();
    HB_LANES for (size_t i = 0; i < count; ++i) {
      const double before = lists_terms() ? 0 : sum[i];
      const double delta = deltas[i];
      double integral = -0.0;
      HB_UNROLL for (int k = 0; k < K; ++k) {
        const size_t at = k * kShapRows + i;
        integral += own[at] * (gap * curve.slope[k]);
        own[at] = mean + delta * (gap * curve.rise[k]);
      }
      sum[i] = before + delta * integral;
    }
  }

  template <int K>
  HB_HD void find_log_slopes(const ShapNode& node, const Curve<K> curve, const QuadraturePoint* points) const {
    const double* deltas = buffer(node.delta_buffer);
    double* left = block_.log_slopes + (node.delta_buffer - 2 * kShapPoints) * kShapRows;
    double* right = left + kShapPoints * kShapRows;
    const double share = node.share;
    const size_t count = rows();
    for (int k = 0; k < K; ++k, left += kShapRows, right += kShapRows) {
      const double rise = curve.rise[k];
      const double slope = curve.slope[k] / points[k].weight;
      HB_LANES for (size_t i = 0; i < count; ++i) {
        const double p = share + deltas[i] * rise;
        const double change = deltas[i] * slope;
        left[i] = p < 1 ? change / (p - 1) : 0;  // nothing reaches a branch that has no probability
        right[i] = p > 0 ? change / p : 0;
      }
    }
  }

  // A split's term depends on the features above it through the probability of reaching it. It depends on those below
  // it too, but that is the same second derivative, and is found from their side.
  template <int K>
  HB_HD void add_pairs(ShapStep step, const Curve<K> curve) const {
    const ShapNode& node = nodes_[step.node];
    const double* own = buffer(node.first_buffer);
    const double* deltas = buffer(node.delta_buffer);
    const size_t count = rows();
    double terms[K][kLanes];
    HB_UNROLL for (int k = 0; k < K; ++k) {
      const double* probs = own + k * kShapRows;
      const double slope = curve.slope[k];
      if (step.kind == ShapStep::stump) {
        const double gap = means_[node.right] - means_[node.left];
        HB_LANES for (size_t i = 0; i < count; ++i) terms[k][i] = probs[i] * deltas[i] * slope * gap;
      } else {
        const double* right = deltas - (kShapPoints - k) * kShapRows;
        const double* left = right - kShapPoints * kShapRows;
        HB_LANES for (size_t i = 0; i < count; ++i) terms[k][i] = probs[i] * deltas[i] * slope * (right[i] - left[i]);
      }
    }
    for (const ShapNode* branch = &node; branch->parent >= 0; branch = &nodes_[branch->parent]) {
      const int32_t other = nodes_[branch->parent].feature;
      if (other == node.feature) continue;
      const double* log_slopes = block_.log_slopes + branch->first_buffer * kShapRows;
      double* sum = sums((other + 1) * block_.features + node.feature);
      HB_LANES for (size_t i = 0; i < count; ++i) {
        double integral = -0.0;
        HB_UNROLL for (int k = 0; k < K; ++k) integral += terms[k][i] * log_slopes[k * kShapRows + i];
        sum[i] += integral;
      }
    }
  }

  HB_HD void add_approximate() const {
    for (size_t i = 0; i < rows(); ++i) {
      for (int32_t at = 0; !nodes_[at].is_leaf();) {
        const ShapNode& node = nodes_[at];
        const bool goes_right = node.rule.goes_right(block_.bins[node.rule.feature * kShapRows + i], sets_);
        const int32_t next = node.left + goes_right * (node.right - node.left);
        sums(node.feature)[i] += means_[next] - means_[at];
        at = next;
      }
    }
  }

  ShapBlock block_;
  const ShapNode* nodes_;
  const double* means_;
  const uint32_t* sets_;
  Span<const ShapStep> steps_;
  Span<const QuadraturePoint> points_;
  mutable size_t terms_listed_ = 0;
};

}  // namespace histboost
