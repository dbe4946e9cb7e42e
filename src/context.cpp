// The threads, devices and other ranks that work may use.

#include "core/base/processors.h"
#include "core/collective/session.h"
#include "glue.h"

using namespace histboost;
using Rcpp::Named;

namespace {

MpiSession& session_of(SEXP pointer) { return *Rcpp::XPtr<MpiSession>(pointer); }

}  // namespace

Resources glue::read_resources(const Rcpp::List& machine) {
  const auto communicator = [&](const char* name) {
    return Rf_isNull(field(machine, name)) ? Communicator() : Communicator(&session_of(field(machine, name)));
  };
  // R raises an interrupt, or the error of setTimeLimit(), as usual. The C++ stack is unwound on its way.
  const auto check_interrupt = [] { Rcpp::unwindProtect([] { return R_CheckUserInterrupt(), R_NilValue; }); };
  const auto gpu_bytes = static_cast<size_t>(std::min(Rcpp::as<double>(machine["gpu_bytes"]), 0x1p62));
  return {
      std::max(1, Rcpp::as<int>(machine["threads"])),
      std::min(best_simd(), static_cast<Simd>(Rcpp::as<int>(machine["simd"]))),
      {Rcpp::as<int>(machine["device"]), gpu_bytes},
      communicator("across_rows"),
      communicator("across_columns"),
      check_interrupt,
      [warn = Rcpp::Function(machine["warn"])](const std::string& message) { warn(Rcpp::String(message, CE_UTF8)); }};
}

// [[Rcpp::export(rng = false)]]
int core_processors() { return available_processors(); }

// [[Rcpp::export(rng = false)]]
std::vector<std::string> core_simd_names() {
  // The sets that this processor has, as `Simd` numbers them.
#ifdef HISTBOOST_NEON
  std::vector<std::string> names{"none", "NEON"};
#else
  std::vector<std::string> names{"none", "AVX2", "AVX-512"};
#endif
  names.resize(static_cast<size_t>(best_simd()) + 1);
  return names;
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_gpus() {
  const gpu::Inventory found = gpu::find_devices();
  return Rcpp::List::create(Named("cuda") = gpu::built_with_cuda(), Named("names") = found.names,
                            Named("why_none") = found.why_none);
}

// [[Rcpp::export(rng = false)]]
Rcpp::List core_mpi() {
  return Rcpp::List::create(Named("is_built") = Transport::is_built(), Named("is_running") = Transport::is_running());
}

// The session is never freed, since MPI may call on it as the process ends.
// [[Rcpp::export(rng = false)]]
SEXP core_mpi_open() { return Rcpp::XPtr<MpiSession>(new MpiSession, false); }

// Returns the rank and the number of ranks.
// [[Rcpp::export(rng = false)]]
std::vector<int> core_mpi_enter(SEXP session) {
  session_of(session).enter();
  return {static_cast<int>(session_of(session).rank()), static_cast<int>(session_of(session).size())};
}

// [[Rcpp::export(rng = false)]]
bool core_mpi_leave(SEXP session, const std::string& failure, double patience) {
  return session_of(session).leave(failure, patience);
}

// [[Rcpp::export(rng = false)]]
std::vector<Rcpp::RawVector> core_mpi_gather(SEXP session, const std::string& task, SEXP own) {
  std::vector<Rcpp::RawVector> all;
  for (const auto part : Communicator(&session_of(session)).gather(task.c_str(), glue::bytes(own))) {
    std::copy(part.begin(), part.end(), all.emplace_back(glue::allocate(RAWSXP, part.size())).begin());
  }
  return all;
}

// The exchanges and the bytes sent so far.
// [[Rcpp::export(rng = false)]]
std::vector<double> core_mpi_traffic(SEXP session) {
  return {static_cast<double>(session_of(session).exchanges()), static_cast<double>(session_of(session).bytes_sent())};
}

// [[Rcpp::export(rng = false)]]
void core_mpi_close(SEXP session, bool ends_job) {
  ends_job ? session_of(session).transport().end_job() : session_of(session).transport().close();
}
