#pragma once

// How data enters the core: as borrowed views of the caller's memory. Nothing here owns or copies a value.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/base/math.h"
#include "core/base/span.h"
#include "core/collective/group.h"

namespace histboost {

// In an integer column the type's lowest value is missing, as it is in R.
using DenseColumn = std::variant<const double*, const int32_t*, const int64_t*>;

// Compressed sparse storage. Line i (a column, or a row) holds the entries from starts[i] up to starts[i + 1].
struct SparseLines {
  bool by_row = false;
  Span<const int32_t> starts;
  Span<const int32_t> indices;  // ascending within a line
  Span<const double> values;
};

class DeviceTable;

struct Table {
  size_t rows = 0;
  size_t columns = 0;
  std::variant<std::vector<DenseColumn>, SparseLines, const DeviceTable*> cells;
};

// Throws unless a sparse table's arrays agree with each other and with its shape.
void check_table(const Table& table);

// Where a table keeps one feature.
struct FeatureSource {
  int32_t column = 0;
  bool is_factor = false;
  Span<const int32_t> codes;  // the feature's code for each level of the factor; negative where it has none
};

// The proxy for some rows of data: a table, and how to read the schema's features from it.
struct Batch {
  Table table;
  std::vector<FeatureSource> features;
  double missing = kNaN;        // a value that is missing, as NaN always is
  bool absent_missing = false;  // whether what a sparse table leaves out is missing, though its stored zeros are not
};

struct Feature {
  std::string name;
  bool categorical = false;
  std::vector<int32_t> label_ranks;  // each code's place among the sorted labels; empty where there are no labels
};

using Schema = std::vector<Feature>;

// Data as a sequence of batches that can be read more than once. A table in memory is a source of one batch.
class BatchSource {
 public:
  virtual ~BatchSource() = default;

  virtual void reset() = 0;

  // The next batch, which stays valid until the next call, or null after the last.
  virtual const Batch* next() = 0;

  // True if the source can tell, without reading on, that no batch follows the present one.
  virtual bool exhausted() const = 0;

  // The features of the batches so far. A later batch may add levels, but changes no code.
  virtual const Schema& schema() const = 0;
};

// Where some rows stand among those of all the ranks that share them. By default they are all there is.
struct RowShare {
  Group group;
  size_t first_row = 0;

  // A rank with no rows works on one that has no weight and no values, so that nothing else need allow for none.
  bool is_stand_in = false;
};

// What is known of the rows besides their features. Matrices are stored by column; absent fields are empty.
struct RowInfo {
  size_t rows = 0;
  Span<const double> labels;        // rows x targets
  Span<const double> weights;       // a row whose weight is zero has no influence on anything
  Span<const double> groups;        // the sizes of the runs of rows that are ranked together
  Span<const double> lower_bounds;  // of censored times
  Span<const double> upper_bounds;
  RowShare share{};

  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  size_t targets() const { return rows == 0 ? 0 : labels.size() / rows; }
};

}  // namespace histboost
