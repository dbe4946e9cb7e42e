#include "core/collective/session.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/base/math.h"

namespace histboost::session {
namespace {

constexpr const char* kEnding = "ending its R session";
constexpr const char* kFailed = "failed: ";

// What one rank tells another in a roll call. A short part travels with it, and saves a second round.
struct Answer {
  static constexpr size_t kRoom = 3968;  // keeps the whole under the 4 KB that MPI libraries send without a handshake

  char task[48];
  uint64_t size;     // of the part for the receiver
  uint64_t longest;  // of the sender's parts
  alignas(64) uint8_t part[kRoom];
};

struct OutOfPatience {};

class Exchanger {
 public:
  explicit Exchanger(Seat seat) : seat_(seat), said_(seat.size), heard_(seat.size) {}

  Seat seat() const { return seat_; }
  Traffic traffic() const { return traffic_; }

  // Returns nothing if the ranks are at different tasks.
  std::optional<std::vector<Bytes>> exchange(const char* task, std::vector<Bytes> parts, double patience = kInfinity) {
    ++traffic_.exchanges;
    if (!call_roll(task, parts, patience)) return std::nullopt;
    const auto is_short = [](const Answer& answer) { return answer.longest <= Answer::kRoom; };
    if (std::all_of(heard_.begin(), heard_.end(), is_short)) {
      for_others([&](size_t rank) { parts[rank] = {heard_[rank].part, heard_[rank].size}; });
      return parts;
    }
    const std::vector<Span<uint8_t>> places = make_room();
    // Making room may have failed on another rank.
    if (!call_roll(task, std::vector<Bytes>(seat_.size), kInfinity)) return std::nullopt;
    transfer(parts, places, kInfinity);
    for_others([&](size_t rank) { parts[rank] = places[rank]; });
    return parts;
  }

  void release_memory() { inbox_ = {}; }

 private:
  template <class Body>
  void for_others(const Body& body) const {
    for (size_t rank = 0; rank < seat_.size; ++rank) {
      if (rank != seat_.rank) body(rank);
    }
  }

  // Returns whether all are at the same task.
  bool call_roll(const char* task, const std::vector<Bytes>& parts, double patience) {
    Answer& own = heard_[seat_.rank];
    std::fill_n(own.task, sizeof own.task, '\0');
    std::string_view(task).copy(own.task, sizeof own.task);
    own.longest = 0;
    for_others([&](size_t rank) { own.longest = larger<uint64_t>(own.longest, parts[rank].size()); });

    std::vector<Bytes> out(seat_.size);
    std::vector<Span<uint8_t>> in(seat_.size);
    for_others([&](size_t rank) {
      Answer& answer = said_[rank];
      std::copy_n(own.task, sizeof own.task, answer.task);
      answer.size = parts[rank].size();
      answer.longest = own.longest;
      const size_t carried = own.longest <= Answer::kRoom ? answer.size : 0;
      std::copy_n(parts[rank].data(), carried, answer.part);
      out[rank] = {reinterpret_cast<const uint8_t*>(&answer), offsetof(Answer, part) + carried};
      in[rank] = {reinterpret_cast<uint8_t*>(&heard_[rank]), sizeof(Answer)};
    });
    transfer(out, in, patience);
    return std::all_of(heard_.begin(), heard_.end(),
                       [&](const Answer& answer) { return std::memcmp(answer.task, own.task, sizeof own.task) == 0; });
  }

  std::vector<Span<uint8_t>> make_room() {
    size_t bytes = 0;
    for_others([&](size_t rank) { bytes += round_up(heard_[rank].size, 64); });
    if (bytes > inbox_.size()) {
      release_memory();
      inbox_ = Buffer<uint8_t>(bytes + bytes / 4);
    }
    std::vector<Span<uint8_t>> places(seat_.size);
    uint8_t* next = inbox_.data();
    for_others([&](size_t rank) {
      places[rank] = {next, heard_[rank].size};
      next += round_up(heard_[rank].size, 64);
    });
    return places;
  }

  void transfer(const std::vector<Bytes>& out, const std::vector<Span<uint8_t>>& in, double patience) {
    for_others([&](size_t rank) { traffic_.bytes_sent += out[rank].size(); });
    if (!transport::transfer(out, in, patience)) throw OutOfPatience();
  }

  Seat seat_;
  Buffer<Answer> said_;
  Buffer<Answer> heard_;
  Buffer<uint8_t> inbox_;
  Traffic traffic_;
};

// MPI is one to a process, and so is this.
std::optional<Exchanger> exchanger;
bool is_inside = false;
std::string fault;  // the account of this session's

std::string name_ranks(const std::vector<size_t>& ranks) {
  constexpr size_t kMostNamed = 8;
  std::string names = ranks.size() == 1 ? "Rank " : "Ranks ";
  for (size_t i = 0; i < smaller(ranks.size(), kMostNamed); ++i) {
    names += (i == 0 ? "" : i + 1 < ranks.size() ? ", " : " and ") + std::to_string(ranks[i]);
  }
  return ranks.size() > kMostNamed ? names + " and " + std::to_string(ranks.size() - kMostNamed) + " more" : names;
}

// A line for each different thing that ranks have to say. If any have failed, what the rest were doing is of no
// interest.
std::string write_account(const std::vector<std::string>& says) {
  const auto is_failure = [](const std::string& text) { return text.rfind(kFailed, 0) == 0; };
  const bool has_failure = std::any_of(says.begin(), says.end(), is_failure);
  std::string account = has_failure ? "" : "The ranks took different paths.";
  for (auto text = says.begin(); text != says.end(); ++text) {
    if (is_failure(*text) != has_failure || std::find(says.begin(), text, *text) != text) continue;
    std::vector<size_t> ranks;
    for (size_t rank = 0; rank < says.size(); ++rank) {
      if (says[rank] == *text) ranks.push_back(rank);
    }
    account += (account.empty() ? "" : "\n") + name_ranks(ranks) + (has_failure ? " " + *text : ": " + *text + ".");
  }
  return account;
}

// For all the ranks at once, after a roll call that has gone wrong.
std::string explain(const std::string& own) {
  const std::vector<Bytes> parts(exchanger->seat().size, as_bytes<char>({own.data(), own.size()}));
  const std::optional<std::vector<Bytes>> heard = exchanger->exchange("explaining", parts);
  std::vector<std::string> says;
  for (const Bytes part : heard.value_or(parts)) says.emplace_back(part.begin(), part.end());
  return write_account(says);
}

std::vector<Bytes> no_parts() { return std::vector<Bytes>(exchanger->seat().size); }

// A rank that ends early stays to tell the others so, as often as they ask.
void farewell() {
  while (!exchanger->exchange(kEnding, no_parts())) explain(kEnding);
}

}  // namespace

void enter() {
  const Seat place = transport::open(farewell);
  if (!exchanger) exchanger.emplace(place);
  fault.clear();
  exchange("entering with_mpi()", no_parts());
  is_inside = true;
}

bool leave(const std::string& failure, double patience) {
  is_inside = false;
  exchanger->release_memory();
  if (fault.empty() && !failure.empty()) {
    try {
      exchanger->exchange("failing", no_parts(), patience);
    } catch (const OutOfPatience&) {
      return false;
    }
    fault = explain(kFailed + failure);
  }
  exchange("leaving with_mpi()", no_parts());
  return true;
}

Seat seat() { return is_inside ? exchanger->seat() : Seat(); }

std::vector<Bytes> exchange(const char* task, const std::vector<Bytes>& parts) {
  if (!fault.empty()) fail(fault);
  if (std::optional<std::vector<Bytes>> heard = exchanger->exchange(task, parts)) return std::move(*heard);
  fault = explain(task);
  fail(fault);
}

Traffic traffic() { return exchanger ? exchanger->traffic() : Traffic(); }

}  // namespace histboost::session
