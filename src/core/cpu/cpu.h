#pragma once

#include <memory>

#include "core/backend/backend.h"
#include "core/predict/shap_task.h"

namespace histboost::cpu {

std::unique_ptr<Backend> make_backend(Context& context);

void explain(Context& context, const ShapTask& task);

}  // namespace histboost::cpu
