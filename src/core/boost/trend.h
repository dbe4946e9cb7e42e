#pragma once

#include "core/boost/dataset.h"
#include "core/model/model.h"

namespace histboost {

// Adds any linear terms of a model of trees to a dataset's margins (rows x outputs). They are settled before training,
// so the trees learn what they leave.
void add_trend(Context& context, const Model& model, const Dataset& data, Span<double> margins);

}  // namespace histboost
