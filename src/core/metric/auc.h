#pragma once

#include "core/base/context.h"
#include "core/data/row_info.h"

namespace histboost {

// Areas under the ROC and precision-recall curves; NaN without both positives and negatives.
// Several targets count equally. Classes are each set against the rest: by their weight for ROC, and equally for PR.
double roc_auc(Context& context, Span<const double> predictions, const RowInfo& info);
double pr_auc(Context& context, Span<const double> predictions, const RowInfo& info);

// The same within each query, averaged over those that have one. As in XGBoost, each counts once whatever its weight.
double roc_auc_by_query(Context& context, Span<const double> predictions, const RowInfo& info);
double pr_auc_by_query(Context& context, Span<const double> predictions, const RowInfo& info);

}  // namespace histboost
