#pragma once

#include "core/backend/backend.h"
#include "core/data/batch.h"

namespace histboost::exact {

// One feature's rows in the order of their values, with a bin for every distinct value.
struct SortedColumn {
  struct Entry {
    uint32_t row;
    uint32_t bin;
  };

  std::vector<Entry> entries;  // by bin, and so with missing values first
  uint32_t default_bin = 0;    // of the rows that have no entry: zero's, unless zero is the missing value
  std::vector<uint32_t> bins;  // by row, if most rows have an entry; otherwise empty
};

// A table as the exact method reads it. Its features are all numeric.
struct SortedColumns {
  size_t rows = 0;
  Cuts cuts;
  std::vector<SortedColumn> columns;
  std::vector<uint8_t> has_missing;
};

SortedColumns sort_columns(Context& context, BatchSource& source);

// The learner for `tree_method = "exact"`: every threshold, and scalar leaves only. It borrows its arguments.
std::unique_ptr<Learner> make_learner(Context& context, const SortedColumns& data, const TrainingTask& task);

}  // namespace histboost::exact
