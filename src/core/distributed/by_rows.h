#pragma once

// Data-parallel training. Each rank builds histograms of its rows. The tree's features are divided among the ranks, and
// each receives, adds up and searches the sums of its own (a reduce-scatter). So a sum crosses the network once.

#include "core/cpu/split/reduced_splitter.h"
#include "core/distributed/learner.h"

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
    std::vector<Bytes> parts(sent_.size());
    std::transform(sent_.begin(), sent_.end(), parts.begin(), as_bytes<int64_t>);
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

class RowSplitLearner final : public DistributedLearner {
 public:
  // `has_missing` covers the rows of all the ranks.
  RowSplitLearner(Context& context, std::unique_ptr<BinLearner> local, const Layout& layout,
                  Span<const uint8_t> has_missing, size_t leaf_size)
      : DistributedLearner(context.across_rows(), std::move(local)),
        histogram_bytes_(layout.slots() * leaf_size * sizeof(FixedPair)),
        exchange_(ranks_, layout, leaf_size, context.simd()),
        splitter_(context, layout, has_missing, leaf_size) {}

  Margins& margins() override { return local_->margins(); }
  void add(const GrownTree& grown) override { local_->add(grown); }

  MaxGradient sample_root(size_t output, const RowSample& sample) override {
    return ranks_.allreduce("measuring gradients", local_->sample_root(output, sample));
  }

  std::vector<RoundingStats> round(size_t output, const FixedPoint& format) override {
    planes_ = format.planes();
    std::vector<RoundingStats> output_stats = local_->round(output, format);
    ranks_.allreduce_each<RoundingStats>("rounding gradients", output_stats);
    return output_stats;
  }

  void start_tree(const SplitParams& params, const FeatureSet& features) override {
    local_->start_tree(params, features);
    splitter_.start_tree(params, exchange_.assign_features(features));
  }

  // It bounds an expansion's messages, and must be the same on every rank.
  size_t histogram_capacity() const override {
    return std::clamp<size_t>((size_t{256} << 20) / histogram_bytes_, 4, 4096);
  }

  void expand(Expansion& expansion, Span<const uint32_t> sets) override {
    local_->partition_rows(expansion, sets);
    const std::vector<int32_t> nodes = choose_built(expansion.pairs);
    local_->sum_bins(nodes, [&](auto... sums) { exchange_.put(sums...); });
    exchange_.all_to_all();
    splitter_.run(expansion.pairs, [&](auto... slots) { exchange_.reduce(slots...); });
    choose_splits(expansion);
  }

 private:
  // Picks the siblings with fewer rows over all the ranks, and prepares to exchange their histograms.
  std::vector<int32_t> choose_built(Span<SiblingPair> pairs) {
    std::vector<std::array<uint32_t, 2>> own(pairs.size());
    for (size_t i = 0; i < pairs.size(); ++i) {
      for (int sibling = 0; sibling < pairs[i].size(); ++sibling) {
        own[i][sibling] = static_cast<uint32_t>(local_->count_rows(pairs[i].searches[sibling].node));
      }
    }
    const auto counts = ranks_.concatenate<std::array<uint32_t, 2>>("counting nodes' rows", own);

    std::vector<int32_t> nodes;
    std::vector<uint8_t> packs(counts.size());
    for (size_t i = 0; i < pairs.size(); ++i) {
      int64_t excess = 0;
      for (size_t at = i; at < counts.size(); at += pairs.size()) excess += int64_t{counts[at][0]} - counts[at][1];
      const int built = pairs[i].built = pairs[i].size() == 2 && excess > 0 ? 1 : 0;
      nodes.push_back(pairs[i].searches[built].node);
      for (size_t at = i; at < counts.size(); at += pairs.size()) {
        packs[at] = planes_ == 1 && counts[at][built] <= kPackedRows;
      }
    }
    exchange_.start_expansion(std::move(packs));
    return nodes;
  }

  size_t histogram_bytes_;
  HistogramExchange exchange_;
  cpu::ReducedSplitter splitter_;
  int planes_ = 1;
};

}  // namespace histboost::distributed
