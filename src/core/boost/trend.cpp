#include "core/boost/trend.h"

#include "core/boost/margins.h"
#include "core/linear/linear.h"

namespace histboost {

void add_trend(Context& context, const Model& model, const Dataset& data, Span<double> margins) {
  if (!model.has_coefficients()) return;
  model.check();
  if (data.values == nullptr) fail_for_lack_of_values("A model with a trend", data.name);
  if (!context.across_columns().is_alone()) fail("A trend cannot be used with the columns split between ranks.");
  for_each_batch(*data.values, data.info.rows, margins, [&](const Batch& batch, Span<double> part) {
    linear::add_terms(context, batch, model.coefficients, part, model.centres);
  });
}

}  // namespace histboost
