// Prediction from raw tables and from binned matrices.

#include "core/boost/predict.h"

#include <array>

#include "core/base/error.h"
#include "core/predict/compiled_forest.h"
#include "glue.h"

using namespace histboost;

namespace {

struct Compiled {
  using Key = std::array<int, 5>;

  Rcpp::RObject source;  // held, so that R must copy the trees to change them, and the copy has another address
  Key key;
  CompiledForest forest;
};

// The trees that `request` asks for: from the first of its two numbers, counted from 0, up to the second.
std::vector<Tree> read_chosen_trees(const Rcpp::List& request) {
  const size_t outputs = glue::doubles(request["start"]).size();
  std::vector<Tree> trees = glue::read_trees(request["forest"], Rcpp::as<size_t>(request["features"]), outputs);
  const Rcpp::IntegerVector range = request["trees"];
  if (range[0] < 0 || range[0] > range[1] || static_cast<size_t>(range[1]) > trees.size()) {
    fail("The model is damaged: trees are absent.");
  }
  trees.resize(range[1]);
  trees.erase(trees.begin(), trees.begin() + range[0]);
  return trees;
}

// Returns a matrix of rows x outputs. add_trees(margins) does the work.
template <class AddTrees>
Rcpp::NumericVector predict(Context& context, size_t rows, const Rcpp::List& request, const AddTrees& add_trees) {
  const Span<const double> start = glue::doubles(request["start"]);
  const Objective objective = glue::read_objective(request["params"]);
  const auto* softmax = std::get_if<Softmax>(&objective);
  if (start.empty() || (softmax != nullptr && softmax->classes != start.size())) {
    fail("The model is damaged: its outputs do not match its objective.");
  }
  Rcpp::NumericVector result = glue::allocate_matrix(rows, start.size());
  const Span<double> margins = glue::writable(result);
  start_margins(context, start, glue::doubles(request["base_margin"]), margins);
  if (rows > 0) add_trees(margins);
  if (!Rcpp::as<bool>(request["outputmargin"])) to_responses(context, objective, margins);
  return result;
}

}  // namespace

std::vector<FeatureMatch> glue::read_matches(const Rcpp::List& from, size_t features, const Cuts& cuts) {
  const Rcpp::List codes = from["codes"];
  std::vector<FeatureMatch> matches;
  for (const int32_t column : integers(from["columns"])) {
    if (column < 1 || static_cast<size_t>(column) > cuts.size()) fail("The matrix is damaged: columns are absent.");
    const auto feature = static_cast<R_xlen_t>(matches.size());
    const Span<const int32_t> own = integers(feature < codes.size() ? codes[feature] : R_NilValue);
    matches.push_back({column - 1, {own.begin(), own.end()}, 0});
  }
  if (matches.size() != features) fail("The schema is damaged: its fields differ in length.");
  return matches;
}

// Returns `cached` if it is live and was compiled for this request, and otherwise compiles afresh.
// `absent` is the value that the table leaves out, or empty if the table is dense.
// [[Rcpp::export(rng = false)]]
SEXP core_compile(SEXP cached, const Rcpp::List& request, const Rcpp::NumericVector& absent) {
  const std::optional<double> usual = absent.size() > 0 ? std::optional<double>(absent[0]) : std::nullopt;
  SEXP forest = request["forest"];
  const Rcpp::IntegerVector range = request["trees"];
  const auto features = Rcpp::as<int>(request["features"]);
  const Compiled::Key key{range[0], range[1], features, Rf_length(request["start"]), usual ? 1 + (*usual == 0) : 0};
  if (TYPEOF(cached) == EXTPTRSXP) {
    const auto* old = static_cast<const Compiled*>(R_ExternalPtrAddr(cached));  // null after saveRDS()
    if (old != nullptr && SEXP(old->source) == forest && old->key == key) return cached;
  }
  const std::vector<Tree> trees = read_chosen_trees(request);
  return Rcpp::XPtr<Compiled>(new Compiled{forest, key, {trees, static_cast<size_t>(features), usual}});
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_predict_table(SEXP pointer, const Rcpp::List& batch, const Rcpp::List& request,
                                       const Rcpp::List& machine) {
  const CompiledForest& compiled = Rcpp::XPtr<Compiled>(pointer)->forest;
  const std::unique_ptr<Context> context = glue::read_context(machine);
  const Batch rows = compiled.narrow(glue::read_batch(batch, Rcpp::as<size_t>(request["features"])));
  return predict(*context, rows.table.rows, request, [&](Span<double> margins) {
    add_forest(*context, glue::read_placement(machine), compiled, rows, margins);
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_predict_binned(const Rcpp::List& binned, const Rcpp::List& matches, const Rcpp::List& request,
                               const Rcpp::List& machine) {
  const std::unique_ptr<Context> context = glue::read_context(machine);
  const BinnedMatrix matrix = glue::read_binned(*context, binned);
  const std::vector<FeatureMatch> features =
      glue::read_matches(matches, Rcpp::as<size_t>(request["features"]), matrix.cuts());
  BinnedForest forest;
  bool exact = true;
  for (const Tree& tree : read_chosen_trees(request)) exact &= bin_tree(tree, matrix.cuts(), features, forest);
  const auto add_trees = [&](Span<double> margins) {
    add_forest(*context, glue::read_placement(machine), forest, matrix, margins);
  };
  return Rcpp::List::create(Rcpp::Named("values") = predict(*context, matrix.rows(), request, add_trees),
                            Rcpp::Named("exact") = exact);
}
