// Files: whole ones, LIBSVM text, and those that hold the contents of some R vectors, one after another, as a saved
// matrix and an external-memory matrix's raw batches do.

#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "core/base/buffer.h"
#include "core/base/file.h"
#include "core/base/random.h"
#include "core/data/libsvm.h"
#include "glue.h"

using namespace histboost;

namespace {

Span<const uint8_t> contents(SEXP vector) {
  if (TYPEOF(vector) == RAWSXP) return glue::bytes(vector);
  return TYPEOF(vector) == REALSXP ? as_bytes(glue::doubles(vector)) : as_bytes(glue::integers(vector));
}

// Calls move(offset, piece) on all threads for pieces of the vectors' contents, each small enough to be still in the
// cache when it is summed. Returns the checksum of them all.
template <class Move>
std::string for_each_piece(const Rcpp::List& machine, const Rcpp::List& vectors, const Move& move) {
  constexpr size_t kPieceBytes = size_t{2} << 20;
  std::vector<Span<const uint8_t>> pieces;
  std::vector<size_t> offsets{0};
  for (SEXP vector : vectors) {
    const Span<const uint8_t> whole = contents(vector);
    for (size_t first = 0; first < whole.size(); first += kPieceBytes) {
      pieces.push_back(whole.subspan(first, std::min(kPieceBytes, whole.size() - first)));
      offsets.push_back(offsets.back() + pieces.back().size());
    }
  }
  std::atomic<uint64_t> sum = 0;
  Context(glue::read_resources(machine)).parallel_for(pieces.size(), [&](size_t i, int) {
    move(offsets[i], pieces[i]);
    sum += Random(checksum(pieces[i])).bits(i);
  });
  return glue::to_hex(sum);
}

// In place, where R's `attributes<-` would copy the vector.
void set_attributes(SEXP vector, SEXP attributes) {
  const Rcpp::List values(attributes);
  const Rcpp::RObject names(Rf_getAttrib(values, R_NamesSymbol));
  Rcpp::unwindProtect([&] {
    for (R_xlen_t i = 0; i < Rf_xlength(names); ++i)
      Rf_setAttrib(vector, Rf_installChar(STRING_ELT(names, i)), VECTOR_ELT(values, i));
    return R_NilValue;
  });
}

struct CloseStream {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};
using Stream = std::unique_ptr<std::FILE, CloseStream>;

[[noreturn]] void fail_with_cause() { fail(std::generic_category().message(errno), "."); }

Stream open_stream(const std::string& path, const char* mode) {
  Stream stream(std::fopen(path.c_str(), mode));
  if (!stream) fail_with_cause();
  return stream;
}

}  // namespace

// Some of a file's bytes, which it must have, after a short header. R's own reading takes several times as long.
// [[Rcpp::export(rng = false)]]
SEXP core_read_bytes(const std::string& path, int skipped, SEXP size) {
  const Stream stream = open_stream(path, "rb");
  if (skipped > 0 && std::fseek(stream.get(), skipped, SEEK_SET) != 0) fail_with_cause();
  const size_t count = glue::count(size);
  const Rcpp::RObject bytes = glue::allocate(RAWSXP, count);
  advise_huge_pages(RAW(bytes), count);
  if (count == 0 || std::fread(RAW(bytes), 1, count, stream.get()) == count) return bytes;
  std::ferror(stream.get()) != 0 ? fail_with_cause() : fail("It changed while it was being read.");
}

// Writes the contents of vectors, one after another, without the copy that R would make of each.
// [[Rcpp::export(rng = false)]]
void core_write_bytes(const std::string& path, const Rcpp::List& chunks) {
  Stream stream = open_stream(path, "wb");
  for (SEXP chunk : chunks) {
    const Span<const uint8_t> bytes = contents(chunk);
    if (!bytes.empty() && std::fwrite(bytes.data(), 1, bytes.size(), stream.get()) != bytes.size()) fail_with_cause();
  }
  if (std::fclose(stream.release()) != 0) fail_with_cause();
}

// [[Rcpp::export(rng = false)]]
std::string core_checksum_vectors(const Rcpp::List& vectors, const Rcpp::List& machine) {
  return for_each_piece(machine, vectors, [](size_t /*offset*/, Span<const uint8_t> /*piece*/) {});
}

// Returns the file's checksum.
// [[Rcpp::export(rng = false)]]
std::string core_write_vectors(const std::string& path, const Rcpp::List& vectors, const Rcpp::List& machine) {
  const File file(path, File::Mode::create);
  return for_each_piece(machine, vectors, [&](size_t offset, Span<const uint8_t> piece) { file.write(offset, piece); });
}

// Reads vectors from the `path` of some `kind` of file, where they start at `offset`, given their `types`, `lengths`,
// `checksum` and any `attributes`. Has the file at `next_path`, if there is one, read in the background.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_read_vectors(const Rcpp::List& from, SEXP next_path, const Rcpp::List& machine) {
  const File file(from["path"], File::Mode::read);
  const size_t start = glue::count(from["offset"]);
  const Span<const double> lengths = glue::doubles(from["lengths"]);
  const auto types = Rcpp::as<std::vector<std::string>>(from["types"]);
  Rcpp::List vectors(static_cast<R_xlen_t>(lengths.size()));
  for (R_xlen_t i = 0; i < vectors.size(); ++i) {
    vectors[i] = glue::allocate(Rf_str2type(types.at(i).c_str()), static_cast<size_t>(lengths[i]));
    advise_huge_pages(const_cast<uint8_t*>(contents(vectors[i]).data()), contents(vectors[i]).size());
  }
  const std::string sum = for_each_piece(machine, vectors, [&](size_t offset, Span<const uint8_t> piece) {
    file.read(start + offset, {const_cast<uint8_t*>(piece.data()), piece.size()});
  });
  if (sum != Rcpp::as<std::string>(from["checksum"]))
    fail("The ", Rcpp::as<std::string>(from["kind"]), " ", file.path(), " is damaged: it fails its checksum.");
  const Rcpp::List attributes(glue::field(from, "attributes"));
  for (R_xlen_t i = 0; i < attributes.size(); ++i) set_attributes(vectors.at(i), attributes[i]);
  if (!Rf_isNull(next_path)) File(Rcpp::as<std::string>(next_path), File::Mode::read).prefetch();
  return vectors;
}

// `indexing_mode` is XGBoost's: 0 counts from 0, a positive one from 1, and a negative one detects which.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_parse_libsvm(const Rcpp::RawVector& bytes, int indexing_mode) {
  const IndexBase base = indexing_mode == 0 ? IndexBase::zero : indexing_mode > 0 ? IndexBase::one : IndexBase::detect;
  const Span<const char> text(reinterpret_cast<const char*>(bytes.begin()), bytes.size());
  const LibsvmRows rows = parse_libsvm(text, base);
  return Rcpp::List::create(Rcpp::Named("starts") = rows.starts, Rcpp::Named("columns") = rows.columns,
                            Rcpp::Named("values") = rows.values, Rcpp::Named("width") = rows.n_features,
                            Rcpp::Named("label") = rows.labels, Rcpp::Named("weight") = rows.weights,
                            Rcpp::Named("qid") = rows.query_ids);
}

// Whether it is a pipe, a socket or a device, or a link to one.
// [[Rcpp::export(rng = false)]]
bool core_is_special_file(const std::string& path) {
  std::error_code ignored;  // a file that cannot be examined is not special
  return std::filesystem::is_other(path, ignored);
}
