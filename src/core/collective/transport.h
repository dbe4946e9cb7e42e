#pragma once

#include <memory>

#include "core/base/communicator.h"

namespace histboost {

// All that is asked of MPI. In a build without it, there is one rank. A fault in MPI itself ends the job.
class Transport {
 public:
  static bool is_built();
  // Whether MPI is running, whoever started it.
  static bool is_running();

  // Starts MPI unless it is running, and opens a channel of our own. `on_end` is called as MPI ends, whoever ends it,
  // so the transport must last until then.
  explicit Transport(std::function<void()>&& on_end);
  ~Transport();

  size_t rank() const { return rank_; }
  size_t size() const { return size_; }

  // Sends out[r] to each other rank r, and receives in[r] from it, or a shorter message. Empty ones are skipped.
  // It returns false if that takes longer than `seconds`, and then only end_job() may follow.
  bool transfer(const std::vector<Bytes>& out, const std::vector<Span<uint8_t>>& in, double seconds);

  // Ends MPI, if this transport started it.
  void close();
  void end_job();

 private:
  struct State;

  std::unique_ptr<State> state_;
  size_t rank_ = 0;
  size_t size_ = 1;
};

}  // namespace histboost
