#pragma once

#include <vector>

namespace histboost {

// Sorts doubles, none of them NaN, several times faster than std::sort once there are thousands.
void radix_sort(std::vector<double>& values);

}  // namespace histboost
