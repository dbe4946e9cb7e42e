#pragma once

// The only exp and log that a model may depend on. C libraries and CUDA each round theirs differently; these use
// IEEE operations alone, so with contraction off they give the same bits everywhere. They have no branches or
// tables, which lets loops over them vectorise.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#include "core/base/host_device.h"

namespace histboost {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

template <class To, class From>
HB_HD To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// By value, unlike std::max, so that they compile to one instruction in vector loops and on the device.
template <class T>
HB_HD T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T>
HB_HD T smaller(T a, T b) {
  return b < a ? b : a;
}

// A device divides far more quickly if it is told that the numbers are of 32 bits.
template <class Number = size_t>
HB_HD constexpr Number divide_up(std::common_type_t<Number> n, std::common_type_t<Number> step) {
  return (n + step - 1) / step;
}
HB_HD constexpr size_t round_up(size_t n, size_t step) { return divide_up(n, step) * step; }

// Doubles near this one are a whole number apart, so adding it rounds to nearest and leaves the integer in the low
// bits. That converts both ways below 2^51 without the 64-bit conversions that AVX2 lacks.
constexpr double kWholeNumbers = 0x1.8p52;

HB_HD inline int64_t round_to_integer(double x) {
  return bit_cast<int64_t>(x + kWholeNumbers) - bit_cast<int64_t>(kWholeNumbers);
}

HB_HD inline double to_double(int64_t n) {
  return bit_cast<double>(n + bit_cast<int64_t>(kWholeNumbers)) - kWholeNumbers;
}

namespace math {

// log(2) in two parts; the first has few enough bits that its multiples are exact.
constexpr double kLn2High = 0x1.62e42fee00000p-1;
constexpr double kLn2Low = 0x1.a39ef35793c76p-33;

// Within 2 ulp for |x| <= 708; zero below that range and infinite above.
HB_HD inline double exp(double x) {
  constexpr double kLimit = 708;
  const int64_t k = round_to_integer(smaller(larger(x, -kLimit), kLimit) * 0x1.71547652b82fep0);
  const double r = (x - to_double(k) * kLn2High) - to_double(k) * kLn2Low;
  // The Taylor series to r^13, grouped so that the groups can run side by side.
  const double r2 = r * r;
  const double r4 = r2 * r2;
  const double low = (1.0 / 2 + r * (1.0 / 6)) + r2 * (1.0 / 24 + r * (1.0 / 120));
  const double middle = (1.0 / 720 + r * (1.0 / 5040)) + r2 * (1.0 / 40320 + r * (1.0 / 362880));
  const double high = (1.0 / 3628800 + r * (1.0 / 39916800)) + r2 * (1.0 / 479001600 + r * (1.0 / 6227020800));
  const double series = 1 + (r + r2 * (low + r4 * (middle + r4 * high)));
  const double result = series * bit_cast<double>(static_cast<uint64_t>(k + 1023) << 52);
  return x < -kLimit ? 0 : (x > kLimit ? kInfinity : result);
}

// Within 2 ulp for positive normal numbers; minus infinity for smaller ones and NaN for negative ones.
HB_HD inline double log(double x) {
  // x = 2^k m with m in [sqrt(1/2), sqrt(2)), and log(m) = 2 atanh(s).
  constexpr uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr uint64_t kOne = 0x3ff0000000000000;
  const uint64_t shifted = bit_cast<uint64_t>(x) + (kOne - kRootHalf);
  const double k = to_double(static_cast<int64_t>(shifted >> 52) - 1023);
  const double m = bit_cast<double>((shifted & 0xfffffffffffff) + kRootHalf);
  const double s = (m - 1) / (m + 1);
  const double z = s * s;
  const double z2 = z * z;
  const double z4 = z2 * z2;
  const double low = (2.0 / 3 + z * (2.0 / 5)) + z2 * (2.0 / 7 + z * (2.0 / 9));
  const double middle = (2.0 / 11 + z * (2.0 / 13)) + z2 * (2.0 / 15 + z * (2.0 / 17));
  const double high = 2.0 / 19 + z * (2.0 / 21);
  const double tail = s * z * (low + z4 * (middle + z4 * high));
  const double result = k * kLn2High + (2 * s + (tail + k * kLn2Low));
  const double tiny = x < 0 ? kNaN : -kInfinity;
  return x < 0x1p-1022 ? tiny : (x < kInfinity ? result : x);
}

// For positive x, to about 1e-13: Stirling's series, ten steps further along.
HB_HD inline double log_gamma(double x) {
  double steps = 1;
  for (int i = 0; i < 10; ++i) steps *= x + i;
  const double z = x + 10;
  const double w = 1 / (z * z);
  const double series = (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * (1.0 / 1680 - w / 1188)))) / z;
  return (z - 0.5) * log(z) - z + 0.91893853320467274 + series - log(steps);
}

HB_HD inline double sigmoid(double x) { return 1 / (1 + exp(-x)); }

// exp(x^2) erfc(x) for finite x >= 0, to about 1e-15 and with the same bits everywhere. The scaling keeps it from
// underflowing, so the normal distribution's tail can be divided by its density however far out it is.
//
// (1 + 2x) times it is nearly flat in t = (x - 4) / (x + 4). The polynomial meets it at 24 Chebyshev points of t.
HB_HD inline double scaled_erfc(double x) {
  constexpr double kCoefficients[] = {
      9.655408225482863e-10,   1.5712153638319064e-09,  -1.2544825403855518e-08, -1.6357383982124768e-08,
      1.0683442926744586e-07,  7.111912428010423e-08,   -8.218020654813044e-07,  2.980596055322769e-07,
      5.707239573693257e-06,   -1.1225140354449658e-05, -2.439811794207995e-05,  0.0001506231178516207,
      -0.00019925700412184815, -0.0007577737141838885,  0.005031970032548695,    -0.01619773397992426,
      0.0371675155318432,      -0.06633036582050367,    0.09373283499865172,     -0.10103906603585294,
      0.0680970542546862,      0.015379652102610162,    -0.1396211168405625,     1.2329951186255526};
  const double t = (x - 4) / (x + 4);
  double sum = 0;
  for (const double coefficient : kCoefficients) sum = sum * t + coefficient;
  return sum / (1 + 2 * x);
}

}  // namespace math
}  // namespace histboost
