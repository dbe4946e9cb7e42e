// Predictions, leaves and SHAP values, from raw tables and from binned matrices.

#include "core/boost/predict.h"

#include <numeric>

#include "compiled.h"
#include "core/base/error.h"

using namespace histboost;

namespace {

bool asks_for(const Rcpp::List& request, const char* kind) { return Rcpp::as<std::string>(request["kind"]) == kind; }

bool asks_for_shap(const Rcpp::List& request) {
  return asks_for(request, "predcontrib") || asks_for(request, "predinteraction");
}

// Has the tree add the number of the row's leaf to an output.
void number_leaves(Tree& tree, int32_t output) {
  tree.output = output;
  tree.leaf_size = 1;
  tree.weight = 1;
  tree.values.resize(tree.nodes.size());
  std::iota(tree.values.begin(), tree.values.end(), 0.0);
}

// The trees that `request` asks for: from the first of its two numbers, counted from 0, up to the second.
void for_each_chosen(const Rcpp::List& request, const std::function<void(Tree&)>& visit) {
  const Rcpp::IntegerVector range = request["trees"];
  const bool wants_leaves = asks_for(request, "predleaf");
  const size_t outputs = glue::doubles(request["start"]).size();
  int32_t count = 0;
  glue::for_each_tree(request["forest"], glue::count(request["features"]), outputs, [&](Tree& tree) {
    const int32_t number = count++;
    if (number < range[0] || number >= range[1]) return;
    if (wants_leaves) number_leaves(tree, number - range[0]);
    visit(tree);
  });
  if (range[0] < 0 || range[0] > range[1] || range[1] > count) fail("The model is damaged: trees are absent.");
}

// Returns a matrix of rows x outputs, or for leaves rows x trees. add_trees(margins) does the work.
template <class AddTrees>
Rcpp::NumericVector predict(Context& context, size_t rows, const Rcpp::List& request, const AddTrees& add_trees) {
  if (asks_for(request, "predleaf")) {
    const Rcpp::IntegerVector range = request["trees"];
    const std::vector<double> zeros(range[1] - range[0]);
    Rcpp::NumericVector leaves = glue::allocate_matrix(rows, zeros.size());
    if (leaves.size() == 0) return leaves;
    start_margins(context, zeros, {}, glue::writable(leaves));
    add_trees(glue::writable(leaves));
    return leaves;
  }
  const Span<const double> start = glue::doubles(request["start"]);
  const Objective objective = glue::read_objective(request["params"]);
  if (!allows_outputs(objective, start.size())) fail("The model is damaged: its outputs do not match its objective.");
  Rcpp::NumericVector result = glue::allocate_matrix(rows, start.size());
  const Span<double> margins = glue::writable(result);
  start_margins(context, start, glue::doubles(request["base_margin"]), margins);
  if (rows > 0) add_trees(margins);
  if (!Rcpp::as<bool>(request["outputmargin"])) to_responses(context, objective, margins);
  return result;
}

// Returns a matrix with a row for each of the matrix's, which R gives its other dimensions.
Rcpp::NumericVector explain(Context& context, const ShapForest& forest, const BinnedMatrix& matrix,
                            const Rcpp::List& request, const Rcpp::List& machine) {
  const ShapMethod method{Rcpp::as<bool>(request["approximate"]), asks_for(request, "predinteraction")};
  const Span<const double> start = glue::doubles(request["start"]);
  const auto features = glue::count(request["features"]);
  const size_t slices = method.interactions ? (features + 1) * (features + 1) : features + 1;
  if (start.empty()) fail("The model is damaged: it has no outputs.");
  if (slices > INT32_MAX / start.size()) fail("There are too many columns for their interactions to fit an array.");
  Rcpp::NumericVector result = glue::allocate_matrix(matrix.rows(), slices * start.size());

  SEXP advance = request["advance"];
  size_t reported = 0;
  const auto report = [&](double share) {
    const auto done = static_cast<size_t>(share * static_cast<double>(matrix.rows()));
    if (Rf_isNull(advance) || done - reported < std::max<size_t>(matrix.rows() / 256, 1)) return;
    const Rcpp::Function call(advance);
    call(static_cast<double>(done - std::exchange(reported, done)));
  };
  explain(context, glue::read_placement(machine), {forest, matrix, method, glue::writable(result), features, report},
          start, glue::doubles(request["base_margin"]));
  report(1);
  return result;
}

ShapForest read_shap_forest(const Rcpp::List& request, const Cuts& cuts, Span<const FeatureMatch> matches) {
  std::vector<Tree> trees;
  for_each_chosen(request, [&](Tree& tree) { trees.push_back(std::move(tree)); });
  return {trees, glue::doubles(request["start"]).size(), cuts, matches};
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
  const glue::Compiled::Key key{range[0],
                                range[1],
                                features,
                                Rf_length(request["start"]),
                                usual ? 1 + (*usual == 0) : 0,
                                asks_for(request, "predleaf")};
  const glue::Compiled* old = glue::find_compiled(cached);
  if (old != nullptr && SEXP(old->source) == forest && old->key == key) return cached;
  const auto trees = [&](const std::function<void(const Tree&)>& visit) { for_each_chosen(request, visit); };
  return Rcpp::XPtr<glue::Compiled>(
      new glue::Compiled{forest, key, {trees, static_cast<size_t>(features), usual}, {}, {}});
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_predict_table(SEXP pointer, const Rcpp::List& batch, const Rcpp::List& request,
                                       const Rcpp::List& machine) {
  glue::Compiled& cache = *glue::find_compiled(pointer);
  const CompiledForest& compiled = cache.forest;
  const std::unique_ptr<Context> context = glue::read_context(machine);
  const Batch rows = compiled.narrow(glue::read_batch(batch, glue::count(request["features"])));
  if (asks_for_shap(request)) {
    if (!cache.shap) cache.shap = read_shap_forest(request, compiled.binning().cuts, compiled.matches());
    HeapStore store;
    return explain(*context, *cache.shap, compiled.bin(*context, rows, store), request, machine);
  }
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
      glue::read_matches(matches, glue::count(request["features"]), matrix.cuts());
  const auto answer = [](const Rcpp::NumericVector& values, bool exact) {
    return Rcpp::List::create(Rcpp::Named("values") = values, Rcpp::Named("exact") = exact);
  };
  if (asks_for_shap(request)) {
    const ShapForest forest = read_shap_forest(request, matrix.cuts(), features);
    return answer(explain(*context, forest, matrix, request, machine), forest.exact);
  }
  BinnedForest forest;
  bool exact = true;
  for_each_chosen(request, [&](const Tree& tree) { exact &= bin_tree(tree, matrix.cuts(), features, forest); });
  const auto add_trees = [&](Span<double> margins) {
    add_forest(*context, glue::read_placement(machine), forest, matrix, margins);
  };
  return answer(predict(*context, matrix.rows(), request, add_trees), exact);
}

// In place, so only for a result that nobody else holds. One can take gigabytes, and after `dim<-` R would copy it when
// it was first used.
// [[Rcpp::export(rng = false)]]
void core_reshape(SEXP values, SEXP size, SEXP names) {
  Rcpp::unwindProtect([&] {
    Rf_setAttrib(values, R_DimSymbol, size);
    return Rf_setAttrib(values, R_DimNamesSymbol, names);
  });
}
