#pragma once

#include <cstdint>
#include <vector>

#include "core/base/span.h"

namespace histboost {

// Bin 0 of every feature holds its missing values, and bins 1 to n hold the rest.
using Bin = uint16_t;
constexpr Bin kMissingBin = 0;
constexpr size_t kMostByteBins = 255;
constexpr size_t kMostBins = 65535;

// How a feature is kept in a page. A sparse one leaves out the rows that are in its default bin.
enum class Density : uint8_t { dense, mostly_zero, mostly_missing };

// How one feature's values map to bins.
class FeatureCuts {
 public:
  FeatureCuts() = default;

  // `values` has one entry a bin. For a numeric feature it is the bin's lower bound, and they ascend; the first bin
  // also takes anything lower. For a categorical feature it is the bin's code; any other code counts as missing.
  FeatureCuts(bool categorical, std::vector<double> values, Density density);

  bool categorical() const { return categorical_; }
  const std::vector<double>& values() const { return values_; }
  size_t bins() const { return values_.size(); }
  Density density() const { return density_; }

  Bin bin(double value) const;
  Bin default_bin() const { return density_ == Density::mostly_missing ? kMissingBin : bin(0); }

  // Bins many values. `Out` is uint8_t or uint16_t.
  template <class Out>
  void bin(Span<const double> values, Out* out) const;

 private:
  Bin bin_of_code(double code) const;

  bool categorical_ = false;
  Density density_ = Density::dense;
  std::vector<double> values_;
  std::vector<Bin> bins_by_code_;
};

using Cuts = std::vector<FeatureCuts>;

inline bool is_category_code(double value) {
  return value >= 0 && value < kMostBins && value == static_cast<double>(static_cast<int32_t>(value));
}

// The smallest double that rounds to the same float32 as `value`. As a threshold, it sends every double the way that
// a program working in float32 would.
double float32_boundary(double value);

}  // namespace histboost
