#include <cmath>

#include "core/base/buffer.h"
#include "core/linear/linear.h"

namespace histboost::linear {
namespace {

// A column is summed in blocks of cells, and a dense block in lanes, whatever threads and instructions there are.
constexpr size_t kBlock = 16384;
constexpr size_t kLanes = 8;

// As in XGBoost, a coefficient stays as it is if the loss curves less than this along it.
constexpr double kLeastCurvature = 1e-5;

Derivatives plus(Derivatives a, Derivatives b) { return {a.g + b.g, a.h + b.h}; }

// An output's gradients and hessians, each in an array of its own, which vector lanes load with no shuffling.
struct Slopes {
  float* g;
  const float* h;
};

// The derivatives of the loss of some rows with respect to a coefficient.
Derivatives sum_block(Simd simd, const Cells& cells, Slopes slopes) {
  Derivatives sum{};
  size_t done = 0;
  if (cells.rows == nullptr) {
    done = cells.count / kLanes * kLanes;
    sum = vectorised(
        simd, [done, x = cells.values, row_g = slopes.g + cells.first_row, row_h = slopes.h + cells.first_row] {
          std::array<double, kLanes> g{};
          std::array<double, kLanes> h{};
          for (size_t i = 0; i < done; i += kLanes) {
#pragma omp simd
            for (size_t lane = 0; lane < kLanes; ++lane) {
              g[lane] += row_g[i + lane] * x[i + lane];
              h[lane] += row_h[i + lane] * x[i + lane] * x[i + lane];
            }
          }
          return Derivatives{std::accumulate(g.begin(), g.end(), 0.0), std::accumulate(h.begin(), h.end(), 0.0)};
        });
  }
  for (size_t i = done; i < cells.count; ++i) {
    const double x = cells.values[i];
    sum = plus(sum, {slopes.g[cells.row(i)] * x, slopes.h[cells.row(i)] * x * x});
  }
  return sum;
}

// Moves the gradients of some rows as a change in a coefficient does.
void update_gradients(Simd simd, const Cells& cells, double change, Slopes slopes) {
  const auto update = [change, slopes](size_t row, double x) {
    slopes.g[row] = static_cast<float>(slopes.g[row] + slopes.h[row] * x * change);
  };
  if (cells.rows == nullptr) {
    for_each_lane(simd, cells.count,
                  [update, x = cells.values, first = cells.first_row](size_t i) { update(first + i, x[i]); });
  } else {
    for (size_t i = 0; i < cells.count; ++i) update(cells.rows[i], cells.values[i]);
  }
}

enum class Selector { cyclic, shuffle, random, greedy, thrifty };  // as `feature_selector` lists them

struct Settings {
  double eta;
  double lambda;  // both penalties have been multiplied by the rows' total weight
  double alpha;
  Selector selector;
  size_t top_k;
};

// One output's round.
class Descent {
 public:
  Descent(Context& context, const Columns& columns, const Settings& params, const Gradient* gradients,
          double* coefficients)
      : context_(context),
        columns_(columns),
        params_(params),
        halves_(2 * columns.rows()),
        gradients_{halves_.data(), halves_.data() + columns.rows()},
        coefficients_(coefficients) {
    for_each_lane(context.simd(), columns.rows(), [gradients, g = halves_.data(), rows = columns.rows()](size_t row) {
      g[row] = gradients[row].g;
      g[rows + row] = gradients[row].h;
    });
  }

  void run(Random random) {
    const size_t bias = columns_.features();
    const Derivatives sums = sum_together(bias);
    if (sums.h > 0) take(bias, -sums.g / sums.h);

    if (params_.selector == Selector::greedy) return take_largest_steps();
    size_t taken = 0;
    for (const size_t feature : choose_order(random)) {
      if (++taken % 256 == 0) context_.checkpoint();
      take(feature, best_step(feature, sum_together(feature)));
    }
  }

 private:
  struct Step {
    size_t feature = 0;
    double change = 0;
  };

  static Derivatives finite(Derivatives sums) {
    if (std::isfinite(sums.g) && std::isfinite(sums.h)) return sums;
    fail("The linear model's gradients are no longer finite. Lower `eta`, or scale the labels and columns down.");
  }

  Derivatives sum_alone(size_t feature) const {
    const Cells& cells = columns_[feature];
    Derivatives sum{};
    for (size_t begin = 0; begin < cells.count; begin += kBlock) {
      sum =
          plus(sum, sum_block(context_.simd(), slice(cells, begin, std::min(cells.count, begin + kBlock)), gradients_));
    }
    return finite(sum);
  }

  // Calls visit(begin, end) for a column's blocks. Each thread takes one run of them, so that from one dense column to
  // the next it mostly has the same gradients, which are still in its cache.
  template <class Visit>
  void for_each_block(const Cells& cells, const Visit& visit) {
    if (cells.count <= kBlock) return visit(0, cells.count);
    const size_t run = kBlock * divide_up(cells.count, kBlock * context_.threads());
    context_.parallel_blocks(cells.count, run, [&](size_t begin, size_t end, int) {
      for (; begin < end; begin += kBlock) visit(begin, std::min(end, begin + kBlock));
    });
  }

  // The same bits as sum_alone(), from all threads. Two dense columns have the same blocks, so then the last step's
  // update is made in the same pass.
  Derivatives sum_together(size_t feature) {
    const Cells& cells = columns_[feature];
    if (cells.count != columns_.rows() || columns_[last_.feature].count != columns_.rows()) catch_up();
    const Step step = std::exchange(last_, {});
    parts_.resize(std::max<size_t>(divide_up(cells.count, kBlock), 1));
    for_each_block(cells, [&](size_t begin, size_t end) {
      if (step.change != 0) update(step, begin, end);
      parts_[begin / kBlock] = sum_block(context_.simd(), slice(cells, begin, end), gradients_);
    });
    return finite(std::accumulate(parts_.begin(), parts_.end(), Derivatives{}, plus));
  }

  // The change that minimises the penalised quadratic, except that it stops at zero if the L1 penalty holds it there.
  double best_step(size_t feature, Derivatives sums) const {
    if (sums.h < kLeastCurvature) return 0;
    const double now = coefficients_[feature];
    const double g = sums.g + params_.lambda * now;
    const double h = sums.h + params_.lambda;
    if (now - g / h >= 0) return std::max(-(g + params_.alpha) / h, -now);
    return std::min(-(g - params_.alpha) / h, -now);
  }

  // The gradients follow when they are next read.
  void take(size_t feature, double step) {
    last_ = {feature, params_.eta * step};
    if (last_.change != 0) coefficients_[feature] += last_.change;
  }

  void update(Step step, size_t begin, size_t end) const {
    update_gradients(context_.simd(), slice(columns_[step.feature], begin, end), step.change, gradients_);
  }

  void catch_up() {
    const Step step = std::exchange(last_, {});
    if (step.change != 0)
      for_each_block(columns_[step.feature], [&](size_t begin, size_t end) { update(step, begin, end); });
  }

  std::vector<double> all_best_steps() {
    catch_up();
    std::vector<double> steps(columns_.features());
    for_each_feature(context_, steps.size(), columns_.entries() / steps.size(),
                     [&](size_t feature) { steps[feature] = best_step(feature, sum_alone(feature)); });
    return steps;
  }

  // XGBoost's greedy and thrifty rounds end one step short of the number of features, and so do these, to give its
  // coefficients. A lone feature still gets its step.
  size_t ranked_steps() const {
    const size_t most = std::max<size_t>(1, columns_.features() - 1);
    return params_.top_k == 0 ? most : std::min(most, params_.top_k);
  }

  void take_largest_steps() {
    for (size_t left = ranked_steps(); left > 0; --left) {
      const std::vector<double> steps = all_best_steps();
      const auto largest =
          std::max_element(steps.begin(), steps.end(), [](double a, double b) { return std::fabs(a) < std::fabs(b); });
      if (*largest == 0) return;
      take(largest - steps.begin(), *largest);
    }
  }

  std::vector<size_t> choose_order(Random random) {
    std::vector<size_t> order(columns_.features());
    std::iota(order.begin(), order.end(), 0);
    if (params_.selector == Selector::shuffle) {
      for (size_t i = 1; i < order.size(); ++i) std::swap(order[i], order[random.bits(i) % (i + 1)]);
    } else if (params_.selector == Selector::random) {
      for (size_t i = 0; i < order.size(); ++i) order[i] = random.bits(i) % order.size();
    } else if (params_.selector == Selector::thrifty) {
      const std::vector<double> steps = all_best_steps();
      std::stable_sort(order.begin(), order.end(),
                       [&](size_t a, size_t b) { return std::fabs(steps[a]) > std::fabs(steps[b]); });
      order.resize(ranked_steps());
    }
    return order;
  }

  Context& context_;
  const Columns& columns_;
  const Settings& params_;
  Buffer<float> halves_;
  Slopes gradients_;
  double* coefficients_;
  Step last_;  // which the gradients do not yet reflect
  std::vector<Derivatives> parts_;
};

}  // namespace

void descend(Context& context, const Columns& columns, const Params& params, double total_weight, Random random,
             const Gradient* gradients, Span<double> coefficients) {
  const Settings settings{
      params.number("eta"), params.number("lambda") * total_weight, params.number("alpha") * total_weight,
      static_cast<Selector>(params.choice("feature_selector")), static_cast<size_t>(params.integer("top_k"))};
  const size_t height = columns.features() + 1;
  const size_t outputs = coefficients.size() / height;
  const auto run = [&](Context& on, size_t k) {
    Descent(on, columns, settings, gradients + k * columns.rows(), &coefficients[k * height]).run(random.fork(k));
  };
  // The threads go wherever more of them find work: to the blocks of an average column, or to the outputs.
  const size_t blocks = divide_up(columns.entries() / columns.features(), kBlock);
  if (outputs == 1 || std::min<size_t>(blocks, context.threads()) > outputs) {
    for (size_t k = 0; k < outputs; ++k) run(context, k);
    return;
  }
  context.parallel_for(outputs, [&](size_t k, int) {
    Resources one_thread{1, context.simd()};
    one_thread.check_interrupt = [&] { context.checkpoint(); };
    Context alone(one_thread);
    run(alone, k);
  });
}

}  // namespace histboost::linear
