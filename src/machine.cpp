// The threads, vector instructions and devices that work may use.

#include "core/gpu/gpu.h"
#include "glue.h"

using namespace histboost;

std::unique_ptr<Context> glue::read_context(const Rcpp::List& machine) {
  const Simd simd = std::min(best_simd(), static_cast<Simd>(Rcpp::as<int>(machine["simd"])));
  return std::make_unique<Context>(std::max(1, Rcpp::as<int>(machine["threads"])), simd, Rcpp::checkUserInterrupt);
}

gpu::Placement glue::read_placement(const Rcpp::List& machine) {
  return {Rcpp::as<int>(machine["device"]),
          static_cast<size_t>(std::min(Rcpp::as<double>(machine["gpu_bytes"]), 0x1p62))};
}

// [[Rcpp::export(rng = false)]]
int core_processors() { return available_processors(); }

// [[Rcpp::export(rng = false)]]
int core_best_simd() { return static_cast<int>(best_simd()); }

// [[Rcpp::export(rng = false)]]
Rcpp::List core_gpus() {
  const gpu::Inventory found = gpu::find_devices();
  return Rcpp::List::create(Rcpp::Named("cuda") = gpu::built_with_cuda(), Rcpp::Named("names") = found.names,
                            Rcpp::Named("why_none") = found.why_none);
}
