#pragma once

#include "core/objective/families.h"

namespace histboost {

// The likeliest constant spread, given each row's mean_of(row).
template <class Family, class MeanOf>
double estimate_spread(Context& context, const RowInfo& info, const MeanOf& mean_of) {
  const double* labels = info.labels.data();
  const auto average = [&](const auto& term) {
    return weighted_mean(context, info, [&](size_t row) { return term(mean_of(row), labels[row]); });
  };
  const double first = Family::first_spread(average);
  double margin = LogLink::margin(first);
  // A spread that is far above the first estimate is on its way to infinity.
  const double most = margin + 5;
  for (int steps = 0; steps < 50 && first > 0 && margin < most; ++steps) {
    const double spread = LogLink::response(margin);
    const double g = average([=](double mean, double y) { return Family::for_spread(mean, spread, y).g; });
    const double h = average([=](double mean, double y) { return Family::for_spread(mean, spread, y).h; });
    if (!(fabs(g) > 1e-6 * h)) break;
    margin -= std::clamp(g / h, -1.0, 1.0);
  }
  return LogLink::response(margin);
}

// What the two losses of a family share.
template <class Self, class Family, class OwnLink>
struct FamilyLoss : Loss<Self, OwnLink> {
  static constexpr const char* kLabels = Family::kLabels;
  static bool accepts(double label) { return Family::accepts(label); }
  void check_labels(Context& context, const RowInfo& info, const std::string& whose) const {
    check_one_target(info, whose);
    Loss<Self, OwnLink>::check_labels(context, info, whose);
  }
};

// The likelihood of one column of labels, with an output for their mean and one for their spread.
template <class Family>
struct Distribution : FamilyLoss<Distribution<Family>, Family, typename Family::MeanLink> {
  using MeanLink = typename Family::MeanLink;

  double fixed_spread = 0;  // or 0 if it is to be learnt

  static std::vector<ObjectiveSpec> specs() {
    const std::string family = Family::kName;
    return {ObjectiveSpec{"dist:" + family, "regression", "distribution"}
                .scored_by("dist-nloglik", {"rmse", "mae"})
                .offered_for({"number"})
                .linked_by({MeanLink::kLink, LogLink::kLink})
                .with_outputs({Family::kMean, Family::kSpread})
                .followed_by("spread")
                .fitted_in_stages({Family::kMeanObjective, "spread:" + family})};
  }
  explicit Distribution(const Params& params) {
    const bool is_fixed = std::is_same_v<Family, families::NegativeBinomial> && params.has("negbin_size");
    if (is_fixed) fixed_spread = params.number("negbin_size");
  }
  static size_t outputs(size_t /*targets*/) { return 2; }

  std::vector<double> estimate_scores(Context& context, const RowInfo& info) const {
    const double* labels = info.labels.data();
    const double mean = weighted_mean(context, info, [=](size_t row) { return labels[row]; });
    if (fixed_spread > 0) return {mean, fixed_spread};
    return {mean, estimate_spread<Family>(context, info, [=](size_t /*row*/) { return mean; })};
  }

  static void to_margins(Span<double> scores) {
    if (scores[1] <= 0) fail("The second `base_score` must be above 0, since it is the ", Family::kSpread, ".");
    scores[0] = MeanLink::margin(scores[0]);
    scores[1] = LogLink::margin(scores[1]);
  }

  void to_responses(Context& context, Span<double> margins) const {
    const size_t rows = margins.size() / 2;
    Loss<MeanLink, MeanLink>::to_responses(context, margins.subspan(0, rows));
    Loss<LogLink, LogLink>::to_responses(context, margins.subspan(rows, rows));
  }

  struct Pair {
    Derivatives mean;
    Derivatives spread;
  };

  // It branches too much for vector lanes, and is too long to be compiled anew into each loop.
  HB_HD __attribute__((noinline)) Pair derivatives(double mean_margin, double spread_margin, double label) const {
    const double mean = MeanLink::response(mean_margin);
    const double spread = LogLink::response(spread_margin);
    return {Family::for_mean(mean, spread, label),
            fixed_spread > 0 ? families::settled() : Family::for_spread(mean, spread, label)};
  }
};

// The second stage of fitting a distribution: its spread alone, around means that are known. Those come in the place
// of the rows' lower bounds. If they are held-out predictions, the spread cannot shrink as the mean overfits.
template <class Family>
struct Spread : FamilyLoss<Spread<Family>, Family, LogLink> {
  static std::vector<ObjectiveSpec> specs() {
    return {ObjectiveSpec{std::string("spread:") + Family::kName, "stage", "spread"}.scored_by("dist-nloglik")};
  }
  void check_labels(Context& context, const RowInfo& info, const std::string& whose) const {
    FamilyLoss<Spread, Family, LogLink>::check_labels(context, info, whose);
    if (info.lower_bounds.size() != info.rows)
      fail("The rows of ", whose, " need their means for ", kThisObjective, ".");
  }

  static std::vector<double> estimate_scores(Context& context, const RowInfo& info) {
    return {
        estimate_spread<Family>(context, info, [means = info.lower_bounds.data()](size_t row) { return means[row]; })};
  }

  HB_HD __attribute__((noinline)) static Derivatives derivatives(double margin, double mean, double label) {
    return Family::for_spread(mean, LogLink::response(margin), label);
  }
};

template <class T>
inline constexpr bool kIsDistribution = false;
template <class Family>
inline constexpr bool kIsDistribution<Distribution<Family>> = true;

template <class T>
inline constexpr bool kIsSpread = false;
template <class Family>
inline constexpr bool kIsSpread<Spread<Family>> = true;

}  // namespace histboost
