#pragma once

// Bins the derived features of a table that is short enough for every row to count towards its cuts. A thread derives
// a whole column, chooses its cuts and bins it while it is in the cache. The bins are those that a DerivedSource gives.

#include <map>
#include <mutex>
#include <tuple>

#include "core/data/binned_matrix.h"
#include "core/data/column_sketch.h"
#include "core/data/derived.h"

namespace histboost {

// The derived columns of one table that have been binned so far. Those that are not statistics or counts are the same
// for every fold, so each is worked out once for all the cohorts and groups that are given this. Threads may share it.
class KnownColumns {
 public:
  struct Column {
    std::mutex mutex;  // held by whichever thread is binning it
    ColumnSketch::Summary summary;
    std::optional<BinnedMatrix> bins;
  };

  // It has no bins at first.
  Column& column_for(const DerivedFeature& feature, size_t max_bin);

 private:
  using Key = std::tuple<size_t, Derivation, std::vector<int32_t>, std::vector<double>, std::vector<double>>;

  std::mutex mutex_;
  std::map<Key, Column> columns_;
};

// A one-column matrix for each derived feature, and the cuts that they have as the columns of one matrix.
struct DerivedBins {
  std::vector<BinnedMatrix> columns;
  Cuts cuts;
};

// Nothing unless the source is one short, dense batch in this process's memory, and has no free text. `known` may be
// null.
std::optional<DerivedBins> bin_derived_columns(Context& context, BatchSource& source, const Schema& schema,
                                               const TrainingValues& own_values, size_t max_bin, KnownColumns* known);

}  // namespace histboost
