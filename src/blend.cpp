// Weights the members of a blend, and makes one forest of them.

#include "core/boost/blend.h"

#include "core/boost/teaching.h"
#include "core/boost/weighing.h"
#include "glue.h"

using namespace histboost;

namespace {

MemberMargins read_member_margins(SEXP starts, const Rcpp::List& members) {
  MemberMargins margins{glue::doubles(starts), {}};
  for (SEXP member : members) {
    margins.members.push_back(glue::doubles(glue::field(member, "margins")));
    if (margins.members.back().size() != margins.starts.size()) fail("Each member must have all the margins.");
  }
  return margins;
}

// `from` is made by held_out_rows() in R.
HeldOutRows read_held_out_rows(Context& context, SEXP from) {
  HeldOutRows held{glue::read_params(glue::field(from, "params")),
                   {},
                   read_member_margins(glue::field(from, "starts"), glue::field(from, "members"))};
  const Objective objective = make_objective(held.params);
  held.info = glue::read_labelled_rows(context, objective, glue::field(from, "rows"));
  const size_t cells = held.info.rows * count_outputs(objective, held.info.targets);
  if (held.margins.members.empty() || held.margins.starts.size() != cells)
    fail("There must be a margin for each row and output.");
  return held;
}

// Members x blends.
Span<const double> read_blend_weights(SEXP weights, const MemberMargins& margins) {
  if (static_cast<size_t>(Rf_nrows(weights)) != margins.members.size()) fail("Each member must have a weight.");
  return glue::doubles(weights);
}

}  // namespace

// Each of the `members` is a list with its `margins`.
// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_blend_margins(SEXP starts, const Rcpp::List& members, SEXP weights) {
  const MemberMargins margins = read_member_margins(starts, members);
  const Rcpp::NumericVector blend = glue::allocate_matrix(Rf_nrows(starts), Rf_ncols(starts));
  margins.blend(read_blend_weights(weights, margins), glue::writable(blend));
  return blend;
}

// The next four are as in weighing.h, but options, rows, members and blends count from 1.

// [[Rcpp::export(rng = false)]]
int core_best_of_scores(const Rcpp::List& scores, SEXP directions) {
  const auto options = Rcpp::as<std::vector<std::vector<double>>>(scores);
  return static_cast<int>(best_of_scores(options, glue::doubles(directions))) + 1;
}

// [[Rcpp::export(rng = false)]]
int core_best_blend(SEXP from, SEXP weights, SEXP directions) {
  Context context(glue::read_resources(glue::field(from, "machine")));
  const HeldOutRows held = read_held_out_rows(context, from);
  const size_t best = best_blend(context, held, read_blend_weights(weights, held.margins), glue::doubles(directions));
  return static_cast<int>(best) + 1;
}

// [[Rcpp::export(rng = false)]]
std::vector<int> core_pick_members(SEXP from, const Rcpp::List& parts, int count, SEXP directions) {
  Context context(glue::read_resources(glue::field(from, "machine")));
  const HeldOutRows held = read_held_out_rows(context, from);
  std::vector<std::vector<int32_t>> places;
  for (SEXP part : parts) {
    for (int32_t& row : places.emplace_back(Rcpp::as<std::vector<int32_t>>(part))) {
      if (row < 1 || static_cast<size_t>(--row) >= held.info.rows) fail("A part has a row that is not there.");
    }
  }
  std::vector<int> picks;
  for (const size_t member : pick_members(context, held, places, count, glue::doubles(directions)))
    picks.push_back(static_cast<int>(member) + 1);
  return picks;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_loss_in_weights(SEXP from, SEXP weights, SEXP units) {
  Context context(glue::read_resources(glue::field(from, "machine")));
  const HeldOutRows held = read_held_out_rows(context, from);
  if (!Rf_isNull(units) && glue::integers(units).size() != held.info.rows) fail("Each row must have a unit.");
  const LossInWeights loss =
      loss_in_weights(context, held, read_blend_weights(weights, held.margins), glue::integers(units));
  const size_t count = loss.slope.size();
  return Rcpp::List::create(Rcpp::Named("slope") = loss.slope, Rcpp::Named("variances") = loss.variances,
                            Rcpp::Named("curvature") = glue::write_matrix(loss.curvature, count, count));
}

// `from` has a list like a BlendPart for each model. Returns the `forest`, `rounds` and `derived` of their Blend.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_blend_forests(const Rcpp::List& from, int width, int outputs, const Rcpp::List& machine) {
  std::vector<BlendPart> parts;
  for (SEXP part : from) {
    const auto get = [part](const char* name) { return glue::field(part, name); };
    parts.push_back({glue::read_model(get("model"), false), glue::count(get("rounds")), Rcpp::as<double>(get("weight")),
                     glue::count(get("first_output"))});
  }
  Context context(glue::read_resources(machine));
  const Blend blend(context, std::move(parts), width, outputs);

  const Rcpp::List forest = glue::allocate_forest(blend.trees(), blend.nodes(), blend.values(), blend.categories());
  const auto integers = [&](const char* name) { return INTEGER(glue::field(forest, name)); };
  const auto doubles = [&](const char* name) { return REAL(glue::field(forest, name)); };
  blend.write(context, {integers("size"), integers("output"), doubles("weight"), integers("left"), integers("right"),
                        integers("feature"), integers("missing_left"), doubles("threshold"), doubles("value"),
                        doubles("gain"), doubles("cover"), integers("category_count"), integers("categories")});
  return Rcpp::List::create(Rcpp::Named("forest") = forest, Rcpp::Named("rounds") = static_cast<int>(blend.rounds()),
                            Rcpp::Named("derived") = glue::write_derived(blend.derived()));
}

// Takes step_leaves() for some trees in turn, given the `leaves` of some rows (rows x trees) and the trees' `sizes` and
// first `outputs`. Returns the `steps`, as a forest has its values, and what is left of the `gaps` (rows x outputs).
// [[Rcpp::export(rng = false)]]
Rcpp::List core_step_leaves(SEXP leaves, SEXP sizes, SEXP outputs, int leaf_size, SEXP gaps, SEXP weights) {
  const size_t rows = Rf_nrows(gaps), columns = Rf_ncols(gaps);
  const Span<const int32_t> nodes = glue::integers(sizes), firsts = glue::integers(outputs);
  const auto fits = [&](int32_t first) {
    return first >= 0 && leaf_size > 0 && size_t{0} + first + leaf_size <= columns;
  };
  if (glue::doubles(leaves).size() != rows * nodes.size() || glue::doubles(weights).size() != rows * columns ||
      firsts.size() != nodes.size() || !std::all_of(firsts.begin(), firsts.end(), fits)) {
    fail("There must be a leaf for each row and tree, and a gap and a weight for each row and output.");
  }
  const Rcpp::NumericVector left = glue::write_matrix(glue::doubles(gaps), rows, columns);
  std::vector<double> all;
  for (size_t t = 0; t < nodes.size(); ++t) {
    const size_t root = all.size();
    all.resize(root + static_cast<size_t>(nodes[t]) * leaf_size);
    for (int k = 0; k < leaf_size; ++k) {
      const size_t first = (firsts[t] + k) * rows;
      const std::vector<double> steps =
          step_leaves(nodes[t], glue::doubles(leaves).subspan(t * rows, rows),
                      glue::doubles(weights).subspan(first, rows), glue::writable(left).subspan(first, rows));
      for (size_t node = 0; node < steps.size(); ++node) all[root + node * leaf_size + k] = steps[node];
    }
  }
  return Rcpp::List::create(Rcpp::Named("steps") = all, Rcpp::Named("gaps") = left);
}
