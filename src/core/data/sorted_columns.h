#pragma once

#include <cstdint>
#include <vector>

#include "core/base/context.h"
#include "core/data/batch.h"
#include "core/data/cuts.h"

namespace histboost {

// One feature's rows in the order of their values, with a bin for every distinct value.
struct SortedColumn {
  struct Entry {
    uint32_t row;
    uint32_t bin;
  };

  std::vector<Entry> entries;  // by bin, and so with missing values first
  uint32_t usual_bin = 0;      // of the rows that have no entry: zero's, unless zero is the missing value
};

// A table as the exact method reads it. Its features are all numeric.
struct SortedColumns {
  size_t rows = 0;
  Cuts cuts;
  std::vector<SortedColumn> columns;
  std::vector<uint8_t> has_missing;
};

SortedColumns sort_columns(Context& context, BatchSource& source);

}  // namespace histboost
