#include "core/boost/weighing.h"

#include <Eigen/Core>

#include "core/base/buffer.h"

namespace histboost {
namespace {

template <class T>
auto as_array(Span<T> values) {
  using Array = Eigen::Array<std::remove_const_t<T>, Eigen::Dynamic, 1>;
  using Map = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Array, Array>>;
  return Map(values.data(), static_cast<Eigen::Index>(values.size()));
}

constexpr size_t kMarginsForThread = 16384;

// Has fill(job, margins) write the margins of each of some jobs, and scores them on the rows that info_of(job) gives.
template <class InfoOf, class Fill>
std::vector<std::vector<double>> score_each(Context& context, const HeldOutRows& held, size_t jobs,
                                            const InfoOf& info_of, const Fill& fill) {
  const size_t outputs = held.margins.starts.size() / larger<size_t>(held.info.rows, 1);
  std::vector<std::vector<double>> scores(jobs);
  context.for_each_job(jobs, [&](Context& team, size_t job) {
    const Buffer<double> margins(info_of(job).rows * outputs);
    fill(job, Span<double>(margins));
    scores[job] = score_margins(team, held.params, info_of(job), margins);
  });
  return scores;
}

// The members that have been picked on one part of the rows.
class Picks {
 public:
  Picks(Context& context, const HeldOutRows& held, Span<const int32_t> rows)
      : all_rows_(held.info.rows),
        outputs_(held.margins.starts.size() / larger<size_t>(all_rows_, 1)),
        part_(context, held.params, make_objective(held.params), outputs_, 0, held.info, rows),
        total_(rows.size() * outputs_) {}

  const RowInfo& info() const { return part_.info(); }

  // The mean of their margins and one more member's.
  void mean_with(Span<const double> member, Span<double> out) const {
    total_with(member, out);
    as_array(out) /= static_cast<double>(count_ + 1);
  }

  void add(Span<const double> member) { total_with(member, total_), ++count_; }

 private:
  void total_with(Span<const double> member, Span<double> out) const {
    const Span<const int32_t> rows = part_.rows();
    for (size_t k = 0, cell = 0; k < outputs_; ++k) {
      for (size_t i = 0; i < rows.size(); ++i, ++cell) out[cell] = total_[cell] + member[k * all_rows_ + rows[i]];
    }
  }

  size_t all_rows_;
  size_t outputs_;
  Evaluator part_;  // for its copy of the rows' labels
  std::vector<double> total_;
  size_t count_ = 0;
};

// Replaces margins by their weighted gradients.
void to_gradients(Context& context, const HeldOutRows& held, Span<double> margins) {
  Objective objective = make_objective(held.params);
  const Buffer<Gradient> gradients(margins.size());
  compute_gradients(context, objective, held.info, margins, Random(0), gradients.data());
  std::transform(gradients.begin(), gradients.end(), margins.begin(), [](Gradient own) { return own.g; });
}

// The sum of the squares of each unit's total, given a term for each row and output.
double sum_squared_totals(Span<const double> terms, size_t rows, Span<const int32_t> units) {
  std::vector<double> totals(rows + 1);
  for (size_t first = 0; first < terms.size(); first += rows) {
    for (size_t row = 0; row < rows; ++row) totals.at(units.empty() ? row : units[row]) += terms[first + row];
  }
  return as_array<double>(totals).square().sum();
}

}  // namespace

void MemberMargins::blend(Span<const double> weights, Span<double> out) const {
  as_array(out) = as_array(starts);
  for (size_t m = 0; m < members.size(); ++m) as_array(out) += weights[m] * (as_array(members[m]) - as_array(starts));
}

std::vector<double> score_margins(Context& context, const Params& params, const RowInfo& info,
                                  Span<const double> margins) {
  const Objective objective = make_objective(params);
  const size_t outputs = count_outputs(objective, info.targets);
  if (margins.size() != info.rows * outputs) fail("The labels do not have a column for each of the model's targets.");
  const auto fetch = [&] { return margins; };
  std::vector<double> scores;
  Evaluator(context, params, objective, outputs, 0, info, {}).score(context, fetch, nullptr, scores);
  return scores;
}

size_t best_of_scores(Span<const std::vector<double>> scores, Span<const double> directions) {
  const auto is_better = [&](const std::vector<double>& own, const std::vector<double>& other) {
    for (size_t m = 0; m < directions.size(); ++m) {
      const double a = directions[m] * own.at(m), b = directions[m] * other.at(m);
      if (a != b && !(std::isnan(a) && std::isnan(b))) return a < b || std::isnan(b);
    }
    return false;
  };
  return std::min_element(scores.begin(), scores.end(), is_better) - scores.begin();
}

size_t best_blend(Context& context, const HeldOutRows& held, Span<const double> weights,
                  Span<const double> directions) {
  const size_t members = held.margins.members.size();
  context.shrink_for(weights.size() * held.margins.starts.size(), kMarginsForThread);
  const auto scores = score_each(
      context, held, weights.size() / members, [&](size_t /*blend*/) -> const RowInfo& { return held.info; },
      [&](size_t blend, Span<double> out) { held.margins.blend(weights.subspan(blend * members, members), out); });
  return best_of_scores(scores, directions);
}

std::vector<size_t> pick_members(Context& context, const HeldOutRows& held, Span<const std::vector<int32_t>> parts,
                                 size_t count, Span<const double> directions) {
  const std::vector<Span<const double>>& members = held.margins.members;
  const size_t width = members.size();
  context.shrink_for(count * width * held.margins.starts.size(), kMarginsForThread);
  std::vector<std::optional<Picks>> picks(parts.size());
  context.for_each_job(parts.size(), [&](Context& team, size_t part) { picks[part].emplace(team, held, parts[part]); });

  std::vector<size_t> picked(parts.size() * count);
  for (size_t turn = 0; turn < count; ++turn) {
    const auto scores = score_each(
        context, held, parts.size() * width, [&](size_t job) -> const RowInfo& { return picks[job / width]->info(); },
        [&](size_t job, Span<double> out) { picks[job / width]->mean_with(members[job % width], out); });
    context.parallel_for(parts.size(), [&](size_t part, int) {
      picked[part * count + turn] = best_of_scores({&scores[part * width], width}, directions);
      picks[part]->add(members[picked[part * count + turn]]);
    });
  }
  return picked;
}

LossInWeights loss_in_weights(Context& context, const HeldOutRows& held, Span<const double> weights,
                              Span<const int32_t> units) {
  constexpr double kNudge = 1.0 / 32;  // of a weight, for the differences of gradients
  const MemberMargins& all = held.margins;
  const size_t count = all.members.size(), cells = all.starts.size();
  context.shrink_for(count * count * cells, kMarginsForThread);
  const auto step = [&](size_t m) { return as_array(all.members[m]) - as_array(all.starts); };
  const Buffer<double> margins(cells), gradients(cells), mean(cells);
  all.blend(weights, margins);
  const std::vector<double> equal_weights(count, 1 / static_cast<double>(count));
  all.blend(equal_weights, mean);
  std::copy(margins.begin(), margins.end(), gradients.begin());
  to_gradients(context, held, gradients);

  LossInWeights loss{std::vector<double>(count), std::vector<double>(count * count), std::vector<double>(count)};
  context.for_each_job(count, [&](Context& team, size_t m) {
    const Buffer<double> scratch(cells);
    auto own = as_array<double>(scratch);
    const auto g = as_array<double>(gradients);
    loss.slope[m] = (step(m) * g).sum();
    own = (as_array(all.members[m]) - as_array<double>(mean)) * g;
    loss.variances[m] = sum_squared_totals(scratch, held.info.rows, units);
    own = as_array<double>(margins) + kNudge * step(m);
    to_gradients(team, held, scratch);
    own -= g;
    for (size_t other = 0; other < count; ++other)
      loss.curvature[m * count + other] = (step(other) * own).sum() / kNudge;
  });
  return loss;
}

}  // namespace histboost
