#pragma once

// How data enters the core: as borrowed views of the caller's memory, which are read a feature at a time.

#include <variant>

#include "core/base/context.h"
#include "core/data/schema.h"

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
class TextColumn;

using TextColumns = std::vector<std::shared_ptr<const TextColumn>>;

struct Table {
  size_t rows = 0;
  size_t columns = 0;
  std::variant<std::vector<DenseColumn>, SparseLines, const DeviceTable*> cells;
  // By column, or empty. A column of free text has its texts here, and cells that are all missing.
  TextColumns texts{};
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

  // The value of the cells that a sparse table leaves out: zero, unless they or all zeros are missing.
  double absent_value() const { return absent_missing || missing == 0 ? kNaN : 0; }
};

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

  // Takes a pass, unless the source knows.
  virtual size_t count_rows() {
    size_t rows = 0;
    for (reset(); const Batch* batch = next();) rows += batch->table.rows;
    return rows;
  }
};

// One batch in memory. Made from a table, it has that table's columns as its features, in order.
class TableSource final : public BatchSource {
 public:
  TableSource(Table table, Schema schema) : batch_{std::move(table), {}}, schema_(std::move(schema)) {
    for (size_t j = 0; j < batch_.table.columns; ++j) batch_.features.push_back({static_cast<int32_t>(j), false, {}});
  }
  // A copy of another source's only batch, which a thread can then read without the others.
  TableSource(Batch batch, const BatchSource& origin) : batch_(std::move(batch)), schema_(origin.schema()) {}

  void reset() override { is_read_ = false; }
  const Batch* next() override { return std::exchange(is_read_, true) ? nullptr : &batch_; }
  bool exhausted() const override { return true; }
  const Schema& schema() const override { return schema_; }

 private:
  Batch batch_;
  Schema schema_;
  bool is_read_ = false;
};

// Some cells of one feature, in row order, as doubles with NaN for missing. Rows count from the start of the batch.
struct Cells {
  const double* values = nullptr;
  size_t count = 0;
  const int32_t* rows = nullptr;  // null when the rows are consecutive...
  size_t first_row = 0;           // ...from this one

  size_t row(size_t i) const { return rows != nullptr ? rows[i] : first_row + i; }
};

// Rows [begin, end) of a batch, readable a feature at a time from any thread, whatever holds them.
class Window {
 public:
  Window(const Batch& batch, size_t begin, size_t end);

  const Batch& batch() const { return batch_; }
  size_t begin() const { return begin_; }
  size_t rows() const { return end_ - begin_; }
  bool is_sparse() const { return std::holds_alternative<SparseLines>(batch_.table.cells); }
  double absent_value() const { return batch_.absent_value(); }

 private:
  friend class CellReader;

  const Batch& batch_;
  size_t begin_;
  size_t end_;
  std::vector<int32_t> starts_;  // these three are for a table that is stored by row
  std::vector<int32_t> rows_;
  std::vector<double> values_;
};

// Covers a batch with windows: one, unless its rows have to be regrouped by column, which takes a copy.
void for_each_window(const Batch& batch, const std::function<void(const Window&)>& visit);

// Calls body(feature) on all threads, for work in proportion to `rows`.
template <class Body>
void for_each_feature(Context& context, size_t features, size_t rows, const Body& body) {
  const size_t block = std::max(32768 / (rows + 1), features / 512) + 1;
  context.parallel_blocks(features, block, [&](size_t begin, size_t end, int) {
    for (size_t feature = begin; feature < end; ++feature) body(feature);
  });
}

// Reads one feature of a window in pieces that fit the first-level cache. Plain doubles are not copied.
//
//   for (CellReader cells(window, feature); cells.next();) use(cells.values, cells.count);
class CellReader : public Cells {
 public:
  static constexpr size_t kPiece = 1024;

  CellReader(const Window& window, size_t feature);

  size_t left() const { return end_ - position_; }

  // Moves on to the next piece, or returns false after the last.
  bool next();

 private:
  template <class Value>
  const double* convert(const Value* from, size_t size);

  const FeatureSource& source_;
  double missing_;
  DenseColumn column_;
  const int32_t* all_rows_ = nullptr;
  size_t position_ = 0;
  size_t end_ = 0;
  std::array<double, kPiece> piece_;
};

// Writes one feature of a window as doubles, whatever holds it.
void copy_feature(const Window& window, size_t feature, double* out);

}  // namespace histboost
