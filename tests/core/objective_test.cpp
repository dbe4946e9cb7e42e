// Each objective's derivatives, against finite differences of its loss as a textbook gives it.

#include <map>

#include "support.h"

namespace histboost {
namespace {

constexpr size_t kLossRows = 12;

struct Reference {
  Params params;
  Numbers labels;
  // The loss of all the rows, given their margins (rows x outputs).
  std::function<double(const Numbers& margins, const Numbers& labels)> loss;
  // The objective's hessian as a multiple of the true one, or none if it gives a stand-in.
  std::optional<double> hessian_factor = 1;
  Numbers upper_bounds{};  // of censored times, whose lower bounds are the labels
};

template <class RowLoss>
auto by_row(RowLoss loss) {
  return [=](const Numbers& margins, const Numbers& labels) {
    return std::inner_product(margins.begin(), margins.end(), labels.begin(), 0.0, std::plus(), loss);
  };
}

double log_loss(double m, double y) { return std::log1p(std::exp(m)) - y * m; }

double softmax_loss(const Numbers& margins, const Numbers& labels) {
  double loss = 0;
  for (size_t row = 0; row < kLossRows; ++row) {
    double sum = 0;
    for (size_t cell = row; cell < margins.size(); cell += kLossRows) sum += std::exp(margins[cell]);
    loss += std::log(sum) - margins[static_cast<size_t>(labels[row]) * kLossRows + row];
  }
  return loss;
}

// For the levels 0.2 and 0.7. The second prediction is the first plus the softplus of its own margin.
double expectile_loss(const Numbers& margins, const Numbers& labels) {
  const auto at = [](double level, double error) { return (error > 0 ? level : 1 - level) * error * error / 2; };
  double loss = 0;
  for (size_t row = 0; row < kLossRows; ++row) {
    const double error = labels[row] - margins[row];
    loss += at(0.2, error) + at(0.7, error - std::log1p(std::exp(margins[kLossRows + row])));
  }
  return loss;
}

double cox_loss(const Numbers& margins, const Numbers& times) {
  double loss = 0;
  for (size_t row = 0; row < kLossRows; ++row) {
    if (times[row] < 0) continue;
    double at_risk = 0;
    for (size_t i = 0; i < kLossRows; ++i) at_risk += std::fabs(times[i]) >= times[row] ? std::exp(margins[i]) : 0;
    loss += std::log(at_risk) - margins[row];
  }
  return loss;
}

// Rows whose times are in turn seen, in an interval, and censored on the right and on the left.
Reference aft(const char* noise, double (*cdf)(double), double (*density)(double)) {
  constexpr double kScale = 1.5;
  Numbers lower = uniform_numbers(kLossRows, 2, 0.5, 2);
  Numbers upper = lower;
  for (size_t row = 0; row < kLossRows; row += 4) upper[row + 1] *= 2, upper[row + 2] = kInfinity, lower[row + 3] = 0;
  const auto loss = [=](const Numbers& margins, const Numbers&) {
    double sum = 0;
    for (size_t row = 0; row < kLossRows; ++row) {
      const double from = (std::log(lower[row]) - margins[row]) / kScale;
      const double to = (std::log(upper[row]) - margins[row]) / kScale;
      sum -= std::log(from == to ? density(from) : cdf(to) - cdf(from));
    }
    return sum;
  };
  return {{{"aft_loss_distribution", noise}, {"aft_loss_distribution_scale", kScale}}, lower, loss, 1, upper};
}

std::multimap<std::string, Reference> references() {
  const Numbers real = uniform_numbers(kLossRows, 1, -2, 2);
  const Numbers positive = uniform_numbers(kLossRows, 1, 0.5, 3);
  const Numbers binary{0, 1, 1, 0, 1, 0, 0, 0, 1, 1, 0, 1};
  const Reference logistic{{}, binary, by_row(log_loss)};
  const Reference softmax{{{"num_class", 3}}, {0, 1, 2, 2, 1, 0, 0, 2, 1, 1, 0, 2}, softmax_loss, 2};
  const auto weighted_log_loss = [](double m, double y) { return (1 + 2 * y) * log_loss(m, y); };
  const auto squared_log = [](double m, double y) { return std::pow(std::log1p(m) - std::log1p(y), 2) / 2; };
  const auto huber = [](double m, double y) { return 4 * std::sqrt(1 + (m - y) * (m - y) / 4); };
  const auto pinball = [](double m, double y) { return std::max(0.3 * (y - m), 0.7 * (m - y)); };
  const auto tweedie = [](double m, double y) { return y * std::exp(-0.2 * m) / 0.2 + std::exp(0.8 * m) / 0.8; };
  const auto hinge = [](double m, double y) { return std::max(0.0, 1 - m * (2 * y - 1)); };
  return {
      {"reg:squarederror", {{}, real, by_row([](double m, double y) { return (m - y) * (m - y) / 2; })}},
      {"reg:squaredlogerror", {{}, positive, by_row(squared_log)}},
      {"reg:rmsle", {{}, positive, by_row([=](double m, double y) { return squared_log(std::exp(m), y); }), {}}},
      {"reg:pseudohubererror", {{{"huber_slope", 2}}, real, by_row(huber)}},
      {"reg:absoluteerror", {{}, real, by_row([](double m, double y) { return std::fabs(m - y); }), {}}},
      {"reg:quantileerror", {{{"quantile_alpha", 0.3}}, real, by_row(pinball), {}}},
      {"reg:expectileerror", {{{"expectile_alpha", Numbers{0.2, 0.7}}}, real, expectile_loss, {}}},
      {"count:poisson", {{}, positive, by_row([](double m, double y) { return std::exp(m) - y * m; }), std::exp(0.7)}},
      {"reg:gamma", {{}, positive, by_row([](double m, double y) { return y * std::exp(-m) + m; })}},
      {"reg:tweedie", {{{"tweedie_variance_power", 1.2}}, positive, by_row(tweedie)}},
      {"binary:logistic", logistic},
      {"binary:logistic", {{{"scale_pos_weight", 3}}, binary, by_row(weighted_log_loss)}},
      {"binary:logitraw", logistic},
      {"reg:logistic", {{}, uniform_numbers(kLossRows, 1), by_row(log_loss)}},
      {"binary:hinge", {{}, binary, by_row(hinge), {}}},
      {"multi:softprob", softmax},
      {"multi:softmax", softmax},
      {"survival:cox", {{}, {3, -1, 7, 2, -9, 5, 12, -4, 8, 6, -11, 10}, cox_loss}},
      {"survival:aft", aft(
                           "normal", [](double z) { return std::erfc(-z / std::sqrt(2)) / 2; },
                           [](double z) { return std::exp(-z * z / 2); })},
      {"survival:aft", aft(
                           "logistic", [](double z) { return 1 / (1 + std::exp(-z)); },
                           [](double z) { return std::exp(z) / std::pow(1 + std::exp(z), 2); })},
      {"survival:aft", aft(
                           "extreme", [](double z) { return 1 - std::exp(-std::exp(z)); },
                           [](double z) { return std::exp(z - std::exp(z)); })}};
}

// Ranking's gradients are those of no loss, since each pair's weight follows the present order. Distributions
// have a test of their own below, and the gradients of cut points hold whole steps.
TEST(Objectives, AllButRankingHaveAReference) {
  for (const ObjectiveKind& kind : objective_kinds()) {
    const bool is_plain = kind.later_outputs.empty() && kind.task != "stage";
    const bool has_loss = is_plain && kind.name != "custom" && kind.name.rfind("rank:", 0) != 0;
    EXPECT_EQ(references().count(kind.name) > 0, has_loss) << kind.name;
  }
}

TEST(Objectives, DerivativesMatchFiniteDifferences) {
  constexpr double kStep = 1e-4;
  Context context;
  for (const auto& [name, given] : references()) {
    SCOPED_TRACE(name);
    Reference reference = given;
    reference.params.set("objective", name);
    Objective objective = make_objective(reference.params);
    RowInfo info{kLossRows, reference.labels, {}, {}, reference.labels, reference.upper_bounds};
    info.settle(context.across_rows());
    const Numbers margins = uniform_numbers(kLossRows * count_outputs(objective, 1), 3, -0.8, 1.4);
    std::vector<Gradient> gradients(margins.size());
    compute_gradients(context, objective, info, margins, Random(), gradients.data());

    for (size_t cell = 0; cell < margins.size(); ++cell) {
      const auto loss_at = [&](double step) {
        Numbers moved = margins;
        moved[cell] += step;
        return reference.loss(moved, reference.labels);
      };
      const double slope = (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep);
      const double bend = (loss_at(kStep) - 2 * loss_at(0) + loss_at(-kStep)) / (kStep * kStep);
      EXPECT_NEAR(gradients[cell].g, slope, 1e-5 * (1 + std::fabs(slope))) << "cell " << cell;
      if (!reference.hessian_factor) continue;
      EXPECT_NEAR(gradients[cell].h, *reference.hessian_factor * bend, 1e-4 * (1 + bend)) << "cell " << cell;
    }
  }
}

// The spread's gradient is the loss's own. The mean's is, but for a factor that depends only on the spread.
template <class Family, class Textbook, class Factor>
void check_family(const Textbook& textbook, const Factor& factor) {
  SCOPED_TRACE(Family::kName);
  constexpr double kStep = 1e-5;
  for (const double y : {1.0, 4.0, 90.0}) {
    for (const double margin : {0.1, 3.0}) {
      for (const double spread : {0.05, 1.0, 9.5, 300.0}) {
        const auto loss = [&](double by_mean, double by_spread) {
          return textbook(Family::MeanLink::response(margin + by_mean), spread * std::exp(by_spread), y);
        };
        const double mean = Family::MeanLink::response(margin);
        const double tolerance = 1e-6 * (1 + std::fabs(loss(0, 0)));
        EXPECT_NEAR(Family::loss(mean, spread, y), loss(0, 0), 1e-4 * tolerance);
        EXPECT_NEAR(Family::for_mean(mean, spread, y).g * factor(spread),
                    (loss(kStep, 0) - loss(-kStep, 0)) / (2 * kStep), tolerance);
        EXPECT_NEAR(Family::for_spread(mean, spread, y).g, (loss(0, kStep) - loss(0, -kStep)) / (2 * kStep), tolerance);
        EXPECT_GT(Family::for_spread(mean, spread, y).h, 0);
      }
    }
  }
}

TEST(Objectives, FamiliesMatchTheirDensities) {
  const auto normal = [](double mean, double sd, double y) {
    return std::pow((y - mean) / sd, 2) / 2 + std::log(sd * std::sqrt(2 * std::acos(-1.0)));
  };
  const auto gamma = [](double mean, double shape, double y) {
    return std::lgamma(shape) - shape * std::log(shape / mean) - (shape - 1) * std::log(y) + shape * y / mean;
  };
  const auto negbin = [](double mu, double size, double y) {
    return std::lgamma(size) + std::lgamma(y + 1) - std::lgamma(y + size) - size * std::log(size / (size + mu)) -
           y * std::log(mu / (size + mu));
  };
  check_family<families::Normal>(normal, [](double sd) { return 1 / (sd * sd); });
  check_family<families::Gamma>(gamma, [](double shape) { return shape; });
  check_family<families::NegativeBinomial>(negbin, [](double /*size*/) { return 1.0; });
}

}  // namespace
}  // namespace histboost
