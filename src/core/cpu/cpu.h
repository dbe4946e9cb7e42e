#pragma once

// All that the rest of the package needs to train and to compute SHAP values on the CPU.

#include "core/backend/backend.h"
#include "core/predict/shap_task.h"

namespace histboost::cpu {

std::unique_ptr<Backend> make_backend(Context& context);

void explain(Context& context, const ShapTask& task);

}  // namespace histboost::cpu
