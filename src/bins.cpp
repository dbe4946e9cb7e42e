// Binned matrices as plain R data, or as a record of a file. R's collector then sees their size, and saveRDS() needs
// no help. See docs/formats.md.

#include "core/data/bin_rows.h"
#include "core/data/find_cuts.h"
#include "core/data/fingerprint.h"
#include "tables.h"

using namespace histboost;
using Rcpp::Named;

namespace {

Rcpp::List write_cuts(const Cuts& cuts) {
  std::vector<double> values;
  std::vector<int> bins;
  std::vector<bool> categorical;
  std::vector<bool> sparse;
  std::vector<double> usual;
  for (const FeatureCuts& feature : cuts) {
    values.insert(values.end(), feature.values().begin(), feature.values().end());
    bins.push_back(static_cast<int>(feature.bins()));
    categorical.push_back(feature.categorical());
    sparse.push_back(feature.usual().has_value());
    usual.push_back(feature.usual().value_or(kNaN));
  }
  return Rcpp::List::create(Named("values") = values, Named("bins") = bins, Named("categorical") = categorical,
                            Named("sparse") = sparse, Named("usual") = usual);
}

std::shared_ptr<const Binning> read_binning(const Rcpp::List& from) {
  const Span<const double> values = glue::doubles(from["values"]);
  const Span<const int32_t> bins = glue::integers(from["bins"]);
  const Span<const int32_t> categorical = glue::integers(from["categorical"]);
  const Span<const int32_t> sparse = glue::integers(from["sparse"]);
  const Span<const double> usual = glue::doubles(from["usual"]);
  const auto require = [](bool condition) {
    if (!condition) fail("The matrix is damaged: its cuts are invalid.");
  };
  const size_t features = bins.size();
  require(features > 0 && categorical.size() == features && sparse.size() == features && usual.size() == features);
  Cuts cuts;
  const double* next = values.begin();
  for (size_t f = 0; f < features; next += bins[f++]) {
    require(static_cast<size_t>(bins[f]) <= kMostBins && bins[f] <= values.end() - next);
    cuts.emplace_back(categorical[f] != 0, std::vector<double>(next, next + bins[f]),
                      sparse[f] != 0 ? std::optional(usual[f]) : std::nullopt);
  }
  return std::make_shared<const Binning>(std::move(cuts));
}

class RawVectorStore final : public PageStore {
 public:
  Span<uint8_t> allocate(size_t bytes) override {
    blocks.push_back(Rcpp::RawVector(glue::allocate(RAWSXP, bytes)));
    return {RAW(blocks.back()), bytes};
  }

  void keep(const Page& /*page*/) override {}

  std::vector<Rcpp::RawVector> blocks;
};

// Has write(store) make pages, in memory or else in a new file, and returns the fields that say where they are.
template <class Write>
Rcpp::List store_pages(SEXP path, const Write& write) {
  if (Rf_isNull(path)) {
    RawVectorStore store;
    write(store);
    return Rcpp::List::create(Named("blocks") = store.blocks);
  }
  DiskStore store(Rcpp::as<std::string>(path));
  write(store);
  std::vector<double> sizes;
  std::vector<std::string> checksums;
  for (const BlockRecord& record : store.records()) {
    sizes.push_back(static_cast<double>(record.bytes));
    checksums.push_back(glue::to_hex(record.checksum));
  }
  return Rcpp::List::create(Named("path") = path, Named("sizes") = sizes, Named("checksums") = checksums);
}

// Has read(batches) make one pass, and returns its result. A source that could change is told what the pass saw.
template <class Read>
Rcpp::List make_pass(Context& context, const Rcpp::List& source, const Read& read) {
  glue::RSource batches(source);
  SEXP saw = source["saw"];
  if (Rf_isNull(saw)) return read(batches);
  FingerprintedSource fingerprinted(context, batches);
  const Rcpp::List result = read(fingerprinted);
  Rcpp::Function{saw}(glue::to_hex(fingerprinted.fingerprint()));
  return result;
}

}  // namespace

BinnedMatrix glue::read_binned(Context& context, const Rcpp::List& binned) {
  std::shared_ptr<const Binning> binning = read_binning(binned["cuts"]);
  const auto rows = glue::count(binned["rows"]);
  if (!binned.containsElementNamed("path")) {
    std::vector<Span<const uint8_t>> blocks;
    for (SEXP block : Rcpp::List(binned["blocks"])) blocks.push_back(bytes(block));
    return open_pages(context, std::move(binning), rows, blocks);
  }
  const Span<const double> sizes = doubles(binned["sizes"]);
  const auto checksums = Rcpp::as<std::vector<std::string>>(binned["checksums"]);
  std::vector<BlockRecord> records;
  for (size_t i = 0; i < std::min(sizes.size(), checksums.size()); ++i) {
    records.push_back({static_cast<size_t>(sizes[i]), std::strtoull(checksums[i].c_str(), nullptr, 16)});
  }
  return open_pages(context, std::move(binning), rows, Rcpp::as<std::string>(binned["path"]), records);
}

std::vector<FeatureMatch> glue::read_matches(SEXP from, size_t features, const Cuts& cuts) {
  const Rcpp::List codes = field(from, "codes");
  std::vector<FeatureMatch> matches;
  for (const int32_t column : integers(field(from, "columns"))) {
    if (column < 1 || static_cast<size_t>(column) > cuts.size()) fail("The matrix is damaged: columns are absent.");
    const auto feature = static_cast<R_xlen_t>(matches.size());
    const Span<const int32_t> own = integers(feature < codes.size() ? codes[feature] : R_NilValue);
    matches.push_back({column - 1, {own.begin(), own.end()}, 0});
  }
  if (matches.size() != features) fail("The schema is damaged: its fields differ in length.");
  return matches;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_find_cuts(const Rcpp::List& source, int max_bin, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  return make_pass(context, source,
                   [&](BatchSource& batches) { return write_cuts(find_cuts(context, batches, max_bin)); });
}

// A pass that only lets the source count its rows.
// [[Rcpp::export(rng = false)]]
void core_skim(const Rcpp::List& source, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  make_pass(context, source, [](BatchSource& batches) {
    for (batches.reset(); batches.next() != nullptr;) continue;
    return Rcpp::List();
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_bin(const Rcpp::List& source, double rows, const Rcpp::List& cuts, SEXP path,
                    const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const std::shared_ptr<const Binning> binning = read_binning(cuts);
  return make_pass(context, source, [&](BatchSource& batches) {
    return store_pages(
        path, [&](PageStore& store) { bin_source(context, batches, static_cast<size_t>(rows), *binning, store); });
  });
}

// `rows` count from 0.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_take_rows(const Rcpp::List& binned, SEXP rows, SEXP path, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const BinnedMatrix matrix = glue::read_binned(context, binned);
  return store_pages(path, [&](PageStore& store) { take_rows(context, matrix, glue::integers(rows), store); });
}

// [[Rcpp::export(rng = false)]]
std::vector<double> core_nominal(std::vector<double> bounds) {
  for (double& bound : bounds) bound = nominal_value(bound);
  return bounds;
}
