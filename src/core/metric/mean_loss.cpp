#include "core/metric/mean_loss.h"

namespace histboost {

// Each block of rows goes from margins to losses while it is in the first-level cache.
double mean_loss(Context& context, const losses::Any& loss, Link link, const double* margins,
                 Span<const int32_t> places, const RowInfo& info, size_t target) {
  const Simd simd = context.simd();
  const auto fill = [&](size_t first, size_t count, double* terms) {
    const double* values = margins + first;
    if (!places.empty()) {
      for (size_t i = 0; i < count; ++i) terms[i] = margins[places[first + i]];
      values = terms;
    }
    const auto apply = [&](auto function) {
      for_each_wide_lane(simd, count, [=, labels = info.labels_of(target) + first](size_t i) {
        terms[i] = function(values[i], labels[i]);
      });
      values = terms;
    };
    if (link == Link::logit) apply([](double margin, double) { return LogitLink::response(margin); });
    if (link == Link::log) apply([](double margin, double) { return LogLink::response(margin); });
    std::visit(apply, loss);
  };
  return mean_of_blocks(context, info, fill);
}

}  // namespace histboost
