#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/base/span.h"

namespace histboost {

// Bin 0 of every feature holds its missing values, and bins 1 to n hold the rest.
using Bin = uint16_t;
constexpr Bin kMissingBin = 0;
constexpr size_t kMostByteBins = 255;
constexpr size_t kMostBins = 65535;

// How one feature's values map to bins.
class FeatureCuts {
 public:
  FeatureCuts() = default;

  // `values` has one entry a bin. For a numeric feature it is the bin's lower bound, and they ascend; the first bin
  // also takes anything lower. For a categorical feature it is the bin's code; any other code counts as missing.
  // A feature with a `default_value`, which may be NaN, is kept sparse: pages leave out the rows in that value's bin.
  FeatureCuts(bool categorical, std::vector<double> values, std::optional<double> default_value);

  bool categorical() const { return categorical_; }
  const std::vector<double>& values() const { return values_; }
  size_t bins() const { return values_.size(); }
  std::optional<double> usual() const { return default_value_; }  // as saved matrices name it

  Bin bin(double value) const;
  Bin default_bin() const { return bin(default_value_.value_or(0)); }

  // A categorical feature's bin for each code, up to the highest that has one.
  const std::vector<Bin>& bins_by_code() const { return bins_by_code_; }

  // Bins many values. `Out` is uint8_t or uint16_t.
  template <class Out>
  void bin(Span<const double> values, Out* out) const;

 private:
  bool categorical_ = false;
  std::optional<double> default_value_;
  std::vector<double> values_;
  std::vector<Bin> bins_by_code_;
};

using Cuts = std::vector<FeatureCuts>;

HB_HD inline bool is_category_code(double value) {
  return value >= 0 && value < kMostBins && value == static_cast<double>(static_cast<int32_t>(value));
}

// The smallest double that rounds to the same float32 as `value`. As a threshold, it sends every double the way that
// a program working in float32 would.
double float32_boundary(double value);

// The float32 whose boundary this is, if there is one, which is the number that people expect to see.
double nominal_value(double bound);

}  // namespace histboost
