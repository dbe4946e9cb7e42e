#include "core/data/quantiles.h"

#include <algorithm>

#include "core/base/math.h"
#include "core/data/cuts.h"

namespace histboost {
namespace {

// The weight of an ordinary bin, once the values that are heavier than that have taken one bin each.
double ordinary_weight(const std::vector<WeightedValue>& values, size_t bins) {
  for (double share = kInfinity;;) {
    double light = 0;
    size_t heavy = 0;
    for (const WeightedValue& entry : values) {
      heavy += entry.weight > share;
      light += entry.weight > share ? 0 : entry.weight;
    }
    const double next = light / static_cast<double>(bins - std::min(heavy, bins - 1));
    if (next >= share) return share;
    share = next;
  }
}

// The index of the first value of each bin.
std::vector<size_t> first_values(const std::vector<WeightedValue>& values, size_t bins) {
  // Capped at an ordinary bin's weight, the values add up to `bins` bins' worth.
  const double cap = ordinary_weight(values, bins);
  double unbinned = 0;
  for (const WeightedValue& entry : values) unbinned += std::min(entry.weight, cap);

  std::vector<size_t> firsts{0};
  double filled = 0;
  for (size_t i = 1; i < values.size() && firsts.size() < bins; ++i) {
    filled += std::min(values[i - 1].weight, cap);
    const size_t unopened = bins - firsts.size();
    const double next = std::min(values[i].weight, cap);
    const bool full = (filled + next / 2) * static_cast<double>(unopened + 1) > unbinned;
    if (full || values[i].weight > cap || values[i - 1].weight > cap || values.size() - i <= unopened) {
      firsts.push_back(i);
      unbinned -= filled;
      filled = 0;
    }
  }
  return firsts;
}

}  // namespace

std::vector<double> choose_bounds(const std::vector<WeightedValue>& values, size_t bins) {
  if (values.empty()) return {0};
  std::vector<double> bounds;
  double previous = 0;
  for (const size_t first : first_values(values, bins)) {
    // A bound that float32 can express, unless that would swallow the bin before.
    const double value = values[first].value;
    const double boundary = float32_boundary(value);
    bounds.push_back(!bounds.empty() && boundary > previous ? boundary : value);
    previous = value;
  }
  return bounds;
}

}  // namespace histboost
