#include "core/gpu/labelled_rows.cuh"

namespace histboost::gpu {
namespace {

// Whole numbers in the same order as the doubles that they stand for. Adding 0 turns -0 into 0.
__device__ inline uint64_t to_key(double value) {
  const auto bits = bit_cast<uint64_t>(value + 0);
  return bits >> 63 != 0 ? ~bits : bits | uint64_t{1} << 63;
}

__device__ inline double from_key(uint64_t key) {
  return bit_cast<double>(key >> 63 != 0 ? key ^ uint64_t{1} << 63 : ~key);
}

__device__ inline size_t count_below(const uint64_t* sorted, size_t size, uint64_t key) {
  size_t below = 0;
  for (size_t above = size; below < above;) {
    const size_t middle = (below + above) / 2;
    sorted[middle] < key ? below = middle + 1 : above = middle;
  }
  return below;
}

template <class Loss>
struct LossTerm {
  Loss loss;
  Link link;
  const double* margins;
  const double* labels;
  const double* weights;

  __device__ Summand operator()(size_t row) const {
    return weighted_term(loss(response_by(link, margins[row]), labels[row]), weights, row);
  }
};

struct PredictionKey {
  Link link;
  const double* margins;
  const uint32_t* rows;

  __device__ uint64_t operator()(size_t i) const {
    const double prediction = response_by(link, margins[rows[i]]);
    return to_key(prediction == prediction ? prediction : -kInfinity);
  }
};

// Twice the number of negative rows that a positive one beats, with ties counting half.
struct PairCount {
  PredictionKey key_of;
  Span<const uint64_t> negatives;

  __device__ Summand operator()(size_t i) const {
    const uint64_t key = key_of(negatives.size() + i);
    const size_t below = count_below(negatives.data(), negatives.size(), key);
    const bool has_ties = below < negatives.size() && negatives[below] == key;
    return {
        0, static_cast<int64_t>(below + (has_ties ? count_below(negatives.data(), negatives.size(), key + 1) : below))};
  }
};

// Empty unless every label is 0 or 1.
std::vector<uint32_t> negatives_first(Span<const double> labels) {
  if (!std::all_of(labels.begin(), labels.end(), [](double label) { return label == 0 || label == 1; })) return {};
  std::vector<uint32_t> rows(labels.size());
  size_t negatives = 0;
  for (size_t row = 0; row < rows.size(); ++row) {
    rows[negatives] = rows[rows.size() - 1 - (row - negatives)] = static_cast<uint32_t>(row);  // kept at one end
    negatives += labels[row] == 0 ? 1 : 0;
  }
  return rows;
}

}  // namespace

LabelledRows::LabelledRows(Device& device, const RowInfo& info, const double* margins, FindLeaves find_leaves)
    : device_(device),
      info_(info),
      margins_(margins),
      find_leaves_(std::move(find_leaves)),
      labels_(device.upload(info.labels)),
      weights_(device.upload(info.weights)),
      total_weight_(total_weight(device.context, info)),
      summer_(device.stream) {}

double LabelledRows::mean_loss(Link link, const losses::Any& loss) {
  const auto sum_of = [&](auto own) {
    return summer_.sum(info_.rows, LossTerm<decltype(own)>{own, link, margins_, labels_.data(), weights_.data()}).value;
  };
  return std::visit(sum_of, loss) / total_weight_;
}

// The host's sum of strips is exact for such rows, so a count of pairs has the same bits.
std::optional<double> LabelledRows::roc_area(Link link) {
  if (!negatives_) {
    const bool is_plain = info_.weights.empty() && info_.rows < size_t{1} << 26;
    const std::vector<uint32_t> rows = is_plain ? negatives_first(info_.labels) : std::vector<uint32_t>();
    by_label_ = device_.upload<uint32_t>(rows);
    negatives_ = by_label_.size() == 0 ? 0 : std::count(info_.labels.begin(), info_.labels.end(), 0);
  }
  const size_t negatives = *negatives_;
  if (negatives == 0 || negatives == info_.rows) return std::nullopt;
  const PredictionKey key_of{link, margins_, by_label_.data()};
  uint64_t* keys = sorting_array(0);
  device_.stream.for_each(negatives, [=] __device__(size_t i) { keys[i] = key_of(i); });
  sort({0, 1}, {0, 2}, negatives, 64);
  const size_t positives = info_.rows - negatives;
  const int64_t halves = summer_.sum(positives, PairCount{key_of, {sorting_array(1), negatives}}).count;
  return static_cast<double>(halves) / 2 / (static_cast<double>(negatives) * static_cast<double>(positives));
}

// Rows are sorted by residual, and then by leaf. Those that do not count are put in a leaf past the last.
std::vector<double> LabelledRows::leaf_quantiles(const BinnedForest& tree, size_t output, const RowSample& sample,
                                                 double alpha) {
  const size_t rows = info_.rows;
  const size_t nodes = tree.nodes.size();
  const int32_t* found = find_leaves_(tree);
  const double* labels = labels_.data() + output % info_.targets * rows;
  const double* margins = margins_ + output * rows;
  const double* weights = weights_.data();
  uint64_t* residuals = sorting_array(0);
  uint64_t* leaves = sorting_array(2);
  const RowSample drawn = sample;
  device_.stream.for_each(rows, [=] __device__(size_t row) {
    residuals[row] = to_key(labels[row] - margins[row]);
    leaves[row] = drawn.draws(row) && (weights == nullptr || weights[row] > 0) ? found[row] : nodes;
  });
  sort({0, 1}, {2, 3}, rows, 64);
  sort({3, 2}, {1, 0}, rows, 64 - __builtin_clzll(nodes));

  double* quantiles = quantiles_.reserve(nodes);
  device_.stream.for_each(nodes, [=] __device__(size_t node) {
    const size_t first = count_below(leaves, rows, node);
    const size_t count = count_below(leaves, rows, node + 1) - first;
    double quantile = kNaN;
    if (count > 0) {
      const double place = quantile_place(alpha, count);
      const uint64_t* below = residuals + first + static_cast<size_t>(place);
      quantile = from_key(below[0]);
      if (place != floor(place)) quantile += (place - floor(place)) * (from_key(below[1]) - quantile);
    }
    quantiles[node] = quantile;
  });
  device_.stream.wait();
  return {quantiles, quantiles + nodes};
}

void LabelledRows::sort(std::array<size_t, 2> keys, std::array<size_t, 2> values, size_t count, int bits) {
  const auto sort_with = [&](Span<uint8_t> scratch) {
    return device_.stream.sort_pairs<uint64_t>(scratch, {sorting_array(keys[0]), sorting_array(keys[1])},
                                               {sorting_array(values[0]), sorting_array(values[1])}, count, bits);
  };
  const size_t bytes = sort_with({});
  sort_with({sort_scratch_.reserve(bytes), bytes});
}

}  // namespace histboost::gpu
