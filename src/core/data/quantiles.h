#pragma once

#include <cstddef>
#include <vector>

namespace histboost {

struct WeightedValue {
  double value;
  double weight;
};

// The lower bounds of at most `bins` bins of about equal weight, for distinct values in ascending order.
// Every value gets a bin if there are enough; otherwise a value with a bin's worth of weight gets one to itself.
std::vector<double> choose_bounds(const std::vector<WeightedValue>& values, size_t bins);

}  // namespace histboost
