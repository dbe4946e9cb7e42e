#include <cmath>

#include "core/linear/linear.h"

namespace histboost::linear {
namespace {

// Adds each feature's terms to a matrix of rows x outputs. With no stride from one matrix to the next, that is margins.
struct Adder {
  Simd simd;
  Span<const double> coefficients;
  size_t rows;
  size_t features;
  double* out;
  size_t stride;
  Span<const double> centres{};  // of a trend: each feature's centre, and then each one's reach
  size_t outputs = coefficients.size() / (features + 1);

  double coefficient(size_t feature, size_t k) const { return coefficients[k * (features + 1) + feature]; }
  double* place(size_t feature, size_t k) const { return out + feature * stride + k * rows; }

  bool uses(size_t feature) const {
    for (size_t k = 0; k < outputs; ++k) {
      if (coefficient(feature, k) != 0) return true;
    }
    return false;
  }

  void add_bias(size_t begin, size_t end) const {
    for (size_t k = 0; k < outputs; ++k) {
      for (double& sum : Span(place(features, k) + begin, end - begin)) sum += coefficient(features, k);
    }
  }

  void add(size_t feature, const Cells& cells) const {
    if (centres.empty()) return add(feature, cells, [](double x) { return x; });
    const double centre = centres[feature], reach = centres[features + feature];
    add(feature, cells, [=](double x) { return std::abs(x - centre) < reach ? x - centre : 0; });
  }

  template <class Measure>
  void add(size_t feature, const Cells& cells, const Measure& measure) const {
    for (size_t k = 0; k < outputs; ++k) {
      const double weight = coefficient(feature, k);
      if (weight == 0) continue;  // even for an infinite value
      const auto term = [=, x = cells.values](size_t i) { return x[i] == x[i] ? measure(x[i]) * weight : 0; };
      double* sums = place(feature, k);
      if (cells.rows == nullptr) {
        for_each_lane(simd, cells.count, [term, at = sums + cells.first_row](size_t i) { at[i] += term(i); });
      } else {
        for (size_t i = 0; i < cells.count; ++i) sums[cells.rows[i]] += term(i);
      }
    }
  }

  // The rows of a task: few enough that their sums stay in the cache, unless the columns are so sparse that finding a
  // task's part of each would cost more than reading it.
  size_t rows_at_once(const Context& context, size_t entries) const {
    const size_t tasks = std::max<size_t>(context.threads(), entries / (256 * features));
    return std::max<size_t>(4096, divide_up(rows, tasks));
  }
};

void add_all(Context& context, const Batch& batch, const Adder& adder) {
  const auto* sparse = std::get_if<SparseLines>(&batch.table.cells);
  const size_t entries = sparse != nullptr ? sparse->values.size() : adder.rows * adder.features;
  context.parallel_blocks(adder.rows, adder.rows_at_once(context, entries), [&](size_t begin, size_t end, int) {
    adder.add_bias(begin, end);
    const Window window(batch, begin, end);
    for (size_t feature = 0; feature < adder.features; ++feature) {
      if (!adder.uses(feature)) continue;
      for (CellReader cells(window, feature); cells.next();) adder.add(feature, cells);
    }
  });
}

// The cells of rows [begin, end), out of `rows`.
Cells in_rows(const Cells& cells, size_t begin, size_t end, size_t rows) {
  const auto find = [&](size_t row) -> size_t {
    if (row == 0 || cells.count == 0) return 0;
    if (row == rows) return cells.count;
    if (cells.rows == nullptr) return row;
    return std::lower_bound(cells.rows, cells.rows + cells.count, static_cast<int32_t>(row)) - cells.rows;
  };
  return slice(cells, find(begin), find(end));
}

}  // namespace

void add_terms(Context& context, const Batch& batch, Span<const double> coefficients, Span<double> margins,
               Span<const double> centres) {
  add_all(context, batch,
          {context.simd(), coefficients, batch.table.rows, batch.features.size(), margins.data(), 0, centres});
}

void add_terms(Context& context, const Columns& columns, Span<const double> coefficients, Span<double> margins) {
  const Adder adder{context.simd(), coefficients, columns.rows(), columns.features(), margins.data(), 0};
  const size_t block = adder.rows_at_once(context, columns.entries());
  context.parallel_blocks(adder.rows, block, [&](size_t begin, size_t end, int) {
    adder.add_bias(begin, end);
    for (size_t feature = 0; feature < adder.features; ++feature) {
      if (adder.uses(feature)) adder.add(feature, in_rows(columns[feature], begin, end, adder.rows));
    }
  });
}

void list_terms(Context& context, const Batch& batch, Span<const double> coefficients, Span<const double> margins,
                Span<double> terms, Span<const double> centres) {
  double* last = terms.end() - margins.size();
  std::fill(terms.begin(), last, 0);
  std::copy(margins.begin(), margins.end(), last);
  add_all(
      context, batch,
      {context.simd(), coefficients, batch.table.rows, batch.features.size(), terms.data(), margins.size(), centres});
}

}  // namespace histboost::linear
