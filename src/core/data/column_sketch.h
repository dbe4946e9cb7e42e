#pragma once

#include "core/base/buffer.h"
#include "core/base/sort.h"
#include "core/data/batch.h"
#include "core/data/cuts.h"

namespace histboost {

// A set of doubles other than zero and NaN, built for values that are nearly always in it already.
class DistinctValues {
 public:
  // Zero and NaN are ignored, at no extra cost: their key is that of an empty slot.
  void insert(double value) { insert_key(value < 0 || value > 0 ? bit_cast<uint64_t>(value) : 0); }

  size_t size() const { return values_.size(); }
  const std::vector<double>& values() const { return values_; }

 private:
  // The slot that has the key, or else the empty one where it belongs.
  uint64_t& slot_for(uint64_t key) {
    size_t slot = ((key ^ (key >> 32)) * 0x9e3779b97f4a7c15) >> shift_;
    while (slots_[slot] != key && slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
    return slots_[slot];
  }

  void insert_key(uint64_t key) {
    uint64_t& slot = slot_for(key);
    if (slot == key) return;
    slot = key;
    values_.push_back(bit_cast<double>(key));
    if (size() * 8 > slots_.size()) grow();  // kept nearly empty, since each collision is a mispredicted branch
  }

  void grow() {
    slots_.assign(slots_.size() * 2, 0);
    --shift_;
    for (const double value : values_) slot_for(bit_cast<uint64_t>(value)) = bit_cast<uint64_t>(value);
  }

  std::vector<uint64_t> slots_ = std::vector<uint64_t>(16);
  int shift_ = 60;
  std::vector<double> values_;
};

using WeightedValues = std::vector<WeightedValue, Unfilled<WeightedValue>>;

// What a sketch needs to know of one batch's rows.
struct BatchRows {
  size_t first_row;       // in the whole data
  const uint8_t* levels;  // each row's sampling level
  const double* weights;  // whole numbers, so that their sums are exact; null if the rows count equally
  Simd simd;
  double total_weight = 0;  // of the window in hand
  bool are_last = false;    // whether the sketch will be finished with no rows after these
};

// What the cuts need to know of one feature, in bounded memory: all its values while they are few, and a sample.
//
// Each row has a random *level*, at least k with probability 2^-k, which depends only on its number. The sample is the
// rows of level k or more, for the least k that brings its expected size within the limit. So it is the same however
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

  // What finish() gives for a whole column of numbers that is within the sample's limit, but sooner.
  static Summary summarise(Span<const double> values, size_t most_bins, Simd simd);

 private:
  void count(Span<const double> values, Simd simd);
  void add_from_device(const Batch& batch, size_t feature, BatchRows rows);
  void weigh_zeros(const Window& window, size_t feature, BatchRows rows);
  void note_distinct(Span<const double> values);
  void add_to_sample(const Cells& cells, BatchRows rows);
  size_t count_zeros() const { return rows_ - nonzero_ - missing_; }
  bool has_a_bin_for_each() const { return distinct_ && distinct_->size() + (count_zeros() > 0) <= most_bins_; }
  size_t most_distinct() const { return categorical_ ? kMostBins : most_bins_; }

  WeightedValues weighted_values(size_t zeros);
  std::vector<double> codes_by_label(const Schema& schema, size_t feature, size_t zeros) const;

  size_t most_bins_;
  size_t sample_limit_;
  bool categorical_ = false;

  size_t rows_ = 0;
  size_t nonzero_ = 0;
  size_t missing_ = 0;
  std::optional<double> zeros_weight_;
  std::optional<DistinctValues> distinct_ = DistinctValues();  // dropped once they outnumber the bins

  uint8_t min_level_ = 0;
  std::vector<double> sample_;
  std::vector<uint8_t> sample_levels_;
  std::vector<double> sample_weights_;  // empty if the rows count equally
};

}  // namespace histboost
