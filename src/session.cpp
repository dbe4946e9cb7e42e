// What with_mpi() needs of the ranks.

#include "core/collective/session.h"

#include "glue.h"

using namespace histboost;

// [[Rcpp::export(rng = false)]]
Rcpp::List core_mpi() {
  const session::Traffic traffic = session::traffic();
  return Rcpp::List::create(Rcpp::Named("is_built") = transport::is_built(),
                            Rcpp::Named("is_running") = transport::is_running(),
                            Rcpp::Named("exchanges") = static_cast<double>(traffic.exchanges),
                            Rcpp::Named("bytes_sent") = static_cast<double>(traffic.bytes_sent));
}

// Returns the rank and the number of ranks.
// [[Rcpp::export(rng = false)]]
std::vector<int> core_mpi_enter() {
  session::enter();
  return {static_cast<int>(session::seat().rank), static_cast<int>(session::seat().size)};
}

// [[Rcpp::export(rng = false)]]
bool core_mpi_leave(const std::string& failure, double patience) { return session::leave(failure, patience); }

// [[Rcpp::export(rng = false)]]
std::vector<Rcpp::RawVector> core_mpi_gather(const std::string& task, SEXP own) {
  std::vector<Rcpp::RawVector> all;
  for (const Span<const uint8_t> part : Group::world().gather(task.c_str(), glue::bytes(own))) {
    std::copy(part.begin(), part.end(), all.emplace_back(glue::allocate_raw(part.size())).begin());
  }
  return all;
}

// [[Rcpp::export(rng = false)]]
void core_mpi_close() { transport::close(); }

// [[Rcpp::export(rng = false)]]
void core_mpi_end_job() { transport::end_job(); }
