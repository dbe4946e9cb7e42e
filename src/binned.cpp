// Binned matrices as plain R data. R's collector then sees their size, and saveRDS() needs no help.

#include "core/base/error.h"
#include "core/data/find_cuts.h"
#include "core/data/page_writer.h"
#include "glue.h"

using namespace histboost;

namespace {

// Pulls batches from a source made by table_source() or iterator_source() in R.
class RSource final : public BatchSource {
 public:
  explicit RSource(const Rcpp::List& source) : reset_(source["reset"]), next_(source["next_batch"]) {}

  void reset() override { reset_(); }
  bool exhausted() const override { return exhausted_; }
  const Schema& schema() const override { return schema_; }

  const Batch* next() override {
    held_ = R_NilValue;  // so that two batches need never be alive at once
    held_ = next_();
    if (held_.isNULL()) return nullptr;
    const Rcpp::List batch(held_);
    batch_ = glue::read_batch(batch);
    exhausted_ = Rcpp::as<bool>(batch["last"]);
    read_schema(batch["features"]);
    return &batch_;
  }

 private:
  void read_schema(const Rcpp::List& features) {
    const Rcpp::CharacterVector names = features["names"];
    const Rcpp::LogicalVector categorical = features["categorical"];
    const Rcpp::List label_ranks = features["label_ranks"];
    schema_.clear();
    for (R_xlen_t f = 0; f < names.size(); ++f) {
      const Span<const int32_t> ranks = glue::integers(f < label_ranks.size() ? label_ranks[f] : R_NilValue);
      schema_.push_back({Rcpp::as<std::string>(names[f]), categorical[f] != 0, {ranks.begin(), ranks.end()}});
    }
  }

  Rcpp::Function reset_;
  Rcpp::Function next_;
  Rcpp::RObject held_;
  Batch batch_;
  Schema schema_;
  bool exhausted_ = false;
};

class RawVectorStore final : public PageStore {
 public:
  Span<uint8_t> allocate(size_t bytes) override {
    // Protected, because a failed allocation is an R error, which must not jump over C++ frames.
    blocks.emplace_back(Rcpp::unwindProtect([=] { return Rf_allocVector(RAWSXP, static_cast<R_xlen_t>(bytes)); }));
    return {RAW(blocks.back()), bytes};
  }

  std::vector<Rcpp::RawVector> blocks;
};

Rcpp::List write_cuts(const Cuts& cuts) {
  std::vector<double> values;
  std::vector<int> bins;
  std::vector<bool> categorical;
  std::vector<int> density;
  for (const FeatureCuts& feature : cuts) {
    values.insert(values.end(), feature.values().begin(), feature.values().end());
    bins.push_back(static_cast<int>(feature.bins()));
    categorical.push_back(feature.categorical());
    density.push_back(static_cast<int>(feature.density()));
  }
  return Rcpp::List::create(Rcpp::Named("values") = values, Rcpp::Named("bins") = bins,
                            Rcpp::Named("categorical") = categorical, Rcpp::Named("density") = density);
}

std::shared_ptr<const Binning> read_binning(const Rcpp::List& from) {
  const Span<const double> values = glue::doubles(from["values"]);
  const Span<const int32_t> bins = glue::integers(from["bins"]);
  const Span<const int32_t> categorical = glue::integers(from["categorical"]);
  const Span<const int32_t> density = glue::integers(from["density"]);
  bool valid = !bins.empty() && categorical.size() == bins.size() && density.size() == bins.size();
  Cuts cuts;
  const double* next = values.begin();
  for (size_t f = 0; valid && f < bins.size(); next += bins[f++]) {
    valid = bins[f] >= 0 && bins[f] <= values.end() - next && density[f] >= 0 &&
            density[f] <= static_cast<int>(Density::mostly_missing);
    if (!valid) break;
    cuts.emplace_back(categorical[f] != 0, std::vector<double>(next, next + bins[f]), static_cast<Density>(density[f]));
  }
  if (!valid) fail("The matrix is damaged: its cuts are invalid.");
  return std::make_shared<const Binning>(std::move(cuts));
}

Span<const uint8_t> read_block(SEXP block) {
  if (TYPEOF(block) != RAWSXP) fail("The matrix is damaged: a page is not a raw vector.");
  return {RAW(block), static_cast<size_t>(Rf_xlength(block))};
}

}  // namespace

BinnedMatrix glue::read_binned(Context& context, const Rcpp::List& binned) {
  BinnedMatrix matrix{read_binning(binned["cuts"]), {}};
  const Layout& layout = matrix.layout();
  const auto rows = Rcpp::as<size_t>(binned["rows"]);
  const Rcpp::List blocks = binned["blocks"];
  if (static_cast<size_t>(blocks.size()) != 2 * divide_up(rows, layout.page_rows())) {
    fail("The matrix is damaged: pages are absent.");
  }
  for (R_xlen_t i = 0; i < blocks.size(); i += 2) {
    matrix.pages.emplace_back(layout, matrix.rows(), std::min(layout.page_rows(), rows - matrix.rows()),
                              read_block(blocks[i]), read_block(blocks[i + 1]));
  }
  context.parallel_for(matrix.pages.size(), [&](size_t p, int) {
    if (!matrix.pages[p].is_valid(layout)) fail("The matrix is damaged: page ", p + 1, " is invalid.");
  });
  return matrix;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_find_cuts(const Rcpp::List& source, int max_bin, const Rcpp::List& machine) {
  RSource batches(source);
  return write_cuts(find_cuts(*glue::read_context(machine), batches, max_bin));
}

// Returns the blocks of the pages.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_bin(const Rcpp::List& source, double rows, const Rcpp::List& cuts, const Rcpp::List& machine) {
  RSource batches(source);
  RawVectorStore store;
  bin_source(*glue::read_context(machine), batches, static_cast<size_t>(rows), read_binning(cuts), store);
  return Rcpp::wrap(store.blocks);
}
