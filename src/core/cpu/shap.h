#pragma once

#include "core/predict/shap_task.h"

namespace histboost::cpu {

void explain(Context& context, const ShapTask& task);

}  // namespace histboost::cpu
