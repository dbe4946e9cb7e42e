#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/collective/message.h"
#include "core/data/cuts.h"
#include "core/data/distinct_values.h"
#include "core/data/quantiles.h"
#include "core/data/window.h"

namespace histboost {

// What a sketch needs to know of one batch's rows.
struct BatchRows {
  size_t first_row;       // in the whole data
  const uint8_t* ranks;   // the leading zeros of each row's lot
  const double* weights;  // whole numbers, so that their sums are exact; null if the rows count equally
  double total_weight;    // of the window in hand
};

// What the cuts need to know of one feature, in bounded memory: all its values while they are few, and a sample.
//
// Each row has a random rank, at least k with probability 2^-k, which depends only on its number. The sample is the
// rows of rank k or more, for the least k that brings its expected size within the limit. So it is the same however
// the rows were batched. Zeros are only counted, which makes the dense and sparse forms of a column agree too.
class ColumnSketch {
 public:
  ColumnSketch(size_t most_bins, size_t sample_limit) : most_bins_(most_bins), sample_limit_(sample_limit) {}

  // A feature may turn out to be categorical after batches in which it was all missing.
  void add(const Window& window, size_t feature, bool categorical, BatchRows rows);

  // Sketches of different ranks' rows merge into the sketch of them all. Each is first narrowed to the sample that
  // their `nonzero` counts together call for, so that no more is sent than will be kept.
  size_t nonzero() const { return nonzero_; }
  void narrow(size_t nonzero);
  void send(Message& message);  // which empties the sketch
  void merge(MessageReader& message);

  struct Summary {
    std::vector<double> values;  // as FeatureCuts takes them
    size_t zeros = 0;
    size_t missing = 0;
  };

  // Releases the sketch's memory; nothing can be added afterwards.
  Summary finish(const Schema& schema, size_t feature);

 private:
  void add_from_host(const Window& window, size_t feature, BatchRows rows);
  void add_from_device(const Batch& batch, size_t feature, BatchRows rows);
  void weigh_zeros(const Window& window, size_t feature, BatchRows rows);
  void count(const Cells& cells);
  void note_distinct(Span<const double> values);
  void add_to_sample(const Cells& cells, BatchRows rows);
  size_t most_distinct() const { return categorical_ ? kMostBins : most_bins_; }

  std::vector<WeightedValue> weighted_values(size_t zeros);
  std::vector<double> codes_by_label(const Schema& schema, size_t feature, size_t zeros) const;

  size_t most_bins_;
  size_t sample_limit_;
  bool categorical_ = false;

  size_t rows_ = 0;
  size_t nonzero_ = 0;
  size_t missing_ = 0;
  std::optional<double> zeros_weight_;
  std::optional<DistinctValues> distinct_ = DistinctValues();  // dropped once they outnumber the bins

  uint8_t least_rank_ = 0;
  std::vector<double> sample_;
  std::vector<uint8_t> sample_ranks_;
  std::vector<double> sample_weights_;  // empty if the rows count equally
};

}  // namespace histboost
