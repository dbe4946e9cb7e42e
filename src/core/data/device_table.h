#pragma once

#include <cmath>

#include "core/base/random.h"
#include "core/data/batch.h"
#include "core/data/binned_matrix.h"

namespace histboost {

// An odd random number for an index. A row's has as many leading zeros as its level in the sketch's sample.
HB_HD inline uint64_t index_hash(size_t index) { return Random().bits(index) | 1; }

// What a cell adds to the fingerprint of its data. Whatever a sparse table would leave out adds nothing, so that sparse
// and dense forms agree: that is a zero, or where zero is the `missing` value, a missing cell.
HB_HD inline uint64_t cell_hash(size_t row, double value, double missing) {
  const bool is_missing = value != value;
  const uint64_t hash = Random(is_missing ? 1 : bit_cast<uint64_t>(value)).bits(row);
  return (missing == 0 ? is_missing : value == 0) ? 0 : hash;
}

// A table whose values the host cannot read. It answers the few questions that binning asks, where the values are.
// Features and rows are those of `batch`, whose first row is row `first_row` of the whole data.
class DeviceTable {
 public:
  virtual ~DeviceTable() = default;

  struct Counts {
    size_t nonzero = 0;
    size_t missing = 0;
    uint64_t fingerprint = 0;
  };

  struct Sample {
    std::vector<int32_t> rows;
    std::vector<double> values;
  };

  virtual Counts count(const Batch& batch, size_t feature, size_t first_row) const = 0;

  // The distinct nonzero values, or any `most` of them.
  virtual std::vector<double> distinct(const Batch& batch, size_t feature, size_t most) const = 0;

  // The nonzero cells of the rows of at least this sampling level.
  virtual Sample sample(const Batch& batch, size_t feature, size_t first_row, int level) const = 0;

  // Writes the bins of rows [begin, end), one column of the layout after another.
  virtual void bin(const Batch& batch, const Binning& binning, size_t begin, size_t end, Bin* out) const = 0;
};

inline const DeviceTable* device_table(const Batch& batch) {
  const auto* table = std::get_if<const DeviceTable*>(&batch.table.cells);
  return table != nullptr ? *table : nullptr;
}

}  // namespace histboost
