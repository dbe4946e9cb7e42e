#pragma once

// Areas under the ROC and precision-recall curves; NaN without both positives and negatives.

#include "core/base/buffer.h"
#include "core/metric/pair_count.h"
#include "core/metric/ranking.h"

namespace histboost::auc {

// The weight of the negative and of the positive rows above some threshold.
struct Point {
  double negatives = 0;
  double positives = 0;
};

struct Curve {
  double area = 0;
  Point total;
};

// The predictions for negative and for positive rows, with their weights. A label between 0 and 1 is some of each.
struct Sides {
  std::vector<WeightedValue> negatives;
  std::vector<WeightedValue> positives;

  void add(double prediction, double label, double weight) {
    if (weight == 0) return;
    const double value = std::isnan(prediction) ? -kInfinity : prediction;
    if (label != 1) negatives.push_back({value, weight * (1 - label)});
    if (label != 0) positives.push_back({value, weight * label});
  }
};

// Adds up strip(from, to) as the threshold falls past each distinct prediction. Both sides are sorted, and are used up.
template <class Strip>
Curve sweep(Sides& sides, const Strip& strip) {
  const auto top = [](const auto& side) { return side.empty() ? -kInfinity : side.back().value; };
  Curve curve;
  while (!sides.negatives.empty() || !sides.positives.empty()) {
    const double threshold = larger(top(sides.negatives), top(sides.positives));
    const auto take = [threshold](std::vector<WeightedValue>& side, double& total) {
      for (; !side.empty() && side.back().value == threshold; side.pop_back()) total += side.back().weight;
    };
    const Point from = curve.total;
    take(sides.negatives, curve.total.negatives);
    take(sides.positives, curve.total.positives);
    curve.area += strip(from, curve.total);
  }
  return curve;
}

// A curve for each output.
template <class Strip>
std::vector<Curve> sweep_all(Context& context, Span<const double> predictions, const RowInfo& info,
                             const Strip& strip) {
  const bool by_class = predictions.size() != info.labels.size();
  std::vector<Curve> curves;
  Sides sides;
  for (size_t k = 0; k < predictions.size() / info.rows; ++k) {
    for (size_t row = 0; row < info.rows; ++row) {
      const size_t cell = k * info.rows + row;
      const double label =
          by_class ? static_cast<double>(info.labels[row] == static_cast<double>(k)) : info.labels[cell];
      sides.add(predictions[cell], label, info.weight(row));
    }
    sort_totally(context, sides.negatives);
    sort_totally(context, sides.positives);
    curves.push_back(sweep(sides, strip));
  }
  return curves;
}

// The same as sweep_all() for ROC, several times faster, if each row is wholly positive or negative and has no weight.
// Up to kMostRows the sweep's sums are exact too, so the bits agree.
inline std::optional<std::vector<Curve>> count_all(Context& context, Span<const double> predictions,
                                                   const RowInfo& info) {
  constexpr size_t kMostRows = size_t{1} << 26;
  if (!info.weights.empty() || info.rows > kMostRows) return std::nullopt;
  const bool by_class = predictions.size() != info.labels.size();
  std::vector<Curve> curves;
  const Buffer<double> scores(info.rows);  // the negatives from the front, and the positives from the back
  for (size_t k = 0; k < predictions.size() / info.rows; ++k) {
    const double* labels = by_class ? info.labels.data() : info.labels_of(k);
    const double positive = by_class ? static_cast<double>(k) : 1;
    size_t negatives = 0;
    size_t zeros = 0;
    for (size_t row = 0; row < info.rows; ++row) {
      const double score = larger(-kInfinity, predictions[k * info.rows + row]);  // which replaces NaN
      scores[negatives] = scores[info.rows - 1 - (row - negatives)] = score;
      negatives += labels[row] != positive;
      zeros += labels[row] == 0;
    }
    if (!by_class && zeros < negatives) return std::nullopt;
    const size_t positives = info.rows - negatives;
    const uint64_t halves =
        count_ordered_halves(context, {scores.data(), negatives}, {scores.data() + negatives, positives});
    curves.push_back(
        {static_cast<double>(halves) / 2, {static_cast<double>(negatives), static_cast<double>(positives)}});
  }
  return curves;
}

inline double roc_strip(Point from, Point to) {
  return (to.negatives - from.negatives) * (from.positives + to.positives) / 2;
}

// Between two points both counts grow in proportion, so precision is t / (a t + b) in the positives t.
inline double pr_strip(Point from, Point to) {
  const double width = to.positives - from.positives;
  if (width <= 0) return 0;
  const double a = 1 + (to.negatives - from.negatives) / width;
  const double b = from.negatives - (a - 1) * from.positives;
  if (b == 0) return width / a;
  return (width - b / a * math::log((to.positives + to.negatives) / (from.positives + from.negatives))) / a;
}

inline double pr_area(const Curve& curve) {
  return curve.total.negatives > 0 ? curve.area / curve.total.positives : kNaN;
}

// The mean of area(query, ranking) over the queries that have one.
template <class Area>
double mean_over_queries(Context& context, Span<const double> predictions, const RowInfo& info, const Area& area) {
  const std::vector<Query> queries = find_queries(info);
  std::vector<double> areas = measure_queries(context, queries, info, predictions, area);
  areas.erase(std::remove_if(areas.begin(), areas.end(), [](double x) { return std::isnan(x); }), areas.end());
  const double sum = sum_over_rows(context, areas.size(), [&](size_t q) { return areas[q]; });
  return sum / static_cast<double>(context.across_rows().allreduce("counting queries", areas.size()));
}

// The share of all pairs whose scores are in the order of their labels, with tied scores counting half. As in XGBoost,
// equal labels are taken in the order of their rows, and it takes three documents.
inline double ordered_share(const Query& /*query*/, std::vector<RankedRow>& ranking) {
  const size_t size = ranking.size();
  if (size < 3) return kNaN;
  // A Fenwick tree counts the documents seen so far by the first rank that has their score, from 1.
  for (size_t i = 0; i < size; ++i) {
    ranking[i].position = i > 0 && ranking[i].score == ranking[i - 1].score ? ranking[i - 1].position : i + 1;
  }
  std::sort(ranking.begin(), ranking.end(), [](const RankedRow& a, const RankedRow& b) {
    return a.label != b.label ? a.label > b.label : a.row < b.row;
  });
  std::vector<uint32_t> tree(size + 1);
  const auto seen_up_to = [&](size_t rank) {
    size_t count = 0;
    for (; rank > 0; rank &= rank - 1) count += tree[rank];
    return count;
  };
  size_t halves = 0;
  for (const RankedRow& document : ranking) {
    halves += seen_up_to(document.position - 1) + seen_up_to(document.position);
    for (size_t rank = document.position; rank <= size; rank += rank & -rank) ++tree[rank];
  }
  return static_cast<double>(halves) / static_cast<double>(size * (size - 1));
}

inline double pr_area_of_query(const Query& /*query*/, const std::vector<RankedRow>& ranking) {
  Sides sides;
  for (auto at = ranking.rbegin(); at != ranking.rend(); ++at) sides.add(at->score, at->label, 1);
  return pr_area(sweep(sides, pr_strip));
}

// Several targets count equally. Classes are each set against the rest: by their weight for ROC, and equally for PR.
inline double roc(Context& context, Span<const double> predictions, const RowInfo& info) {
  const bool by_class = predictions.size() != info.labels.size();
  double sum = 0;
  double weights = 0;
  const std::optional<std::vector<Curve>> counted = count_all(context, predictions, info);
  for (const Curve& curve : counted ? *counted : sweep_all(context, predictions, info, roc_strip)) {
    const double weight = by_class ? curve.total.positives : 1;
    sum += weight * curve.area / (curve.total.negatives * curve.total.positives);
    weights += weight;
  }
  return sum / weights;
}

inline double pr(Context& context, Span<const double> predictions, const RowInfo& info) {
  const std::vector<Curve> curves = sweep_all(context, predictions, info, pr_strip);
  double sum = 0;
  for (const Curve& curve : curves) sum += pr_area(curve);
  return sum / static_cast<double>(curves.size());
}

// The same within each query, averaged over those that have one. As in XGBoost, each counts once whatever its weight.
inline double roc_by_query(Context& context, Span<const double> predictions, const RowInfo& info) {
  return mean_over_queries(context, predictions, info, ordered_share);
}

inline double pr_by_query(Context& context, Span<const double> predictions, const RowInfo& info) {
  return mean_over_queries(context, predictions, info, pr_area_of_query);
}

}  // namespace histboost::auc
