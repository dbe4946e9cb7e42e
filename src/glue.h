#pragma once

// Conversions between R's objects and the core's. Views borrow from the R objects, which the caller must keep alive.

#include <Rcpp/Lightest>
#include <memory>
#include <vector>

#include "core/base/context.h"
#include "core/base/error.h"
#include "core/data/batch.h"
#include "core/data/binned_matrix.h"
#include "core/gpu/gpu.h"
#include "core/objective/objective.h"
#include "core/predict/bin_tree.h"
#include "core/tree/tree.h"

namespace histboost::glue {

// These read without converting or copying. NULL is empty, and any other type is an error.
Span<const double> doubles(SEXP vector);
Span<const int32_t> integers(SEXP vector);
Span<const uint8_t> bytes(SEXP vector);

// One number that is a count, or else an error.
size_t count(SEXP number);

// Uninitialised. Running out of memory unwinds the C++ stack on its way to R.
Rcpp::RawVector allocate_raw(size_t size);
Rcpp::NumericVector allocate_matrix(size_t rows, size_t columns);

// Only for a vector that no other R code holds.
inline Span<double> writable(SEXP vector) { return {REAL(vector), doubles(vector).size()}; }

std::string to_hex(uint64_t number);

// `machine` is made by machine_for() in R.
std::unique_ptr<Context> read_context(const Rcpp::List& machine);
gpu::Placement read_placement(const Rcpp::List& machine);

Objective read_objective(const Rcpp::List& params);
Batch read_batch(const Rcpp::List& batch, size_t features);
const gpu::GpuTable& read_gpu_table(SEXP pointer);
RowShare read_row_share(const Rcpp::List& from);  // from its `row_share`, if it has one
RowInfo read_row_info(const Rcpp::List& info);    // made by objective_info() in R

// These check everything that the core relies on, since the objects may have been saved or edited.
std::shared_ptr<const Binning> read_binning(const Rcpp::List& cuts);
BinnedMatrix read_binned(Context& context, const Rcpp::List& binned);
std::vector<Tree> read_trees(const Rcpp::List& forest, size_t features, size_t outputs);
void for_each_tree(const Rcpp::List& forest, size_t features, size_t outputs, const std::function<void(Tree&)>& visit);
std::vector<FeatureMatch> read_matches(const Rcpp::List& matches, size_t features, const Cuts& cuts);

Rcpp::List write_trees(const std::vector<Tree>& trees);
SEXP write_position_bias(const Objective& objective);  // positions x 2, or NULL; read_objective() takes it back
Rcpp::List write_cuts(const Cuts& cuts);

}  // namespace histboost::glue
