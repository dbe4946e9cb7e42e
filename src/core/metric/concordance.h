#pragma once

// Harrell's concordance: of the pairs of rows in which one is known to have had its event first, the share that the
// predictions put in that order. Tied predictions count half, a pair weighs the product of its rows' weights, and rows
// of different strata make no pair. A row with an entry is compared only with the events that come after it.

#include <algorithm>
#include <tuple>

#include "core/metric/metric.h"

namespace histboost::concordance {

struct Subject {
  double stratum;
  double time;
  bool is_event;
  double risk;
  double weight;
  double entry = -kInfinity;
};

// Cox's predictions are risks, and its labels are negative where censored. Those of AFT are times.
inline std::vector<Subject> list_subjects(Span<const double> predictions, const RowInfo& info) {
  std::vector<Subject> subjects;
  double first_bound = 0;
  for (size_t row = 0; row < info.rows; ++row) {
    const double stratum = info.strata.empty() ? 0 : info.strata[row];
    const double prediction = std::isnan(predictions[row]) ? 0 : predictions[row];
    if (info.lower_bounds.empty() || info.upper_bounds.empty()) {
      subjects.push_back({stratum, std::fabs(info.labels[row]), info.labels[row] > 0, prediction, info.weight(row)});
      if (!info.entries.empty()) subjects.back().entry = info.entries[row];
      continue;
    }
    // Events that are known only to have come before one and the same time are taken to be at zero.
    const bool is_first = info.lower_bounds[row] == 0 && info.upper_bounds[row] < kInfinity &&
                          (first_bound == 0 || info.upper_bounds[row] == first_bound);
    if (is_first) first_bound = info.upper_bounds[row];
    const bool is_event = is_first || info.lower_bounds[row] == info.upper_bounds[row];
    if (!is_event && info.upper_bounds[row] < kInfinity) fail("`eval_metric` concordance needs right-censored times.");
    subjects.push_back({stratum, info.lower_bounds[row], is_event, -prediction, info.weight(row)});
  }
  return subjects;
}

// Adds one stratum's pairs to the weights of those that agree and of all. The subjects come from the latest time back,
// and a Fenwick tree has the weight of those at risk, by their risk.
inline void add_pairs(Span<const Subject> subjects, double& agreeing, double& all) {
  std::vector<double> risks;
  for (const Subject& subject : subjects) risks.push_back(subject.risk);
  std::sort(risks.begin(), risks.end());
  const auto rank_of = [&](double risk) -> size_t {
    return std::lower_bound(risks.begin(), risks.end(), risk) - risks.begin() + 1;
  };
  std::vector<double> tree(risks.size() + 1);
  const auto weight_up_to = [&](size_t rank) {
    double sum = 0;
    for (; rank > 0; rank &= rank - 1) sum += tree[rank];
    return sum;
  };
  const auto add = [&](double risk, double weight) {
    for (size_t rank = rank_of(risk); rank < tree.size(); rank += rank & -rank) tree[rank] += weight;
  };
  std::vector<const Subject*> by_entry;  // from the earliest
  for (const Subject& subject : subjects) {
    if (subject.entry > -kInfinity) by_entry.push_back(&subject);
  }
  std::stable_sort(by_entry.begin(), by_entry.end(), [](auto a, auto b) { return a->entry < b->entry; });
  size_t added = 0;
  for (const Subject& subject : subjects) {
    if (!subject.is_event) continue;
    // Those that were censored at the same time outlived it, but those with events then did not.
    for (; subjects[added].time > subject.time || !subjects[added].is_event; ++added) {
      add(subjects[added].risk, subjects[added].weight);
    }
    for (; !by_entry.empty() && by_entry.back()->entry >= subject.time; by_entry.pop_back()) {
      add(by_entry.back()->risk, -by_entry.back()->weight);
    }
    const size_t rank = rank_of(subject.risk);
    agreeing += subject.weight * (weight_up_to(rank - 1) + weight_up_to(rank)) / 2;
    all += subject.weight * weight_up_to(risks.size());
  }
}

inline double score(Context& context, Span<const double> predictions, const RowInfo& info) {
  if (!context.across_rows().is_alone())
    fail("`eval_metric` concordance cannot be used with rows split between ranks.");
  if (info.labels.empty() && (info.lower_bounds.empty() || info.upper_bounds.empty()))
    fail("`eval_metric` concordance needs times, as a `label` or bounds.");
  std::vector<Subject> subjects = list_subjects(predictions, info);
  const auto key = [](const Subject& s) {
    return std::tuple(s.stratum, -s.time, s.is_event, s.risk, s.weight, s.entry);
  };
  std::sort(subjects.begin(), subjects.end(), [&](const Subject& a, const Subject& b) { return key(a) < key(b); });
  double agreeing = 0;
  double all = 0;
  for (size_t first = 0, end = 0; first < subjects.size(); first = end) {
    while (end < subjects.size() && subjects[end].stratum == subjects[first].stratum) ++end;
    add_pairs({&subjects[first], end - first}, agreeing, all);
  }
  return agreeing / all;
}

}  // namespace histboost::concordance
