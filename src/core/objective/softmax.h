#pragma once

#include <cstddef>

#include "core/objective/loss.h"

namespace histboost {

// One output a class, and one label a row: the number of its class.
struct Softmax : Loss<Softmax> {
  size_t classes;

  static std::vector<ObjectiveSpec> specs() {
    return {ObjectiveSpec{"multi:softprob", "classification", "probability"}
                .scored_by("mlogloss", {"merror"})
                .offered_for({"classes"})
                .joined_by("softmax")
                .saves("softmax_multiclass_param", {"num_class"}),
            ObjectiveSpec{"multi:softmax", "classification", "class"}
                .scored_by("mlogloss", {"merror"})
                .joined_by("argmax")
                .saves("softmax_multiclass_param", {"num_class"})};
  }
  explicit Softmax(const Params& params) : classes(params.integer("num_class")) {
    if (classes >= 2) return;
    fail("The objective ", params.text("objective"), " needs `num_class`, the number of classes: 2 or more.");
  }
  static constexpr const char* kMargins = "softmax";  // `base_score` is margins too
  size_t outputs(size_t /*targets*/) const { return classes; }

  void check_labels(Context& /*context*/, const RowInfo& info, const std::string& whose) const {
    check_has_labels(info, whose);
    if (info.targets != 1) fail("The labels of ", whose, " must be one column of class numbers, not a matrix.");
    check_class_labels(info, classes, whose, kThisObjective);
  }

  // Centred log frequencies, kept finite for a class with no rows.
  std::vector<double> estimate_scores(Context& context, const RowInfo& info) const {
    std::vector<ExactSum> weights(classes);
    for (size_t row = 0; row < info.rows; ++row) weights[static_cast<size_t>(info.labels[row])].add(info.weight(row));
    add_up(context.across_rows(), weights);
    ExactSum total;
    for (const ExactSum& weight : weights) total.add(weight);
    std::vector<double> margins(classes);
    for (size_t k = 0; k < classes; ++k) margins[k] = math::log(weights[k].value() / total.value() + 1e-6);
    const double mean = std::accumulate(margins.begin(), margins.end(), 0.0) / static_cast<double>(classes);
    for (double& margin : margins) margin -= mean;
    return margins;
  }

  void to_responses(Context& context, Span<double> margins) const {
    const size_t rows = margins.size() / classes;
    context.parallel_blocks(rows, 8 * kLaneRows, [&](size_t begin, size_t end, int) {
      vectorised_widely(context.simd(), [&] {
        for (size_t first = begin; first < end; first += kLaneRows) {
          double* at = &margins[first];
          probabilities<kLaneRows>(at, rows, smaller(kLaneRows, end - first),
                                   [=](size_t k, size_t i, double p) { at[k * rows + i] = p; });
        }
      });
    });
  }

  // Calls emit(k, i, p) with the probability of class k for each of `rows` rows, up to kRows, whose margins for
  // successive classes lie `stride` apart. The CPU takes many rows at once, in vector lanes; a GPU thread takes one.
  // `emit` may overwrite the margin that it is called for.
  template <size_t kRows, class Emit>
  HB_HD void probabilities(const double* margins, size_t stride, size_t rows, const Emit& emit) const {
    double top[kRows];
    double sum[kRows];
    for (size_t i = 0; i < rows; ++i) {
      top[i] = margins[i];
      sum[i] = 0;
    }
    for (size_t k = 1; k < classes; ++k) {
      HB_LANES for (size_t i = 0; i < rows; ++i) top[i] = larger(top[i], margins[k * stride + i]);
    }
    // The first classes' powers are kept, and any others' are worked out twice. A GPU thread has no room for many.
    constexpr size_t kKept = kRows > 1 ? 32 : 1;
    double kept[kKept][kRows];
    double spare[kRows];
    const auto power = [&](size_t k, size_t i) { return math::exp(margins[k * stride + i] - top[i]); };
    for (size_t k = 0; k < classes; ++k) {
      double* powers = k < kKept ? kept[k] : spare;
      HB_LANES for (size_t i = 0; i < rows; ++i) sum[i] += powers[i] = power(k, i);
    }
    for (size_t k = 0; k < classes; ++k) {
      double* powers = k < kKept ? kept[k] : spare;
      if (k >= kKept) {
        HB_LANES for (size_t i = 0; i < rows; ++i) spare[i] = power(k, i);
      }
      HB_LANES for (size_t i = 0; i < rows; ++i) emit(k, i, powers[i] / sum[i]);
    }
  }

  // Twice the diagonal of the true hessian, as in XGBoost: all the classes take their steps at once.
  HB_HD static Derivatives derivatives(double p, size_t k, double label) {
    return {label == static_cast<double>(k) ? p - 1 : p, larger(2 * p * (1 - p), kLeastHessian)};
  }
};

}  // namespace histboost
