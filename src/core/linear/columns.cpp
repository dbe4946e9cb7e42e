#include <Eigen/SparseCore>
#include <cmath>
#include <optional>

#include "core/base/buffer.h"
#include "core/linear/linear.h"

namespace histboost::linear {
namespace {

struct Counts {
  size_t nonzero = 0;
  size_t missing = 0;
  size_t infinite = 0;

  // Dense columns run in vector lanes, which pays for reading some zeros.
  bool is_dense(size_t rows) const { return 3 * nonzero >= rows; }
};

// Calls visit(feature, cells) with the cells of each feature that is not `borrowed`: in order, on one thread at a time.
template <class Visit>
void read_features(Context& context, const Batch& batch, Span<const std::optional<Cells>> borrowed,
                   const Visit& visit) {
  for_each_window(batch, [&](const Window& window) {
    for_each_feature(context, batch.features.size(), window.rows(), [&](size_t feature) {
      if (!borrowed.empty() && borrowed[feature]) return;
      for (CellReader cells(window, feature); cells.next();) visit(feature, cells);
    });
  });
}

std::vector<Counts> count_values(Context& context, const Batch& batch) {
  std::vector<Counts> all(batch.features.size());
  read_features(context, batch, {}, [&](size_t feature, const Cells& cells) {
    all[feature] = vectorised(context.simd(), [&] {
      size_t nonzero = all[feature].nonzero, missing = all[feature].missing, infinite = all[feature].infinite;
#pragma omp simd reduction(+ : nonzero, missing, infinite)
      for (size_t i = 0; i < cells.count; ++i) {
        const double size = std::fabs(cells.values[i]);
        nonzero += size > 0;
        missing += size != size;
        infinite += size > std::numeric_limits<double>::max();
      }
      return Counts{nonzero, missing, infinite};
    });
  });
  return all;
}

// The batch's own column, if it is just what a copy would be.
std::optional<Cells> borrow(const Batch& batch, size_t feature, const Counts& counts) {
  const size_t rows = batch.table.rows;
  const int32_t column = batch.features[feature].column;
  if (const auto* dense = std::get_if<std::vector<DenseColumn>>(&batch.table.cells)) {
    const auto* values = std::get_if<const double*>(&(*dense)[column]);
    if (values == nullptr || counts.missing > 0 || !counts.is_dense(rows)) return std::nullopt;
    return Cells{*values, rows};
  }
  const auto& sparse = std::get<SparseLines>(batch.table.cells);
  if (sparse.by_row || counts.is_dense(rows)) return std::nullopt;
  const size_t first = sparse.starts[column];
  if (first + counts.nonzero != static_cast<size_t>(sparse.starts[column + 1])) return std::nullopt;
  return Cells{sparse.values.data() + first, counts.nonzero, sparse.indices.data() + first};
}

}  // namespace

struct Columns::Copies {
  std::vector<Buffer<double>> dense;  // by feature, and empty where that is sparse or borrowed
  Eigen::SparseMatrix<double, Eigen::ColMajor, int32_t> sparse;
  std::vector<double> ones;

  // Makes room for a column. Sparse ones must come in order, and have no address until all have come.
  void reserve(size_t feature, const Counts& counts, bool is_borrowed) {
    const auto rows = static_cast<size_t>(sparse.rows());
    if (!is_borrowed && counts.is_dense(rows)) dense[feature] = Buffer<double>(rows);
    int32_t* starts = sparse.outerIndexPtr();
    const size_t end = starts[feature] + (is_borrowed || counts.is_dense(rows) ? 0 : counts.nonzero);
    if (end > INT32_MAX) fail("`data` has over 2^31 values in sparse columns, which is too many for a linear model.");
    starts[feature + 1] = static_cast<int32_t>(end);
  }

  // `done` counts the cells that the column has taken.
  void append(size_t feature, const Cells& cells, size_t& done) {
    if (const Buffer<double>& column = dense[feature]; column.size() > 0) {
      if (done == 0) std::fill(column.begin(), column.end(), 0);
      for (size_t i = 0; i < cells.count; ++i) column[cells.row(i)] = std::isnan(cells.values[i]) ? 0 : cells.values[i];
      done += cells.count;
      return;
    }
    const size_t first = sparse.outerIndexPtr()[feature];
    for (size_t i = 0; i < cells.count; ++i) {
      if (!(std::fabs(cells.values[i]) > 0)) continue;
      sparse.valuePtr()[first + done] = cells.values[i];
      sparse.innerIndexPtr()[first + done++] = static_cast<int32_t>(cells.row(i));
    }
  }

  Cells column(size_t feature) const {
    if (dense[feature].size() > 0) return {dense[feature].data(), dense[feature].size()};
    const int32_t* starts = sparse.outerIndexPtr() + feature;
    return {sparse.valuePtr() + starts[0], static_cast<size_t>(starts[1] - starts[0]),
            sparse.innerIndexPtr() + starts[0]};
  }
};

Columns::Columns(Context& context, const Batch& batch, const std::function<std::string(size_t)>& name_of)
    : copies_(std::make_unique<Copies>()) {
  const size_t features = batch.features.size();
  const std::vector<Counts> counts = count_values(context, batch);
  std::vector<std::optional<Cells>> borrowed(features);
  copies_->dense.resize(features);
  copies_->sparse.resize(static_cast<Eigen::Index>(batch.table.rows), static_cast<Eigen::Index>(features));
  for (size_t f = 0; f < features; ++f) {
    if (counts[f].infinite > 0) {
      fail("Column `", name_of(f), "` of `data` has an infinite value, from which a linear model cannot learn.");
    }
    borrowed[f] = borrow(batch, f, counts[f]);
    copies_->reserve(f, counts[f], borrowed[f].has_value());
  }
  copies_->sparse.resizeNonZeros(copies_->sparse.outerIndexPtr()[features]);

  std::vector<size_t> done(features);
  read_features(context, batch, borrowed, [&](size_t f, const Cells& cells) { copies_->append(f, cells, done[f]); });
  for (size_t f = 0; f < features; ++f) {
    entries_ += columns_.emplace_back(borrowed[f].value_or(copies_->column(f))).count;
  }
  copies_->ones.assign(batch.table.rows, 1);
  columns_.push_back({copies_->ones.data(), batch.table.rows});
}

Columns::~Columns() = default;

}  // namespace histboost::linear
