// Binned matrices as plain R data, or as a record of a file. R's collector then sees their size, and saveRDS() needs
// no help. See docs/formats.md.

#include "core/base/error.h"
#include "core/data/bin_rows.h"
#include "core/data/find_cuts.h"
#include "core/data/fingerprint.h"
#include "core/data/take_rows.h"
#include "source.h"

using namespace histboost;

namespace {

class RawVectorStore final : public PageStore {
 public:
  Span<uint8_t> allocate(size_t bytes) override {
    blocks.push_back(glue::allocate_raw(bytes));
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
    return Rcpp::List::create(Rcpp::Named("blocks") = store.blocks);
  }
  DiskStore store(Rcpp::as<std::string>(path));
  write(store);
  std::vector<double> sizes;
  std::vector<std::string> checksums;
  for (const BlockRecord& record : store.records()) {
    sizes.push_back(static_cast<double>(record.bytes));
    checksums.push_back(glue::to_hex(record.checksum));
  }
  return Rcpp::List::create(Rcpp::Named("path") = path, Rcpp::Named("sizes") = sizes,
                            Rcpp::Named("checksums") = checksums);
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

// [[Rcpp::export(rng = false)]]
Rcpp::List core_find_cuts(const Rcpp::List& source, int max_bin, SEXP weights, const Rcpp::List& machine) {
  const std::unique_ptr<Context> context = glue::read_context(machine);
  const Elsewhere elsewhere{glue::read_row_share(source),
                            source.containsElementNamed("other_columns") ? glue::count(source["other_columns"]) : 0};
  return make_pass(*context, source, [&](BatchSource& batches) {
    return glue::write_cuts(find_cuts(*context, batches, max_bin, glue::doubles(weights), elsewhere));
  });
}

// A pass that only lets the source count its rows.
// [[Rcpp::export(rng = false)]]
void core_skim(const Rcpp::List& source, const Rcpp::List& machine) {
  make_pass(*glue::read_context(machine), source, [](BatchSource& batches) {
    for (batches.reset(); batches.next() != nullptr;) continue;
    return Rcpp::List();
  });
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_bin(const Rcpp::List& source, double rows, const Rcpp::List& cuts, SEXP path,
                    const Rcpp::List& machine) {
  const std::unique_ptr<Context> context = glue::read_context(machine);
  const std::shared_ptr<const Binning> binning = glue::read_binning(cuts);
  return make_pass(*context, source, [&](BatchSource& batches) {
    return store_pages(
        path, [&](PageStore& store) { bin_source(*context, batches, static_cast<size_t>(rows), *binning, store); });
  });
}

// `rows` count from 0.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_take_rows(const Rcpp::List& binned, SEXP rows, SEXP path, const Rcpp::List& machine) {
  const std::unique_ptr<Context> context = glue::read_context(machine);
  const BinnedMatrix matrix = glue::read_binned(*context, binned);
  return store_pages(path, [&](PageStore& store) { take_rows(*context, matrix, glue::integers(rows), store); });
}
