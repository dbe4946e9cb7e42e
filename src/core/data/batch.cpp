#include "core/data/batch.h"

#include <algorithm>

#include "core/base/error.h"

namespace histboost {

void check_table(const Table& table) {
  const auto* sparse = std::get_if<SparseLines>(&table.cells);
  if (sparse == nullptr) return;
  const size_t lines = sparse->by_row ? table.rows : table.columns;
  const auto length = static_cast<int64_t>(sparse->by_row ? table.columns : table.rows);
  const Span<const int32_t> starts = sparse->starts;
  if (starts.size() != lines + 1 || starts[0] != 0 || !std::is_sorted(starts.begin(), starts.end()) ||
      static_cast<size_t>(starts[lines]) > std::min(sparse->indices.size(), sparse->values.size())) {
    fail("The sparse matrix is invalid: its pointers do not match its shape and entries.");
  }
  for (size_t line = 0; line < lines; ++line) {
    int32_t previous = -1;
    for (int32_t k = starts[line]; k < starts[line + 1]; ++k) {
      if (sparse->indices[k] <= previous || sparse->indices[k] >= length) {
        fail("The sparse matrix is invalid: the indices in ", sparse->by_row ? "row " : "column ", line + 1,
             " are out of order or out of range.");
      }
      previous = sparse->indices[k];
    }
  }
}

}  // namespace histboost
