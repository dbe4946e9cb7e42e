#pragma once

// All that is asked of MPI. Without it, there is one rank. A fault in MPI itself ends the job.

#include <vector>

#include "core/collective/group.h"

namespace histboost::transport {

bool is_built();

// Whether MPI is running, whoever started it.
bool is_running();

struct Place {
  size_t rank = 0;
  size_t size = 1;
};

// Starts MPI unless it is running, and opens a channel of our own. `farewell` is called as MPI ends, whoever ends it.
Place open(void (*farewell)());

// Ends MPI, if it was open() that started it.
void close();

// Sends out[r] to each other rank r, and receives in[r] from it, or a shorter message. Empty ones are skipped.
// It returns false if that takes longer than `seconds`, and then only end_job() may follow.
bool transfer(const std::vector<Bytes>& out, const std::vector<Span<uint8_t>>& in, double seconds);

void end_job();

}  // namespace histboost::transport
