#include "core/metric/auc.h"

#include <algorithm>
#include <tuple>
#include <vector>

namespace histboost {
namespace {

// The weight of the negative and of the positive rows above some threshold.
struct Point {
  double negatives = 0;
  double positives = 0;
};

struct Curve {
  double area = 0;
  Point total;
};

// Adds up strip(from, to) as the threshold falls past each distinct prediction for output k.
template <class Strip>
Curve sweep(Context& context, Span<const double> predictions, const RowInfo& info, size_t k, const Strip& strip) {
  const bool by_class = predictions.size() != info.labels.size();
  std::vector<std::tuple<double, double, double>> rows(info.rows);
  for (size_t row = 0; row < info.rows; ++row) {
    const size_t cell = k * info.rows + row;
    const double label = by_class ? static_cast<double>(info.labels[row] == static_cast<double>(k)) : info.labels[cell];
    const double weight = info.weights.empty() ? 1 : info.weights[row];
    rows[row] = {-predictions[cell], weight * (1 - label), weight * label};
  }
  // On all three, so that tied rows are summed in one order.
  size_t comparisons = 0;
  std::sort(rows.begin(), rows.end(), [&](const auto& a, const auto& b) {
    if (++comparisons % 65536 == 0) context.checkpoint();
    return a < b;
  });

  Curve curve;
  Point from;
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto& [key, negative, positive] = rows[i];
    curve.total.negatives += negative;
    curve.total.positives += positive;
    if (i + 1 < rows.size() && std::get<0>(rows[i + 1]) == key) continue;
    curve.area += strip(from, curve.total);
    from = curve.total;
  }
  return curve;
}

template <class Strip>
std::vector<Curve> sweep_all(Context& context, Span<const double> predictions, const RowInfo& info,
                             const Strip& strip) {
  std::vector<Curve> curves(predictions.size() / info.rows);
  context.parallel_for(curves.size(), [&](size_t k, int) { curves[k] = sweep(context, predictions, info, k, strip); });
  return curves;
}

double roc_strip(Point from, Point to) { return (to.negatives - from.negatives) * (from.positives + to.positives) / 2; }

// Between two points both counts grow in proportion, so precision is t / (a t + b) in the positives t.
double pr_strip(Point from, Point to) {
  const double width = to.positives - from.positives;
  if (width <= 0) return 0;
  const double a = 1 + (to.negatives - from.negatives) / width;
  const double b = from.negatives - (a - 1) * from.positives;
  if (b == 0) return width / a;
  return (width - b / a * math::log((to.positives + to.negatives) / (from.positives + from.negatives))) / a;
}

}  // namespace

double roc_auc(Context& context, Span<const double> predictions, const RowInfo& info) {
  const bool by_class = predictions.size() != info.labels.size();
  double sum = 0;
  double weights = 0;
  for (const Curve& curve : sweep_all(context, predictions, info, roc_strip)) {
    const double weight = by_class ? curve.total.positives : 1;
    sum += weight * curve.area / (curve.total.negatives * curve.total.positives);
    weights += weight;
  }
  return sum / weights;
}

double pr_auc(Context& context, Span<const double> predictions, const RowInfo& info) {
  const std::vector<Curve> curves = sweep_all(context, predictions, info, pr_strip);
  double sum = 0;
  for (const Curve& curve : curves) sum += curve.total.negatives > 0 ? curve.area / curve.total.positives : kNaN;
  return sum / static_cast<double>(curves.size());
}

}  // namespace histboost
