#pragma once

// The LIBSVM text format, with XGBoost's additions. A row is a line:
//
//   label[:weight] [qid:id] index[:value] index[:value] ... [# comment]
//
// An index with no value stands for 1. Each optional part but the comment must be used throughout or not at all.

#include <cstdint>
#include <vector>

#include "core/base/span.h"

namespace histboost {

// Memory is spent on each column, used or not, so one stray index must not be able to ask for billions.
constexpr int32_t kMostLibsvmIndex = 1 << 24;

// The index of the first column. `detect` means 0 if any entry has that index, and otherwise 1.
enum class IndexBase { zero, one, detect };

// Compressed sparse rows. Columns count from 0 and ascend within a row.
struct LibsvmRows {
  std::vector<int32_t> starts{0};
  std::vector<int32_t> columns;
  std::vector<double> values;
  int32_t n_features = 0;
  std::vector<double> labels;
  std::vector<double> weights;    // Empty if the text has none.
  std::vector<double> query_ids;  // Likewise.
};

// Takes any bytes, and uses memory in proportion to them. An Error names the line and the cause.
LibsvmRows parse_libsvm(Span<const char> text, IndexBase base);

}  // namespace histboost
