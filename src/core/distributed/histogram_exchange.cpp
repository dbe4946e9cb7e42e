#include "core/distributed/histogram_exchange.h"

namespace histboost::distributed {

HistogramExchange::HistogramExchange(Communicator ranks, const Layout& layout, size_t leaf_size, Simd simd)
    : ranks_(ranks), layout_(layout), leaf_size_(leaf_size), simd_(simd), sent_(ranks.size()) {}

std::vector<Column> HistogramExchange::assign_features(const FeatureSet& features) {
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
    const size_t slots = size_t{column.bins} + 1;
    const size_t rank = (passed + slots / 2) * ranks_.size() / larger<size_t>(all_slots, 1);
    column.first_slot = static_cast<uint32_t>(slots_[rank]);
    addresses_[column.feature] = {static_cast<int32_t>(rank), column.first_slot};
    if (rank == ranks_.rank()) own.push_back(column);
    slots_[rank] += slots;
    passed += slots;
  }
  return own;
}

void HistogramExchange::start_expansion(std::vector<uint8_t> packs) {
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
  for (size_t rank = 0; rank < ranks_.size(); next += sent_[rank++].size()) sent_[rank] = {next, depth * slots_[rank]};
}

void HistogramExchange::put(size_t node, size_t output, const Column& column, const FixedPair* bins) {
  const Address to = addresses_[column.feature];
  if (to.rank < 0) return;
  const Entry own = entry(ranks_.rank(), node);
  int64_t* out = &sent_[to.rank][own.word_of(output, to.first_slot, slots_[to.rank])];
  const size_t slots = size_t{column.bins} + 1;
  if (own.words == 2) {
    std::memcpy(out, bins, slots * sizeof(FixedPair));
    return;
  }
  for_each_lane(simd_, slots, [=](size_t bin) { out[bin] = bins[bin].g * (int64_t{1} << 32) + bins[bin].h; });
}

void HistogramExchange::all_to_all() {
  std::vector<Bytes> parts;
  parts.reserve(sent_.size());
  for (const Span<int64_t> part : sent_) parts.push_back(as_bytes<int64_t>(part));
  received_ = ranks_.exchange("adding up histograms", parts);
}

void HistogramExchange::reduce(size_t node, size_t output, size_t first_slot, Span<FixedPair> bins) const {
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

}  // namespace histboost::distributed
