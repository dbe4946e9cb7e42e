#include "core/collective/transport.h"

#ifdef HISTBOOST_MPI

#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX
#include <mpi.h>

#include <chrono>
#include <thread>

#include "core/base/error.h"

namespace histboost {
namespace {

bool has_ended() {
  int ended = 0;
  MPI_Finalized(&ended);
  return ended != 0;
}

// MPI_Finalize() begins by deleting the attributes of MPI_COMM_SELF, while everything still works.
int call_on_end(MPI_Comm /*self*/, int /*key*/, void* on_end, void* /*state*/) {
  (*static_cast<std::function<void()>*>(on_end))();
  return MPI_SUCCESS;
}

// MPI counts in ints, so a long message goes in pieces.
template <class Byte, class Start>
void start_pieces(Span<Byte> message, size_t rank, MPI_Comm channel, std::vector<MPI_Request>& requests,
                  const Start& start) {
  constexpr size_t kPiece = size_t{1} << 30;
  for (size_t done = 0; done < message.size(); done += kPiece) {
    start(&message[done], static_cast<int>(std::min(kPiece, message.size() - done)), MPI_BYTE, static_cast<int>(rank),
          0, channel, &requests.emplace_back());
  }
}

// MPI's own waits would spin for as long as another rank is busy, and could not give up.
bool wait_for(std::vector<MPI_Request>& requests, double seconds) {
  constexpr double kSpinSeconds = 0.01;
  constexpr int kTestsBetweenNaps = 64;  // tests are also what moves a long message along
  const double start = MPI_Wtime();
  for (size_t tests = 1;; ++tests) {
    int is_done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &is_done, MPI_STATUSES_IGNORE);
    if (is_done != 0) return true;
    if (tests % kTestsBetweenNaps != 0) continue;
    const double waited = MPI_Wtime() - start;
    if (waited > seconds) return false;
    if (waited > kSpinSeconds) std::this_thread::sleep_for(std::chrono::microseconds(50));
  }
}

}  // namespace

struct Transport::State {
  std::function<void()> on_end;
  bool has_started_mpi;
  MPI_Comm channel = MPI_COMM_NULL;  // apart from the world's, so that no other package's messages can meet ours
};

bool Transport::is_built() { return true; }

bool Transport::is_running() {
  int started = 0;
  MPI_Initialized(&started);
  return started != 0 && !has_ended();
}

Transport::Transport(std::function<void()>&& on_end) : state_(new State{std::move(on_end), !is_running()}) {
  if (has_ended()) fail("MPI has been finalized in this process, and cannot be started again.");
  int granted = 0;
  if (state_->has_started_mpi) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_dup(MPI_COMM_WORLD, &state_->channel);
  MPI_Comm_set_errhandler(state_->channel, MPI_ERRORS_ARE_FATAL);

  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, call_on_end, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, &state_->on_end);

  int rank = 0;
  int size = 0;
  MPI_Comm_rank(state_->channel, &rank);
  MPI_Comm_size(state_->channel, &size);
  rank_ = rank;
  size_ = size;
}

Transport::~Transport() = default;

bool Transport::transfer(const std::vector<Bytes>& out, const std::vector<Span<uint8_t>>& in, double seconds) {
  std::vector<MPI_Request> requests;
  // Each rank starts with its neighbour, so that they do not all call on one at once.
  for (size_t i = 1; i < size_; ++i) {
    const size_t rank = (rank_ + i) % size_;
    start_pieces(in[rank], rank, state_->channel, requests, MPI_Irecv);
    start_pieces(out[rank], rank, state_->channel, requests, MPI_Isend);
  }
  return wait_for(requests, seconds);
}

void Transport::close() {
  if (state_->has_started_mpi && is_running()) MPI_Finalize();
}

void Transport::end_job() { MPI_Abort(state_->channel, 1); }

}  // namespace histboost

#else

namespace histboost {

struct Transport::State {};

bool Transport::is_built() { return false; }
bool Transport::is_running() { return false; }
Transport::Transport(std::function<void()>&&) {}
Transport::~Transport() = default;
bool Transport::transfer(const std::vector<Bytes>&, const std::vector<Span<uint8_t>>&, double) { return true; }
void Transport::close() {}
void Transport::end_job() {}

}  // namespace histboost

#endif
