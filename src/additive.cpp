// The tables of additive models. Columns and features count from 1 here, and a row's cell from 0.

#include "core/additive/pairs.h"
#include "glue.h"

using namespace histboost;

namespace {

// From a matrix with a column for each pair.
std::vector<ColumnPair> read_pairs(SEXP from) {
  const Span<const int32_t> columns = glue::integers(from);
  std::vector<ColumnPair> pairs;
  for (size_t i = 0; i + 1 < columns.size(); i += 2) pairs.push_back({columns[i] - 1, columns[i + 1] - 1});
  return pairs;
}

Axis read_axis(const Rcpp::List& axes, R_xlen_t place) {
  if (place >= axes.size()) return {};
  const Rcpp::List axis = axes[place];
  return {Rcpp::as<int32_t>(axis["feature"]) - 1, axis["is_categorical"], glue::doubles(axis["values"])};
}

}  // namespace

// For each feature, every row's bin.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_bins_of_rows(const Rcpp::List& binned) {
  Context context;
  const BinnedMatrix matrix = glue::read_binned(context, binned);
  Rcpp::List columns(matrix.cuts().size());
  for (const Column& column : matrix.layout().columns()) {
    columns[column.feature] = glue::allocate(INTSXP, matrix.rows());
    int* bins = INTEGER(columns[column.feature]);
    for (size_t p = 0; p < matrix.pages.size(); ++p) {
      const PageLease page(matrix, p);
      for (size_t row = 0; row < page->rows(); ++row) bins[page->first_row() + row] = page->bin(column, row);
    }
  }
  return columns;
}

// `from` is a list like a PairSearch, whose rows and units count from 0. Returns the fields of each RankedPair.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_rank_pairs(const Rcpp::List& from, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const std::vector<ColumnPair> candidates = read_pairs(from["candidates"]);
  PairSearch search{{},
                    candidates,
                    glue::doubles(from["gradients"]),
                    glue::doubles(from["hessians"]),
                    glue::integers(from["units"]),
                    glue::integers(from["train"]),
                    glue::integers(from["test"]),
                    glue::count(from["most"])};
  for (SEXP column : Rcpp::List(from["columns"])) search.columns.push_back(glue::integers(column));
  std::vector<double> places, agreements, variances;
  for (const RankedPair& pair : rank_pairs(context, search)) {
    places.push_back(static_cast<double>(pair.candidate + 1));
    agreements.push_back(pair.agreement);
    variances.push_back(pair.variance);
  }
  return Rcpp::List::create(Rcpp::Named("candidate") = places, Rcpp::Named("agreement") = agreements,
                            Rcpp::Named("variance") = variances);
}

// For each feature of the model's trees, `columns` has the one that it depends on, and `values` its value by cell.
// Returns a matrix of cells x outputs for each column, and then for each of the `pairs`.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_tabulate(SEXP state, const std::vector<int>& columns, const Rcpp::List& values, SEXP pairs) {
  const Model model = glue::read_model(state, false);
  std::vector<CellFeature> features;
  for (SEXP own : values) features.push_back({columns.at(features.size()) - 1, glue::doubles(own)});
  const std::vector<ColumnPair> allowed = read_pairs(pairs);
  const size_t outputs = model.outputs();
  const auto tables = tabulate(model.forest, outputs, features, model.schema.size(), allowed);
  Rcpp::List result(tables.size());
  for (R_xlen_t t = 0; t < result.size(); ++t) {
    result[t] = glue::write_matrix(tables[t], tables[t].size() / outputs, outputs);
  }
  return result;
}

// Each column of `sums` is a table's values times the `weights`. Returns the tables' main effects, as a matrix for each
// axis with a column for each table.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_main_effects(SEXP sums, SEXP weights, int first_cells, int most_sweeps) {
  const size_t cells = glue::doubles(weights).size();
  const size_t count = glue::doubles(sums).size() / cells;
  MainEffects all;
  for (size_t t = 0; t < count; ++t) {
    const MainEffects own = fit_main_effects(glue::doubles(sums).subspan(t * cells, cells), glue::doubles(weights),
                                             first_cells, most_sweeps);
    all.first.insert(all.first.end(), own.first.begin(), own.first.end());
    all.second.insert(all.second.end(), own.second.begin(), own.second.end());
  }
  return Rcpp::List::create(glue::write_matrix(all.first, first_cells, count),
                            glue::write_matrix(all.second, cells / first_cells, count));
}

// A round for each of the `terms`, which have up to two `axes`, the `weights` of their cells, and as `effects` a matrix
// of cells x outputs.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_forest_of_terms(const Rcpp::List& terms, int width, int outputs) {
  Forest forest(width, outputs);
  for (SEXP term : terms) {
    const Rcpp::List axes = glue::field(term, "axes");
    const Span<const double> weights = glue::doubles(glue::field(term, "weights"));
    const Span<const double> effects = glue::doubles(glue::field(term, "effects"));
    for (int k = 0; k < outputs; ++k) {
      const Span<const double> own = effects.subspan(k * weights.size(), weights.size());
      Tree tree = tree_of_table(read_axis(axes, 0), read_axis(axes, 1), own, weights);
      tree.output = k;
      forest.append(tree);
    }
  }
  return glue::write_forest(forest);
}
