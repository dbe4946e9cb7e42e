#include "core/collective/session.h"

#include <string_view>

namespace histboost {
namespace {

constexpr const char* kEnding = "ending its R session";
constexpr const char* kFailed = "failed: ";

struct TimedOut {};

std::string name_ranks(const std::vector<size_t>& ranks) {
  constexpr size_t kMostNamed = 8;
  std::string names = ranks.size() == 1 ? "Rank " : "Ranks ";
  for (size_t i = 0; i < smaller(ranks.size(), kMostNamed); ++i) {
    names += (i == 0 ? "" : i + 1 < ranks.size() ? ", " : " and ") + std::to_string(ranks[i]);
  }
  return ranks.size() > kMostNamed ? names + " and " + std::to_string(ranks.size() - kMostNamed) + " more" : names;
}

// A line for each different status among the ranks'. If any have failed, what the rest were doing is of no interest.
std::string describe_fault(const std::vector<std::string>& statuses) {
  const auto is_failure = [](const std::string& text) { return text.rfind(kFailed, 0) == 0; };
  const bool has_failure = std::any_of(statuses.begin(), statuses.end(), is_failure);
  std::string report = has_failure ? "" : "The ranks took different paths.";
  for (auto text = statuses.begin(); text != statuses.end(); ++text) {
    if (is_failure(*text) != has_failure || std::find(statuses.begin(), text, *text) != text) continue;
    std::vector<size_t> ranks;
    for (size_t rank = 0; rank < statuses.size(); ++rank) {
      if (statuses[rank] == *text) ranks.push_back(rank);
    }
    report += (report.empty() ? "" : "\n") + name_ranks(ranks) + (has_failure ? " " + *text : ": " + *text + ".");
  }
  return report;
}

}  // namespace

MpiSession::MpiSession() : transport_([this] { announce_end(); }), sent_(size()), received_(size()) {
  for (size_t other = 0; other < size(); ++other) {
    if (other != rank()) others_.push_back(other);
  }
}

void MpiSession::enter() {
  if (size() > 1 && !Transport::is_running()) fail("MPI has been finalized in this process, and cannot start again.");
  fault_.clear();
  exchange("entering with_mpi()", no_parts());
}

bool MpiSession::leave(const std::string& failure, double timeout) {
  inbox_ = {};
  if (fault_.empty() && !failure.empty()) {
    try {
      try_exchange("failing", no_parts(), timeout);
    } catch (const TimedOut&) {
      return false;
    }
    fault_ = explain(kFailed + failure);
  }
  exchange("leaving with_mpi()", no_parts());
  return true;
}

std::vector<Bytes> MpiSession::exchange(const char* task, const std::vector<Bytes>& parts) {
  if (!fault_.empty()) fail(fault_);
  if (std::optional<std::vector<Bytes>> received = try_exchange(task, parts)) return std::move(*received);
  fault_ = explain(task);
  fail(fault_);
}

std::optional<std::vector<Bytes>> MpiSession::try_exchange(const char* task, std::vector<Bytes> parts, double timeout) {
  ++exchanges_;
  if (!handshake(task, parts, timeout)) return std::nullopt;
  const auto is_short = [](const Header& header) { return header.longest <= Header::kRoom; };
  if (std::all_of(received_.begin(), received_.end(), is_short)) {
    for (const size_t other : others_) parts[other] = {received_[other].part, received_[other].size};
    return parts;
  }
  const std::vector<Span<uint8_t>> places = make_room();
  // Making room may have failed on another rank.
  if (!handshake(task, no_parts(), kInfinity)) return std::nullopt;
  transfer(parts, places, kInfinity);
  for (const size_t other : others_) parts[other] = places[other];
  return parts;
}

bool MpiSession::handshake(const char* task, const std::vector<Bytes>& parts, double timeout) {
  Header& own = received_[rank()];
  std::fill_n(own.task, sizeof own.task, '\0');
  std::string_view(task).copy(own.task, sizeof own.task);
  own.longest = 0;
  for (const size_t other : others_) own.longest = larger<uint64_t>(own.longest, parts[other].size());

  std::vector<Bytes> out(size());
  std::vector<Span<uint8_t>> in(size());
  for (const size_t other : others_) {
    Header& header = sent_[other];
    std::copy_n(own.task, sizeof own.task, header.task);
    header.size = parts[other].size();
    header.longest = own.longest;
    const size_t carried = own.longest <= Header::kRoom ? header.size : 0;
    std::copy_n(parts[other].data(), carried, header.part);
    out[other] = {reinterpret_cast<const uint8_t*>(&header), offsetof(Header, part) + carried};
    in[other] = {reinterpret_cast<uint8_t*>(&received_[other]), sizeof(Header)};
  }
  transfer(out, in, timeout);
  return std::all_of(received_.begin(), received_.end(),
                     [&](const Header& header) { return std::memcmp(header.task, own.task, sizeof own.task) == 0; });
}

std::vector<Span<uint8_t>> MpiSession::make_room() {
  size_t bytes = 0;
  for (const size_t other : others_) bytes += round_up(received_[other].size, 64);
  if (bytes > inbox_.size()) {
    inbox_ = {};
    inbox_ = Buffer<uint8_t>(bytes + bytes / 4);
  }
  std::vector<Span<uint8_t>> places(size());
  uint8_t* next = inbox_.data();
  for (const size_t other : others_) {
    places[other] = {next, received_[other].size};
    next += round_up(received_[other].size, 64);
  }
  return places;
}

void MpiSession::transfer(const std::vector<Bytes>& out, const std::vector<Span<uint8_t>>& in, double timeout) {
  for (const size_t other : others_) bytes_sent_ += out[other].size();
  if (!transport_.transfer(out, in, timeout)) throw TimedOut();
}

std::string MpiSession::explain(const std::string& own) {
  const std::vector<Bytes> parts(size(), as_bytes<char>({own.data(), own.size()}));
  std::vector<std::string> statuses;
  for (const Bytes part : try_exchange("explaining", parts).value_or(parts))
    statuses.emplace_back(part.begin(), part.end());
  return describe_fault(statuses);
}

void MpiSession::announce_end() {
  while (!try_exchange(kEnding, no_parts())) explain(kEnding);
}

}  // namespace histboost
