#pragma once

#include "core/objective/loss.h"

namespace histboost {

struct SquaredError : Loss<SquaredError> {
  PositiveWeight weigh;

  static std::vector<ObjectiveSpec> specs() {
    return {{"reg:squarederror", "rmse", {"number", "targets"}, "reg_loss_param", {"scale_pos_weight"}}};
  }
  explicit SquaredError(const Params& params) : weigh(params) {}
  bool starts_at_mean() const { return weigh.factor == 1; }

  HB_HD Derivatives derivatives(double margin, double label) const { return weigh(label, margin - label, 1); }
};

}  // namespace histboost
