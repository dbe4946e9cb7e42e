#pragma once

// The families of distributions. Each has a mean and one other parameter, its *spread*, whose margin is its log. The
// two are orthogonal, which means that each can take its step as if the other were known. A family has:
//
//   loss(mean, spread, y)        minus the log of the density
//   for_mean(mean, spread, y)    the derivatives with respect to the mean's margin
//   for_spread(mean, spread, y)  the same for the spread's
//   first_spread(average)        an estimate of a constant spread, where average(f) is the rows' mean of f(mean, y)
//
// The second derivatives are not the raw ones, which can be zero or negative. Fisher's information is positive, but its
// step in a log is exponentially too long when the value is far too small. So most are halfway between the two, which
// is Fisher's on average and keeps each step within 2.
//
// Where the spread only scales a row's derivatives for the mean, it is left out of them. They then have the units of
// the usual loss for that mean, whatever the labels' scale. And rows that the trees have learnt by heart do not gain
// weight from it, at the cost of those that they have not.

#include "core/objective/gamma_function.h"
#include "core/objective/loss.h"

namespace histboost::families {

// For a spread that has gone as far as makes any difference.
HB_HD inline Derivatives settled() { return {0, 1}; }

struct Normal {
  using MeanLink = IdentityLink;
  static constexpr const char* kName = "normal";
  static constexpr const char* kMean = "mean";
  static constexpr const char* kSpread = "sd";
  static constexpr const char* kMeanObjective = "reg:squarederror";
  static constexpr const char* kLabels = "finite numbers";
  static bool accepts(double /*label*/) { return true; }

  HB_HD static double loss(double mean, double sd, double y) {
    return (y - mean) / sd * ((y - mean) / sd) / 2 + math::log(sd) + math::kLogRootTwoPi;
  }
  HB_HD static Derivatives for_mean(double mean, double /*sd*/, double y) { return {mean - y, 1}; }
  HB_HD static Derivatives for_spread(double mean, double sd, double y) {
    if (sd < 1e-100) return settled();
    const double square = smaller((y - mean) / sd * ((y - mean) / sd), 1e12);
    return {1 - square, 1 + square};
  }
  template <class Average>
  static double first_spread(const Average& average) {
    return std::sqrt(average([](double mean, double y) { return (y - mean) * (y - mean); }));
  }
};

struct Gamma {
  using MeanLink = LogLink;
  static constexpr const char* kName = "gamma";
  static constexpr const char* kMean = "mean";
  static constexpr const char* kSpread = "shape";
  static constexpr const char* kMeanObjective = "reg:gamma";
  static constexpr const char* kLabels = "above 0";
  static bool accepts(double label) { return label > 0; }

  HB_HD static double loss(double mean, double shape, double y) {
    return shape * half_deviance(mean, y) + math::stirling_error(shape) - math::log(shape) / 2 + math::log(y) +
           math::kLogRootTwoPi;
  }
  HB_HD static Derivatives for_mean(double mean, double /*shape*/, double y) {
    return {1 - y / mean, (1 + y / mean) / 2};
  }
  HB_HD static Derivatives for_spread(double mean, double shape, double y) {
    if (shape > kMostShape) return settled();
    const double g = smaller(shape * (half_deviance(mean, y) - math::log_less_digamma(shape)), 1e12);
    const double information = 0.5 + 0.5 / (1 + 2.5 * shape);  // within 3% of the formula with the trigamma function
    return {g, information + g / 2};
  }
  template <class Average>
  static double first_spread(const Average& average) {
    return smaller(0.5 / average([](double mean, double y) { return half_deviance(mean, y); }), kMostShape);
  }

 private:
  static constexpr double kMostShape = 1e20;

  HB_HD static double half_deviance(double mean, double y) {
    return math::excess_over_log((y - mean) / mean, y / mean);
  }
};

// The variance is mu + mu^2 / size.
struct NegativeBinomial {
  using MeanLink = LogLink;
  static constexpr const char* kName = "negbin";
  static constexpr const char* kMean = "mu";
  static constexpr const char* kSpread = "size";
  static constexpr const char* kMeanObjective = "count:poisson";
  static constexpr const char* kLabels = "0 or more";
  static bool accepts(double label) { return label >= 0; }

  HB_HD static double loss(double mu, double size, double y) {
    const double u = (y - mu) / (size + mu);
    const double log_ratio = u - math::excess_over_log(u, (size + y) / (size + mu));
    const double of_count = y > 0 ? math::log_gamma(y + 1) + y * (1 - math::log(larger(mu, 1e-300))) : 0;
    return of_count - (size + y) * log_ratio + math::log((size + y) / size) / 2 + math::stirling_error(size) -
           math::stirling_error(size + y);
  }
  HB_HD static Derivatives for_mean(double mu, double size, double y) {
    const double weight = size / (size + mu);
    return {(mu - y) * weight, (mu + y) / 2 * weight};
  }
  // The information is an infinite series (Fisher, 1941). Its first terms are nearly all of it unless the counts are
  // very overdispersed. Then the squared gradient, whose mean is the information too, makes up for the rest.
  HB_HD static Derivatives for_spread(double mu, double size, double y) {
    if (size > 1e5 * (1 + mu)) return settled();
    const double excess = math::excess_over_log((y - mu) / (size + mu), (size + y) / (size + mu));
    const double g = size * (excess + math::log_less_digamma(size + y) - math::log_less_digamma(size));
    const double share = mu / (size + mu);
    double term = size * share;
    double information = 0;
    for (int j = 1; j <= 4; ++j) {
      term *= share * j / (size + j);
      information += term / (j + 1);
    }
    return {g, (information + g * g / (1 + fabs(g) / 2)) / 2};
  }
  // Counts that are not overdispersed get a size with which they are all but Poisson's.
  template <class Average>
  static double first_spread(const Average& average) {
    const double squares = average([](double mu, double /*y*/) { return mu * mu; });
    const double excess = average([](double mu, double y) { return (y - mu) * (y - mu) - y; });
    const double most = 1e3 * (1 + std::sqrt(squares));
    return excess * most > squares ? squares / excess : most;
  }
};

}  // namespace histboost::families
