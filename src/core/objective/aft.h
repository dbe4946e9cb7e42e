#pragma once

#include "core/objective/loss.h"
#include "core/objective/noise.h"

namespace histboost {

// Accelerated failure time: the log of a row's time is its margin plus `scale` times some noise. The time is known to
// lie between two bounds, which are equal if it was seen, and 0 or infinite on a side where it is censored.
struct Aft : Loss<Aft, LogLink> {
  enum class Distribution { normal, logistic, extreme };

  Distribution distribution = Distribution::normal;
  double scale;

  static std::vector<ObjectiveSpec> specs() {
    const std::vector<std::string> params{"aft_loss_distribution", "aft_loss_distribution_scale"};
    return {{"survival:aft", "aft-nloglik", {"right", "left", "interval"}, "aft_loss_param", params}};
  }
  explicit Aft(const Params& params) : scale(params.number("aft_loss_distribution_scale")) {
    if (params.text("aft_loss_distribution") == "logistic") distribution = Distribution::logistic;
    if (params.text("aft_loss_distribution") == "extreme") distribution = Distribution::extreme;
  }
  static size_t outputs(size_t /*targets*/) { return 1; }
  static void check_labels(Context& /*context*/, const RowInfo& info, const std::string& whose) {
    check_bounds(info, whose, kThisObjective);
  }
  // XGBoost estimates nothing.
  static std::vector<double> estimate_scores(Context& /*context*/, const RowInfo& /*info*/) { return {0.5}; }

  HB_HD double loss(double margin, double lower, double upper) const {
    return neg_log_lik(margin, lower, upper).value + (lower == upper ? math::log(scale * lower) : 0);
  }

  // Clipped where XGBoost clips them, since the extreme distribution's grow exponentially.
  HB_HD Derivatives derivatives(double margin, double lower, double upper) const {
    constexpr double kLimit = 15;
    const noise::NegLogLik in_z = neg_log_lik(margin, lower, upper);
    return {smaller(larger(-in_z.slope / scale, -kLimit), kLimit),
            smaller(larger(in_z.curvature / (scale * scale), kLeastHessian), kLimit)};
  }

 private:
  HB_HD noise::NegLogLik neg_log_lik(double margin, double lower, double upper) const {
    if (distribution == Distribution::normal) return neg_log_lik<noise::Normal>(margin, lower, upper);
    if (distribution == Distribution::logistic) return neg_log_lik<noise::Logistic>(margin, lower, upper);
    return neg_log_lik<noise::Extreme>(margin, lower, upper);
  }

  template <class Noise>
  HB_HD noise::NegLogLik neg_log_lik(double margin, double lower, double upper) const {
    const auto z = [&](double time) { return (math::log(larger(time, 0.0)) - margin) / scale; };
    return lower == upper ? Noise::at(z(lower)) : noise::between<Noise>(z(lower), z(upper));
  }
};

}  // namespace histboost
