#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/random.h"
#include "core/objective/loss.h"
#include "core/objective/strata.h"

namespace histboost {

// The rows in order of time. A label is the time of an event if it is positive, and otherwise minus the time of
// censoring. A row is at risk until then, from just after any time of entry, unless its weight is zero.
class RiskSets {
 public:
  RiskSets(Context& context, const RowInfo& info);

  size_t size() const { return rows_.size(); }
  size_t row(size_t place) const { return rows_[place]; }
  bool is_event(size_t place) const { return is_event_[place] != 0; }

  // For the place of each event, the sum of the `hazards`, which are by place, over the rows at risk then.
  void sum_at_risk(Span<const double> hazards, Span<double> sums) const;

  // The other way round. The `terms` are by place, and are zero where there is no event. Each is replaced by their sum
  // over the events at which its row is at risk.
  void sum_over_events(Span<Derivatives> terms) const;

 private:
  // The distinct times of events are numbered in order. A row is at risk at those from `first` up to `end`.
  struct Period {
    uint32_t first;
    uint32_t end;
  };

  void find_periods(const RowInfo& info);

  std::vector<uint32_t> rows_;  // ties are in the order of the rows
  std::vector<uint8_t> is_event_;
  std::vector<uint8_t> ties_previous_;
  std::vector<Period> periods_;  // by place, if the rows have entries
  size_t event_times_ = 0;
};

// Cox's partial likelihood, with Breslow's risk sets for ties. Predictions are ratios of hazards.
class Cox : public Loss<Cox, LogLink> {
 public:
  static std::vector<ObjectiveSpec> specs() {
    return {ObjectiveSpec{"survival:cox", "survival", "hazard ratio"}
                .scored_by("cox-nloglik", {"concordance"})
                .offered_for({"right", "counting"})};
  }
  static constexpr bool kIsPointwise = false;
  static void check_labels(Context& /*context*/, const RowInfo& info, const std::string& whose) {
    check_one_target(info, whose);
  }
  // The likelihood is the same at every constant.
  static std::vector<double> estimate_scores(Context& /*context*/, const RowInfo& /*info*/) { return {1}; }

  // Every call must bring the same rows, whose order is kept.
  void compute_gradients(Context& context, const RowInfo& info, Span<const double> margins, Random round,
                         Gradient* gradients);

 private:
  void compute_by_stratum(Context& context, const RowInfo& info, Span<const double> margins, Gradient* gradients);

  std::optional<RiskSets> sets_;
  std::optional<Strata> strata_;
  std::vector<Cox> by_stratum_;
};

}  // namespace histboost
