// A model's trees as tables and text. See R/inspect-nodes.R and R/inspect-dump.R.

#include "core/format/text.h"
#include "core/inspect/dump.h"
#include "core/inspect/shuffles.h"
#include "tables.h"

using namespace histboost;
using Rcpp::Named;

namespace {

// It may raise an R error, so it is for use within unwindProtect().
SEXP make_string(std::string_view text) {
  if (text.size() > INT_MAX) Rf_error("The text is too long for one of R's strings.");
  return Rf_mkCharLenCE(text.data(), static_cast<int>(text.size()), CE_UTF8);
}

// The strings that append(text, i) makes, for each i below `count`.
template <class Append>
Rcpp::RObject make_strings(size_t count, const Append& append) {
  constexpr size_t kBlock = 256;
  Rcpp::RObject strings = glue::allocate(STRSXP, count);
  std::string text;
  std::array<size_t, kBlock + 1> ends{};
  for (size_t first = 0; first < count; first += kBlock) {
    const size_t size = std::min(kBlock, count - first);
    text.clear();
    for (size_t i = 0; i < size; ++i) append(text, first + i), ends[i + 1] = text.size();
    Rcpp::unwindProtect([&] {
      for (size_t i = 0; i < size; ++i)
        SET_STRING_ELT(strings, first + i, make_string({&text[ends[i]], ends[i + 1] - ends[i]}));
      return R_NilValue;
    });
  }
  return strings;
}

// R reads some numbers of 15 digits a little otherwise than the C library does, and it is R that must read them back.
void append_exact(std::string& text, double number) {
  const size_t start = text.size();
  format::append_rounded(text, number, 15);
  if (R_strtod(&text[start], nullptr) == number) return;
  text.resize(start);
  format::append_rounded(text, number, 17);
}

size_t count_nodes(const Forest& forest, Span<const int32_t> trees) {
  size_t nodes = 0;
  for (const int32_t tree : trees) {
    if (static_cast<size_t>(tree) >= forest.size()) fail("The model is damaged: trees are absent.");
    nodes += forest.arrays().size[tree];
  }
  return nodes;
}

inspect::DumpStyle read_dump_style(const Rcpp::List& from, size_t features) {
  const std::vector<std::string> layouts{"text", "flush_text", "json", "dot"};
  const auto layout = std::find(layouts.begin(), layouts.end(), Rcpp::as<std::string>(from["layout"]));
  SEXP names = glue::field(from, "names"), types = glue::field(from, "types");
  const auto is_whole = [&](SEXP x) { return TYPEOF(x) == STRSXP && static_cast<size_t>(Rf_xlength(x)) == features; };
  if (!is_whole(names) || !(Rf_isNull(types) || is_whole(types)))
    fail("The schema is damaged: its fields differ in length.");
  const auto feature = [names, types](size_t f) {
    return inspect::DumpStyle::Feature{CHAR(STRING_ELT(names, f)), Rf_isNull(types) ? "" : CHAR(STRING_ELT(types, f))};
  };
  return {static_cast<inspect::DumpStyle::Layout>(layout - layouts.begin()),
          from["with_stats"],
          feature,
          glue::integers(glue::field(from, "level_counts")),
          from["is_mapped"],
          append_exact};
}

}  // namespace

// The columns of tree_nodes() but its `depth`. Trees count from 0.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_tree_nodes(SEXP state, SEXP trees, SEXP level_counts) {
  const Model model = glue::read_model(state, false);
  const size_t count = count_nodes(model.forest, glue::integers(trees)), width = model.leaf_size();
  if (count > INT_MAX) fail("The model has too many nodes for a table.");
  const auto column = [count](SEXPTYPE type) { return glue::allocate(type, count); };
  Rcpp::IntegerVector tree_of(column(INTSXP)), node_of(column(INTSXP)), left(column(INTSXP)), right(column(INTSXP)),
      missing(column(INTSXP)), yes(column(INTSXP)), no(column(INTSXP)), feature(column(INTSXP));
  Rcpp::LogicalVector is_leaf(column(LGLSXP)), is_set(column(LGLSXP));
  Rcpp::NumericVector threshold(column(REALSXP)), gain(column(REALSXP)), cover(column(REALSXP));
  Rcpp::NumericVector value = glue::allocate_matrix(count, width);
  const Rcpp::RObject codes = column(VECSXP);
  const Span<const int32_t> levels = glue::integers(level_counts);
  R_xlen_t i = 0;
  for (const int32_t number : glue::integers(trees)) {
    const Tree tree = model.forest[number];
    if (tree.leaf_size != width) fail("The model is damaged: its leaves do not match its outputs.");
    const auto root = static_cast<int32_t>(i + 1);
    for (int32_t id = 0; static_cast<size_t>(id) < tree.nodes.size(); ++id, ++i) {
      const Node& node = tree.nodes[id];
      tree_of[i] = number, node_of[i] = id, gain[i] = node.gain, cover[i] = node.cover;
      for (size_t k = 0; k < width; ++k) value[k * count + i] = tree.value(id, k);
      is_leaf[i] = node.is_leaf(), is_set[i] = node.categorical && !node.is_leaf();
      threshold[i] = node.is_leaf() || node.categorical ? NA_REAL : node.threshold;
      if (node.is_leaf()) {
        left[i] = right[i] = missing[i] = yes[i] = no[i] = feature[i] = NA_INTEGER;
        continue;
      }
      const inspect::Question question = inspect::question_at(node, levels);
      left[i] = root + node.left, right[i] = root + node.right, feature[i] = node.feature + 1;
      yes[i] = root + question.yes, no[i] = root + question.no, missing[i] = root + question.missing;
      if (!node.categorical) continue;
      SEXP set = SET_VECTOR_ELT(codes, i, glue::allocate(INTSXP, question.codes.size()));
      std::copy(question.codes.begin(), question.codes.end(), INTEGER(set));
    }
  }
  return Rcpp::List::create(Named("tree") = tree_of, Named("node") = node_of, Named("is_leaf") = is_leaf,
                            Named("left") = left, Named("right") = right, Named("missing") = missing,
                            Named("yes") = yes, Named("no") = no, Named("feature") = feature,
                            Named("threshold") = threshold, Named("is_set") = is_set, Named("codes") = codes,
                            Named("gain") = gain, Named("cover") = cover, Named("value") = value);
}

// [[Rcpp::export(rng = false)]]
std::vector<int> core_node_depths(SEXP roots, SEXP left, SEXP right) {
  std::vector<int> depths = inspect::node_depths(glue::integers(roots), glue::integers(left), glue::integers(right));
  std::replace(depths.begin(), depths.end(), -1, NA_INTEGER);
  return depths;
}

// Such as "3-14".
// [[Rcpp::export(rng = false)]]
SEXP core_node_ids(SEXP trees, SEXP nodes) {
  const Span<const int32_t> tree = glue::integers(trees), node = glue::integers(nodes);
  return make_strings(std::min(tree.size(), node.size()), [&](std::string& text, size_t i) {
    format::append_integer(text, tree[i]);
    text += '-';
    format::append_integer(text, node[i]);
  });
}

// The `features` that some trees split on, from 1, and their `totals`: a matrix of gain, cover and count.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_total_splits(SEXP state, SEXP trees) {
  const Model model = glue::read_model(state, false);
  const std::vector<inspect::SplitTotals> found =
      inspect::total_splits(model.forest, glue::integers(trees), model.schema.size_with_derived());
  const size_t rows = found.size();
  std::vector<int> features(rows);
  Rcpp::NumericVector totals = glue::allocate_matrix(rows, 3);
  for (size_t i = 0; i < rows; ++i) {
    features[i] = found[i].feature + 1;
    totals[i] = found[i].gain, totals[rows + i] = found[i].cover, totals[2 * rows + i] = found[i].count;
  }
  return Rcpp::List::create(Named("features") = features, Named("totals") = totals);
}

// A string for each tree, or in the layout "flush_text" for each line. `style` is made by dump_trees() in R.
// [[Rcpp::export(rng = false)]]
SEXP core_dump_trees(SEXP state, SEXP trees, const Rcpp::List& style) {
  using Layout = inspect::DumpStyle::Layout;
  const Model model = glue::read_model(state, false);
  const inspect::DumpStyle own = read_dump_style(style, model.schema.size_with_derived());
  const Span<const int32_t> numbers = glue::integers(trees);
  const bool by_line = own.layout == Layout::flush_text;
  const Rcpp::RObject strings =
      glue::allocate(STRSXP, numbers.size() + (by_line ? count_nodes(model.forest, numbers) : 0));
  R_xlen_t count = 0;
  std::string text;
  for (const int32_t& number : numbers) {
    text.clear();
    inspect::dump_tree(model.forest[number], number, own, text);
    if (own.layout == Layout::json && &number + 1 != numbers.end()) text += ',';
    Rcpp::unwindProtect([&] {
      for (size_t start = 0, end = 0; end < text.size(); start = end + 1) {
        end = by_line ? std::min(text.find('\n', start), text.size()) : text.size();
        SET_STRING_ELT(strings, count++, make_string({&text[start], end - start}));
      }
      return R_NilValue;
    });
  }
  // Nodes that pruning has cut off have no lines.
  return Rcpp::unwindProtect(
      [&] { return count < Rf_xlength(strings) ? Rf_xlengthgets(strings, count) : SEXP(strings); });
}

// A matrix with a column for each shuffle of each column, which holds rows x outputs. The arguments are as in Shuffles.
// [[Rcpp::export(rng = false)]]
SEXP core_shuffled_changes(SEXP state, const Rcpp::List& from, SEXP column_of, int columns, SEXP lenders,
                           const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const Model model = glue::read_model(state, false);
  model.check();
  const Batch batch = glue::read_batch(from, model.schema.size());
  const inspect::Shuffles shuffles{glue::integers(column_of), static_cast<size_t>(columns), glue::integers(lenders)};
  if (shuffles.column_of.size() != model.schema.size_with_derived())
    fail("The schema is damaged: its fields differ in length.");
  const size_t rows = batch.table.rows;
  const Rcpp::NumericVector result =
      glue::allocate_matrix(rows * model.outputs(), shuffles.lenders.size() / rows * shuffles.columns);
  const Span<double> changes = glue::writable(result);
  std::fill(changes.begin(), changes.end(), 0);
  inspect::add_shuffled_changes(context, model, batch, shuffles, changes);
  return result;
}

// For each row of a matrix, what a dump has for a leaf with those values.
// [[Rcpp::export(rng = false)]]
SEXP core_leaf_text(const Rcpp::NumericMatrix& values, int digits, int most, bool for_json) {
  std::vector<double> row(values.ncol());
  return make_strings(values.nrow(), [&](std::string& text, size_t i) {
    const size_t start = text.size();
    for (size_t k = 0; k < row.size(); ++k) row[k] = values(i, k);
    inspect::append_leaf(text, row, most, digits);
    if (for_json) inspect::replace_infinity(text, start);
  });
}

// [[Rcpp::export(rng = false)]]
SEXP core_exact_text(const std::vector<double>& numbers) {
  return make_strings(numbers.size(), [&](std::string& text, size_t i) { append_exact(text, numbers[i]); });
}

// Texts in UTF-8, after append_escaped(). Those that need no escape are not made again.
// [[Rcpp::export(rng = false)]]
Rcpp::CharacterVector core_escape(const Rcpp::CharacterVector& texts, bool in_quotes) {
  Rcpp::CharacterVector escaped = Rcpp::clone(texts);
  std::string text;
  for (R_xlen_t i = 0; i < texts.size(); ++i) {
    const std::string_view plain = CHAR(STRING_ELT(texts, i));
    text.clear();
    format::append_escaped(text, plain, in_quotes);
    if (text != plain) SET_STRING_ELT(escaped, i, Rcpp::unwindProtect([&] { return make_string(text); }));
  }
  return escaped;
}
