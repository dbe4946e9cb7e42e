#pragma once

// The losses of a prediction `p` against its label `y` that metrics average, for the host and the device.

#include <cmath>
#include <variant>

#include "core/base/math.h"

namespace histboost::losses {

constexpr double kLeastProbability = 1e-16;

struct Squared {
  HB_HD double operator()(double p, double y) const { return (p - y) * (p - y); }
};

struct SquaredLog {
  HB_HD double operator()(double p, double y) const { return Squared()(math::log(p + 1), math::log(y + 1)); }
};

struct Absolute {
  HB_HD double operator()(double p, double y) const { return fabs(p - y); }
};

struct Relative {
  HB_HD double operator()(double p, double y) const { return fabs((p - y) / y); }
};

struct Pinball {
  double alpha;
  HB_HD double operator()(double p, double y) const { return (p >= y ? 1 - alpha : -alpha) * (p - y); }
};

struct Expectile {
  double alpha;
  HB_HD double operator()(double p, double y) const { return Pinball{alpha}(p, y) * fabs(p - y); }
};

struct Logistic {
  HB_HD double operator()(double p, double y) const {
    return -y * math::log(larger(p, kLeastProbability)) - (1 - y) * math::log(larger(1 - p, kLeastProbability));
  }
};

// The same, with half the work, where each label is 0 or 1.
struct Surprise {
  HB_HD double operator()(double p, double y) const {
    return -math::log(larger(y == 1 ? p : 1 - p, kLeastProbability));
  }
};

struct Poisson {
  HB_HD double operator()(double p, double y) const {
    const double mean = larger(p, kLeastProbability);
    return math::log_gamma(y + 1) + mean - y * math::log(mean);
  }
};

// For a shape of 1.
struct Gamma {
  HB_HD double operator()(double p, double y) const {
    const double mean = larger(p, 1e-6);
    return y / mean + math::log(mean);
  }
};

struct GammaDeviance {
  HB_HD double operator()(double p, double y) const {
    const double ratio = (y + 1e-6) / (p + 1e-6);
    return 2 * (ratio - math::log(ratio) - 1);
  }
};

struct Misclassified {
  double threshold;
  HB_HD double operator()(double p, double y) const { return p > threshold ? 1 - y : y; }
};

struct PseudoHuber {
  double slope;
  HB_HD double operator()(double p, double y) const {
    return slope * slope * (sqrt(1 + ((p - y) / slope) * ((p - y) / slope)) - 1);
  }
};

// Without the terms that depend on the label alone. At a power of 1 the first term is taken in the limit.
struct Tweedie {
  double power;
  HB_HD double operator()(double p, double y) const {
    const double log_p = math::log(p);
    const double observed = power == 1 ? log_p : math::exp((1 - power) * log_p) / (1 - power);
    return math::exp((2 - power) * log_p) / (2 - power) - y * observed;
  }
};

// Twice the log likelihood that is lost beside a prediction of the label itself. A power of 1 is Poisson's.
struct TweedieDeviance {
  double power;
  HB_HD double operator()(double p, double y) const {
    const Tweedie loss{power};
    return 2 * (loss(larger(p, kLeastProbability), y) - (y > 0 ? loss(y, y) : 0));
  }
};

// The list is closed so that a device can compile a loop around each.
using Any = std::variant<Squared, SquaredLog, Absolute, Relative, Pinball, Expectile, Logistic, Surprise, Poisson,
                         Gamma, GammaDeviance, Misclassified, PseudoHuber, Tweedie, TweedieDeviance>;

}  // namespace histboost::losses
