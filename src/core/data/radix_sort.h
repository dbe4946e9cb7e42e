#pragma once

#include <vector>

namespace histboost {

// Sorts doubles or WeightedValues, with no NaN, several times faster than std::sort once there are thousands.
template <class Item>
void radix_sort(std::vector<Item>& items);

}  // namespace histboost
