#include "core/predict/quadrature.h"

#include <utility>

namespace histboost {
namespace {

// For angles up to pi. The library's cosine could start Newton's method elsewhere, and so change a root's last bit.
double cosine(double angle) {
  double sum = 1;
  for (int k = 30; k > 0; k -= 2) sum = 1 - sum * angle * angle / (k * (k - 1));
  return sum;
}

// A Legendre polynomial's value and slope.
std::pair<double, double> legendre(double degree, double x) {
  double value = 1;
  double lower = 0;
  for (int k = 1; k <= degree; ++k) lower = std::exchange(value, ((2 * k - 1) * x * value - (k - 1) * lower) / k);
  return {value, degree * (x * value - lower) / (x * x - 1)};
}

}  // namespace

std::vector<QuadraturePoint> gauss_legendre(size_t count) {
  constexpr double kPi = 3.141592653589793;
  const auto degree = static_cast<double>(count);
  std::vector<QuadraturePoint> points(count);
  for (size_t i = 0; i < count; ++i) {
    double root = cosine(kPi * (static_cast<double>(i) + 0.75) / (degree + 0.5));
    for (int step = 0; step < 6; ++step) {
      const auto [value, slope] = legendre(degree, root);
      root -= value / slope;
    }
    const double slope = legendre(degree, root).second;
    points[i] = {(1 - root) / 2, 1 / ((1 - root * root) * slope * slope)};
  }
  return points;
}

}  // namespace histboost
