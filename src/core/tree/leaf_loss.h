#pragma once

// Leaf weights and split gains: XGBoost's CalcWeight and CalcGain.

#include <cmath>

#include "core/tree/fixed_point.h"
#include "core/tree/tree_params.h"

namespace histboost {

// The range that monotone constraints leave for a node's weight.
struct Bounds {
  double lower = -kInfinity;
  double upper = kInfinity;
};

// The regularised loss of a leaf, in fixed-point units, so that sums go in as they are. Units are powers of two, so
// the results have the very digits that they would have in the user's terms.
class LeafLoss {
 public:
  // Which terms the loss has. Hot loops are compiled for each; the simpler forms are the same arithmetic, cut short.
  enum class Form { ridge, lasso, clipped };

  LeafLoss() = default;
  LeafLoss(const TreeParams& params, double g_unit, double h_unit)
      : LeafLoss(params, !params.monotone_constraints.empty(), g_unit, h_unit) {}
  HB_HD LeafLoss(const TreeScalars& params, bool has_bounds, double g_unit, double h_unit)
      : lambda_(params.lambda / h_unit),
        alpha_(params.alpha / g_unit),
        min_hessian_(larger(params.min_child_weight / h_unit, 1.0)),
        max_weight_(params.max_delta_step > 0 ? params.max_delta_step * h_unit / g_unit : kInfinity),
        form_(params.alpha > 0 ? Form::lasso : Form::ridge) {
    if (params.max_delta_step > 0 || has_bounds) form_ = Form::clipped;
  }

  // The same for a node with these bounds, split on a feature whose weights may only rise (1) or only fall (-1).
  HB_HD LeafLoss constrained(Bounds bounds, int32_t direction = 0) const {
    LeafLoss loss = *this;
    loss.bounds_ = bounds;
    loss.direction_ = direction;
    return loss;
  }

  HB_HD LeafLoss undirected() const { return constrained(bounds_); }

  HB_HD Form form() const { return form_; }
  HB_HD double lambda() const { return lambda_; }
  HB_HD double alpha() const { return alpha_; }
  HB_HD double min_hessian() const { return min_hessian_; }

  // The best value for a leaf with these sums, before the learning rate.
  HB_HD double weight(GradientSum sums) const { return sums.h < min_hessian_ ? 0 : clipped_weight(sums.g, sums.h); }

  // How far that value lowers the loss, doubled. A split's gain is split_score(left, right) - score(parent).
  HB_HD double score(GradientSum sums) const {
    if (form_ != Form::clipped || sums.h < min_hessian_) return score<Form::lasso>(sums.g, sums.h);
    // Two leaves at the origin pay its penalty twice, and one leaf only once.
    const double from = origin(sums.g, sums.h);
    return clipped_score(sums.g, sums.h, from) + lambda_ * from * from;
  }

  template <Form kForm>
  HB_HD double score(double g, double h) const {
    const double drop = kForm == Form::clipped ? clipped_score(g, h, 0) : squared<kForm>(g) / (h + lambda_);
    return h < min_hessian_ ? 0 : drop;
  }

  // Zero if either side is under min_child_weight, or the weights break a monotone constraint. Symmetric to the last
  // bit, so that mirror-image splits tie.
  template <Form kForm>
  HB_HD double split_score(double left_g, double left_h, double right_g, double right_h) const {
    double sum = 0;
    if constexpr (kForm == Form::clipped) {
      const double rise = clipped_weight(right_g, right_h) - clipped_weight(left_g, left_h);
      const double from = origin(left_g + right_g, left_h + right_h);
      sum = rise * direction_ < 0 ? 0 : clipped_score(left_g, left_h, from) + clipped_score(right_g, right_h, from);
    } else {
      const double a = left_h + lambda_;
      const double b = right_h + lambda_;
      sum = (squared<kForm>(left_g) * b + squared<kForm>(right_g) * a) / (a * b);
    }
    return smaller(left_h, right_h) >= min_hessian_ ? sum : 0;
  }

  HB_HD double split_score(GradientSum left, GradientSum right) const {
    return form_ == Form::clipped ? split_score<Form::clipped>(left.g, left.h, right.g, right.h)
                                  : split_score<Form::lasso>(left.g, left.h, right.g, right.h);
  }

  // Calls body(form) with this loss's form as a compile-time constant.
  template <class Body>
  auto with_form(const Body& body) const {
    if (form_ == Form::ridge) return body(std::integral_constant<Form, Form::ridge>());
    if (form_ == Form::lasso) return body(std::integral_constant<Form, Form::lasso>());
    return body(std::integral_constant<Form, Form::clipped>());
  }

 private:
  // |g| after the soft threshold.
  HB_HD double shrunk(double g) const { return larger(fabs(g) - alpha_, 0.0); }

  template <Form kForm>
  HB_HD double squared(double g) const {
    return kForm == Form::ridge ? g * g : shrunk(g) * shrunk(g);
  }

  HB_HD double clipped_weight(double g, double h) const {
    const double size = smaller(shrunk(g) / (h + lambda_), max_weight_);
    return smaller(larger(g > 0 ? -size : size, bounds_.lower), bounds_.upper);
  }

  // The weight from which the scores of a node and of its splits are measured. That is zero, unless the bounds force a
  // worse one on the node. Measured from zero, a split could then gain and yet score below zero, and be passed over.
  HB_HD double origin(double g, double h) const {
    const double nearest = smaller(larger(0.0, bounds_.lower), bounds_.upper);
    return nearest * (2 * g + (h + lambda_) * nearest) > 0 ? nearest : 0;
  }

  HB_HD double clipped_score(double g, double h, double from) const {
    const double w = clipped_weight(g, h);
    return -(2 * g * (w - from) + (h + lambda_) * (w - from) * (w + from));
  }

  double lambda_ = 0;
  double alpha_ = 0;
  double min_hessian_ = 1;
  double max_weight_ = kInfinity;
  Bounds bounds_;
  double direction_ = 0;
  Form form_ = Form::ridge;
};

}  // namespace histboost
