#pragma once

// What every objective is made of. To add a pointwise one, write a header like gamma.h and list it in objective.h.

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "core/base/math.h"
#include "core/objective/gradient.h"
#include "core/objective/labels.h"
#include "core/objective/quantiles.h"
#include "core/objective/spec.h"
#include "core/params/params.h"

namespace histboost {

// How many rows the host takes at a time, where a loss keeps arrays of them for its vector lanes.
constexpr size_t kLaneRows = 128;

// A link turns a margin, the sum of the trees, into a prediction (a response), and back.
struct IdentityLink {
  static constexpr const char* kLink = "identity";
  static constexpr const char* kScores = "finite";
  static bool accepts_score(double /*score*/) { return true; }
  HB_HD static double response(double margin) { return margin; }
  static double margin(double response) { return response; }
};

// The margins of these two stay finite even when the labels are all zero.
struct LogitLink {
  static constexpr const char* kLink = "logit";
  static constexpr const char* kScores = "between 0 and 1";
  static bool accepts_score(double score) { return score >= 0 && score <= 1; }
  HB_HD static double response(double margin) { return math::sigmoid(margin); }
  static double margin(double response) {
    const double p = smaller(larger(response, 1e-6), 1 - 1e-6);
    return math::log(p / (1 - p));
  }
};

struct LogLink {
  static constexpr const char* kLink = "log";
  static constexpr const char* kScores = "above 0";
  static bool accepts_score(double score) { return score > 0; }
  HB_HD static double response(double margin) { return math::exp(margin); }
  static double margin(double response) { return math::log(response > 0 ? response : 1e-6); }
};

// One of those three, chosen at run time.
enum class Link { identity, logit, log };

HB_HD inline double response_by(Link link, double margin) {
  if (link == Link::identity) return IdentityLink::response(margin);
  return link == Link::logit ? LogitLink::response(margin) : LogLink::response(margin);
}

// The defaults for a loss `Self`, which hides any that do not suit it. Each loss must have:
//
//   specs()                      its names and what goes with them
//   a constructor from Params    unless it reads none
//   derivatives(margin, label)   for the host and the device
template <class Self, class OwnLink = IdentityLink>
struct Loss : OwnLink {
  // What a margin means. Training can go on with another objective only if this stays the same.
  static constexpr const char* kMargins = OwnLink::kLink;
  // Whether a row's gradients depend on that row alone. If not, the loss has a compute_gradients() for the host.
  static constexpr bool kIsPointwise = true;
  // The labels that it can learn from, in words and as a test.
  static constexpr const char* kLabels = "finite numbers";
  static bool accepts(double /*label*/) { return true; }
  // Whether the starting score is the labels' mean, or else one Newton step from zero.
  static bool starts_at_mean() { return true; }
  // The number after the @ of its default metric.
  static std::optional<double> metric_argument(const Params& /*params*/) { return std::nullopt; }
  // The margins that a row has, given its columns of labels.
  static size_t outputs(size_t targets) { return targets; }
  // If so, each leaf is refitted to this quantile of its rows' residuals.
  static std::optional<double> leaf_quantile(size_t /*output*/) { return std::nullopt; }

  // All the threads look through the labels, which are read in order only to name the first at fault.
  void check_labels(Context& context, const RowInfo& info, const std::string& whose) const {
    check_has_labels(info, whose);
    std::atomic<bool> is_at_fault = false;
    context.parallel_blocks(info.labels.size(), 524288, [&](size_t begin, size_t end, int) {
      const auto accepts = [](double label) { return Self::accepts(label); };
      if (!std::all_of(info.labels.begin() + begin, info.labels.begin() + end, accepts)) is_at_fault = true;
    });
    if (is_at_fault) check_each_label(info, whose, Self::kLabels, kThisObjective, Self::accepts);
  }

  // The starting score of each output, on the scale that `base_score` is given on.
  std::vector<double> estimate_scores(Context& context, const RowInfo& info) const {
    const Self& loss = static_cast<const Self&>(*this);
    std::vector<double> scores(info.targets);
    for (size_t k = 0; k < scores.size(); ++k) {
      const double* labels = info.labels_of(k);
      if (loss.starts_at_mean()) {
        scores[k] = weighted_mean(context, info, [=](size_t row) { return labels[row]; });
        continue;
      }
      const double g = weighted_mean(context, info, [=](size_t row) { return loss.derivatives(0, labels[row]).g; });
      const double h = weighted_mean(context, info, [=](size_t row) { return loss.derivatives(0, labels[row]).h; });
      scores[k] = Self::response(h > 0 ? -g / h : 0);
    }
    return scores;
  }

  // For a loss that is nearly flat far from the labels, where a Newton step from zero can land anywhere. XGBoost's
  // start is kept if it is between the labels' quartiles, and otherwise gives way to their median.
  std::vector<double> estimate_scores_among_labels(Context& context, const RowInfo& info) const {
    std::vector<double> scores = Loss::estimate_scores(context, info);
    const std::vector<double> quartiles = label_quantiles(context, info, {0.25, 0.5, 0.75});
    for (size_t k = 0; k < scores.size(); ++k) {
      if (!(scores[k] >= quartiles[3 * k] && scores[k] <= quartiles[3 * k + 2])) scores[k] = quartiles[3 * k + 1];
    }
    return scores;
  }

  static void to_margins(Span<double> scores) {
    for (double& score : scores) score = OwnLink::margin(score);
  }

  // In place. `margins` is rows x outputs.
  static void to_responses(Context& context, Span<double> margins) {
    context.parallel_blocks(margins.size(), 32768, [&](size_t begin, size_t end, int) {
      for_each_wide_lane(context.simd(), end - begin,
                         [at = &margins[begin]](size_t i) { at[i] = Self::response(at[i]); });
    });
  }
};

// `scale_pos_weight`: a further weight for the rows whose label is 1.
struct PositiveWeight {
  double factor;

  explicit PositiveWeight(const Params& params) : factor(params.number("scale_pos_weight")) {}

  HB_HD Derivatives operator()(double label, double g, double h) const {
    const double weight = label == 1 ? factor : 1;
    return {g * weight, h * weight};
  }
};

}  // namespace histboost
