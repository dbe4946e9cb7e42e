#pragma once

#include <optional>
#include <string>

#include "core/base/buffer.h"
#include "core/base/math.h"
#include "core/collective/transport.h"

namespace histboost {

// The channel between MPI ranks, on which a rank that fails or takes another path is an error on all and not a hang.
//
// Every exchange opens with a handshake, in which each rank tells all the others its task. Entering, leaving, failing
// and ending the process are tasks too, so whichever exchange a rank waits in, it hears of them. When the tasks differ,
// every rank knows it. They then swap explanations and all throw the same message, as does every further exchange until
// the next enter().
class MpiSession final : public Channel {
 public:
  // It must last until MPI ends, since a rank that ends early stays to tell the others so.
  MpiSession();

  size_t rank() const override { return transport_.rank(); }
  size_t size() const override { return transport_.size(); }
  std::vector<Bytes> exchange(const char* task, const std::vector<Bytes>& parts) override;

  void enter();
  // Throws if any rank has had a fault since enter(). A rank with a `failure` of its own waits `timeout` seconds for
  // the others to hear it, and returns false if they have not: it must then end the job.
  bool leave(const std::string& failure, double timeout);

  Transport& transport() { return transport_; }
  size_t exchanges() const { return exchanges_; }
  size_t bytes_sent() const { return bytes_sent_; }

 private:
  // What one rank tells another in a handshake. A short part travels with it, and saves a second round.
  struct Header {
    static constexpr size_t kRoom = 3968;  // keeps the whole under the 4 KB that MPI libraries send eagerly

    char task[48];
    uint64_t size;     // of the part for the receiver
    uint64_t longest;  // of the sender's parts
    alignas(64) uint8_t part[kRoom];
  };

  // Returns nothing if the ranks are at different tasks.
  std::optional<std::vector<Bytes>> try_exchange(const char* task, std::vector<Bytes> parts,
                                                 double timeout = kInfinity);
  // Returns whether all are at the same task.
  bool handshake(const char* task, const std::vector<Bytes>& parts, double timeout);
  std::vector<Span<uint8_t>> make_room();
  void transfer(const std::vector<Bytes>& out, const std::vector<Span<uint8_t>>& in, double timeout);
  // For all the ranks at once, after a handshake that has gone wrong.
  std::string explain(const std::string& own);
  void announce_end();
  std::vector<Bytes> no_parts() const { return std::vector<Bytes>(size()); }

  Transport transport_;
  std::vector<size_t> others_;  // the other ranks
  Buffer<Header> sent_;
  Buffer<Header> received_;
  Buffer<uint8_t> inbox_;
  std::string fault_;
  size_t exchanges_ = 0;
  size_t bytes_sent_ = 0;
};

}  // namespace histboost
