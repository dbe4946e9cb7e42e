#pragma once

#include <cstddef>
#include <vector>

namespace histboost {

struct QuadraturePoint {
  double at;
  double weight;
};

// The Gauss-Legendre rule on [0, 1], which integrates exactly every polynomial of degree below 2 * count.
std::vector<QuadraturePoint> gauss_legendre(size_t count);

}  // namespace histboost
