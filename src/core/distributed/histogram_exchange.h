#pragma once

#include <vector>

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
  HistogramExchange(Communicator ranks, const Layout& layout, size_t leaf_size, Simd simd);

  // Gives each rank a run of the features, with about as many bins as the others'. Returns this rank's columns, with
  // their slots numbered as in its parts.
  std::vector<Column> assign_features(const FeatureSet& features);

  // `packs` says for each sender, and within that for each node, whether its sums are packed.
  void start_expansion(std::vector<uint8_t> packs);

  // As a BinSink.
  void put(size_t node, size_t output, const Column& column, const FixedPair* bins);

  void all_to_all();

  // Adds up what the ranks sent for some of this one's slots.
  void reduce(size_t node, size_t output, size_t first_slot, Span<FixedPair> bins) const;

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
