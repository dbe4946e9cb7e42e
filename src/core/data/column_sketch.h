#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/data/batch.h"
#include "core/data/cuts.h"
#include "core/data/distinct_values.h"
#include "core/data/quantiles.h"
#include "core/data/window.h"

namespace histboost {

// What the cuts need to know of one feature, in bounded memory: all its values while they are few, and a sample.
//
// Each row has a random rank, at least k with probability 2^-k, which depends only on its number. The sample is the
// rows of rank k or more, for the least k that brings its expected size within the limit. So it is the same however
// the rows were batched. Zeros are only counted, which makes the dense and sparse forms of a column agree too.
class ColumnSketch {
 public:
  ColumnSketch(bool categorical, size_t most_bins, size_t sample_limit);

  // `row_ranks` covers the window's whole batch.
  void add(const Window& window, size_t feature, const uint8_t* row_ranks);

  struct Summary {
    std::vector<double> values;  // as FeatureCuts takes them
    size_t zeros = 0;
    size_t missing = 0;
  };

  // Releases the sketch's memory; nothing can be added afterwards.
  Summary finish(const Feature& feature);

 private:
  void add(const Cells& cells, const uint8_t* row_ranks);
  void thin_sample();
  std::vector<WeightedValue> weighted_values(size_t zeros);
  std::vector<double> codes_by_label(const Feature& feature, size_t zeros) const;

  size_t most_bins_;
  size_t sample_limit_;
  bool categorical_;

  size_t rows_ = 0;
  size_t nonzero_ = 0;
  size_t missing_ = 0;
  std::optional<DistinctValues> distinct_ = DistinctValues();  // dropped once they outnumber the bins

  uint8_t least_rank_ = 0;
  std::vector<double> sample_;
  std::vector<uint8_t> sample_ranks_;
};

}  // namespace histboost
