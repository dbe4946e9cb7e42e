#pragma once

#include "core/base/random.h"
#include "core/objective/loss.h"

namespace histboost {

// Proportional odds (McCullagh, 1980): the chance of a class up to the k-th is sigmoid(cut k - score). A row's label is
// the number of its class. Its first margin is the score, and the others are the cut points, so that it has as many
// margins as probabilities.
//
// A round has a tree of one leaf for each cut point, which holds that point's Newton step. So the cut points of any
// round, slice or blend are the ones that go with its scores, and whatever can read a model can read them.
struct Ordinal : Loss<Ordinal> {
  size_t classes;

  static std::vector<ObjectiveSpec> specs() {
    return {ObjectiveSpec{"ordinal:logistic", "classification", "probability"}
                .scored_by("mlogloss", {"rps", "merror"})
                .offered_for({"classes"})
                .joined_by("cumulative logit")
                .with_outputs({"score"})
                .followed_by("cut points")
                .saves("ordinal_param", {"num_class"})};
  }
  explicit Ordinal(const Params& params) : classes(params.integer("num_class")) {
    if (classes < 2) fail("The objective ordinal:logistic needs `num_class`, the number of classes: 2 or more.");
  }
  static constexpr const char* kMargins = "cumulative logit";  // `base_score` is margins too
  static constexpr bool kIsPointwise = false;
  size_t outputs(size_t /*targets*/) const { return classes; }

  void check_labels(Context& /*context*/, const RowInfo& info, const std::string& whose) const {
    check_one_target(info, whose);
    check_class_labels(info, classes, whose, kThisObjective);
  }

  // A score of zero, and the cut points that give each class its share.
  std::vector<double> estimate_scores(Context& context, const RowInfo& info) const;
  static void to_margins(Span<double> scores);
  void to_responses(Context& context, Span<double> margins) const;
  void compute_gradients(Context& context, const RowInfo& info, Span<const double> margins, Random round,
                         Gradient* gradients) const;
};

}  // namespace histboost
