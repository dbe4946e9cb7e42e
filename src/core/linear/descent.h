#pragma once

// A round of the linear booster: coordinate descent on the loss's quadratic approximation, with an elastic net penalty.

#include "core/base/random.h"
#include "core/linear/columns.h"
#include "core/objective/gradient.h"
#include "core/params/params.h"

namespace histboost::linear {

enum class Selector { cyclic, shuffle, random, greedy, thrifty };  // as `feature_selector` lists them

// The penalties have been multiplied by the rows' total weight.
struct Settings {
  Settings(const Params& params, double total_weight);

  double eta;
  double lambda;
  double alpha;
  Selector selector;
  size_t top_k;
};

// `coefficients` is (features + 1) x outputs, with the biases last. `gradients` is rows x outputs, and is used up.
//
// Every step sees the effect of all the steps before it. Threads share the rows of a step, or take an output each,
// where XGBoost's shotgun has them race on different features.
void descend(Context& context, const Columns& columns, const Settings& params, Random random, Gradient* gradients,
             Span<double> coefficients);

}  // namespace histboost::linear
