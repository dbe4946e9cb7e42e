// Tables that stay on a GPU.

#include "core/base/error.h"
#include "glue.h"

using namespace histboost;

const gpu::GpuTable& glue::read_gpu_table(SEXP pointer) {
  const auto* table = TYPEOF(pointer) == EXTPTRSXP ? static_cast<gpu::GpuTable*>(R_ExternalPtrAddr(pointer)) : nullptr;
  if (table == nullptr) fail("The table is no longer on the GPU, since it was saved or sent to another process.");
  return *table;
}

// [[Rcpp::export(rng = false)]]
SEXP core_upload(const Rcpp::List& batch, const Rcpp::List& machine) {
  const Batch cells = glue::read_batch(batch, glue::count(batch["width"]));
  return Rcpp::XPtr<gpu::GpuTable>(
      gpu::upload_table(*glue::read_context(machine), glue::read_placement(machine).ordinal, cells).release());
}

// [[Rcpp::export(rng = false)]]
Rcpp::NumericVector core_download(SEXP pointer, int column) {
  const gpu::GpuTable& table = glue::read_gpu_table(pointer);
  Rcpp::NumericVector values(static_cast<R_xlen_t>(table.rows()));
  table.download(column - 1, {REAL(values), table.rows()});
  return values;
}
