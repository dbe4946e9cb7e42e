// The files that hold an external-memory matrix's raw batches.

#include <iomanip>
#include <sstream>

#include "core/base/error.h"
#include "core/base/file.h"
#include "glue.h"

using namespace histboost;

std::string glue::to_hex(uint64_t number) {
  std::ostringstream text;
  text << std::hex << std::setfill('0') << std::setw(16) << number;
  return text.str();
}

// [[Rcpp::export(rng = false)]]
std::string core_checksum(SEXP bytes) { return glue::to_hex(checksum(glue::bytes(bytes))); }

// [[Rcpp::export(rng = false)]]
void core_write_file(const std::string& path, SEXP bytes) {
  File(path, File::Mode::create).write(0, glue::bytes(bytes));
}

// Has the file at `next_path`, if there is one, read in the background.
// [[Rcpp::export(rng = false)]]
Rcpp::RawVector core_read_file(const std::string& path, const std::string& sum, SEXP next_path) {
  const File file(path, File::Mode::read);
  Rcpp::RawVector bytes = glue::allocate_raw(file.size());
  file.read(0, {RAW(bytes), static_cast<size_t>(bytes.size())});
  if (!Rf_isNull(next_path)) File(Rcpp::as<std::string>(next_path), File::Mode::read).prefetch();
  if (core_checksum(bytes) != sum) fail("The cache file ", path, " is damaged: it fails its checksum.");
  return bytes;
}
