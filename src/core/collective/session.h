#pragma once

// The stretch of time in which the ranks work together, and how they find out that one of them has not kept in step.
//
// Every exchange opens with a roll call, in which each rank tells all the others what it is doing. Entering, leaving,
// failing and ending the process answer the roll too, so whichever exchange a rank waits in, it hears of them. When the
// answers differ, every rank knows it. They then swap explanations and all throw the same account, as does every
// further exchange of that session.

#include <string>

#include "core/collective/transport.h"

namespace histboost::session {

using Seat = transport::Place;

void enter();

// Throws the account of the session's fault, if it has had one. A rank with a `failure` of its own waits `patience`
// seconds for the others to hear it, and returns false if they have not: it must then end the job.
bool leave(const std::string& failure, double patience);

// Rank 0 of 1, outside a session.
Seat seat();

std::vector<Bytes> exchange(const char* task, const std::vector<Bytes>& parts);

// Since the process began.
struct Traffic {
  size_t exchanges = 0;
  size_t bytes_sent = 0;
};

Traffic traffic();

}  // namespace histboost::session
