#pragma once

#include "core/base/buffer.h"
#include "core/base/communicator.h"
#include "core/base/simd.h"
#include "core/tree/fixed_point.h"
#include "core/tree/sampling.h"

namespace histboost::distributed {

// Exchanges histograms between ranks, in one format for CPU and GPU ranks.
//
// A rank's part has, for each node and output in turn, the plain sum of each bin of the columns that were assigned to
// it. A sum is two 64-bit words, or one packed word where the sender has too few of the node's rows to overflow that.
class HistogramExchange {
 public:
  HistogramExchange(Communicator ranks, const Layout& layout, size_t leaf_size, Simd simd)
      : ranks_(ranks), layout_(layout), leaf_size_(leaf_size), simd_(simd), sent_(ranks.size()) {}

  // Gives each rank a run of the features, with about as many bins as the others'. Returns this rank's columns, with
  // their slots numbered as in its parts.
  std::vector<Column> assign_features(const FeatureSet& features) {
    std::vector<Column> chosen;
    size_t all_slots = 0;
    for (size_t feature = 0; feature < layout_.columns().size(); ++feature) {
      if (!features.contains(static_cast<int32_t>(feature))) continue;
      all_slots += chosen.emplace_back(layout_.column_of(feature)).bins + 1;
    }
    addresses_.assign(layout_.columns().size(), {});
    slots_.assign(ranks_.size(), 0);
    std::vector<Column> own;
    size_t passed = 0;
    for (Column column : chosen) {
      const size_t slots = column.slots();
      const size_t rank = (passed + slots / 2) * ranks_.size() / larger<size_t>(all_slots, 1);
      column.first_slot = static_cast<uint32_t>(slots_[rank]);
      addresses_[column.feature] = {static_cast<int32_t>(rank), column.first_slot};
      if (rank == ranks_.rank()) own.push_back(column);
      slots_[rank] += slots;
      passed += slots;
    }
    return own;
  }

  // `packs` says for each sender, and within that for each node, whether its sums are packed.
  void start_expansion(std::vector<uint8_t> packs) {
    nodes_ = packs.size() / ranks_.size();
    entries_.clear();
    for (size_t i = 0; i < packs.size(); ++i) {
      const size_t start = i % nodes_ == 0 ? 0 : entries_.back().start + entries_.back().words * leaf_size_;
      entries_.push_back({start, packs[i] != 0 ? size_t{1} : size_t{2}});
    }
    const Entry& last = entry(ranks_.rank(), nodes_ - 1);
    const size_t depth = last.start + last.words * leaf_size_;
    if (send_buffer_.size() < depth * layout_.slots()) send_buffer_ = Buffer<int64_t>(depth * layout_.slots() * 5 / 4);
    int64_t* next = send_buffer_.data();
    for (size_t rank = 0; rank < ranks_.size(); next += sent_[rank++].size())
      sent_[rank] = {next, depth * slots_[rank]};
  }

  // As a BinSink.
  void put(size_t node, size_t output, const Column& column, const FixedPair* bins) {
    const Address to = addresses_[column.feature];
    if (to.rank < 0) return;
    const Entry own = entry(ranks_.rank(), node);
    int64_t* out = &sent_[to.rank][own.word_of(output, to.first_slot, slots_[to.rank])];
    const size_t slots = column.slots();
    if (own.words == 2) {
      std::memcpy(out, bins, slots * sizeof(FixedPair));
      return;
    }
    for_each_lane(simd_, slots, [=](size_t bin) { out[bin] = bins[bin].g * (int64_t{1} << 32) + bins[bin].h; });
  }

  void all_to_all() {
    std::vector<Bytes> parts;
    parts.reserve(sent_.size());
    for (const Span<int64_t> part : sent_) parts.push_back(as_bytes<int64_t>(part));
    received_ = ranks_.exchange("adding up histograms", parts);
  }

  // Adds up what the ranks sent for some of this one's slots.
  void reduce(size_t node, size_t output, size_t first_slot, Span<FixedPair> bins) const {
    std::fill(bins.begin(), bins.end(), FixedPair());
    for (size_t sender = 0; sender < ranks_.size(); ++sender) {
      const Entry theirs = entry(sender, node);
      const int64_t* in =
          &from_bytes<int64_t>(received_[sender])[theirs.word_of(output, first_slot, slots_[ranks_.rank()])];
      if (theirs.words == 2) {
        for_each_lane(simd_, bins.size(), [=](size_t slot) {
          bins[slot].g += in[2 * slot];
          bins[slot].h += in[2 * slot + 1];
        });
      } else {
        for_each_lane(simd_, bins.size(), [=](size_t slot) {
          bins[slot].g += gradient_digits(in[slot]);
          bins[slot].h += hessian_digits(in[slot]);
        });
      }
    }
  }

 private:
  struct Address {
    int32_t rank = -1;  // negative if the tree may not split on the feature
    uint32_t first_slot = 0;
  };

  // A node's layers in one sender's parts: where they start, and how long a slot is, both in words a slot.
  struct Entry {
    size_t start;
    size_t words;

    size_t word_of(size_t output, size_t slot, size_t slots) const {
      return start * slots + (output * slots + slot) * words;
    }
  };

  const Entry& entry(size_t sender, size_t node) const { return entries_[sender * nodes_ + node]; }

  Communicator ranks_;
  const Layout& layout_;
  size_t leaf_size_;
  Simd simd_;

  std::vector<Address> addresses_;  // by feature
  std::vector<size_t> slots_;       // by rank

  size_t nodes_ = 0;
  std::vector<Entry> entries_;
  Buffer<int64_t> send_buffer_;
  std::vector<Span<int64_t>> sent_;  // by receiver
  std::vector<Bytes> received_;      // by sender
};

}  // namespace histboost::distributed
