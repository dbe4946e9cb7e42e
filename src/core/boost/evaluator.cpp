#include "core/boost/evaluator.h"

#include "core/metric/mean_loss.h"

namespace histboost {
namespace {

std::vector<double> groups_among(Span<const double> groups, Span<const int32_t> rows) {
  std::vector<double> ends(groups.size());
  std::partial_sum(groups.begin(), groups.end(), ends.begin());
  std::vector<double> sizes;
  auto last = ends.end();
  for (const int32_t row : rows) {
    const auto group = std::upper_bound(ends.begin(), ends.end(), row);
    if (std::exchange(last, group) != group) sizes.push_back(0);
    ++sizes.back();
  }
  return sizes;
}

}  // namespace

void take_rows(Context& context, Span<const double> matrix, size_t all_rows, Span<const int32_t> rows,
               std::vector<double>& out) {
  const size_t count = rows.empty() ? all_rows : rows.size();
  const size_t columns = matrix.size() / larger<size_t>(all_rows, 1);
  out.resize(count * columns);
  context.parallel_blocks(count, divide_up(32768, larger<size_t>(columns, 1)), [&](size_t begin, size_t end, int) {
    for (size_t column = 0; column < columns; ++column) {
      const double* from = &matrix[column * all_rows];
      double* to = &out[column * count];
      if (rows.empty()) std::copy(from + begin, from + end, to + begin);
      for (size_t i = begin; i < end && !rows.empty(); ++i) to[i] = from[rows[i]];
    }
  });
}

Evaluator::Evaluator(Context& context, const Params& params, Objective objective, size_t outputs, size_t set,
                     const RowInfo& info, Span<const int32_t> rows)
    : objective_(std::move(objective)), outputs_(outputs), set_(set), all_rows_(info.rows), rows_(rows), info_(info) {
  if (!rows.empty()) {
    info_.rows = rows.size();
    for (Span<const double>* field :
         {&info_.labels, &info_.weights, &info_.lower_bounds, &info_.upper_bounds, &info_.strata, &info_.entries}) {
      take_rows(context, *field, all_rows_, rows, copies_.emplace_back());
      *field = copies_.back();
    }
    if (info.has_groups) info_.groups = copies_.emplace_back(groups_among(info.groups, rows));
  }
  for (const std::string& name : params["eval_metric"].texts) {
    metrics_.push_back(make_metric(name, params, outputs, info_));
    check_shares(name, params, info);
  }
}

void Evaluator::score(Context& context, const std::function<Span<const double>()>& fetch, DeviceScorer* scorer,
                      std::vector<double>& scores) {
  const std::optional<Link> link = plain_link(objective_);
  bool has_predictions = false;
  Span<const double> fetched;
  const auto margins = [&] { return fetched.data() != nullptr ? fetched : fetched = fetch(); };
  for (const Metric& metric : metrics_) {
    std::optional<double> score = scorer != nullptr && link ? metric.on_device(*scorer, *link) : std::nullopt;
    if (!score && link && metric.mean && outputs_ == 1) {
      score = metric.mean->score(mean_loss(context, metric.mean->loss, *link, margins().data(), rows_, info_));
    }
    if (!score && !std::exchange(has_predictions, true)) {
      take_rows(context, margins(), all_rows_, rows_, predictions_);
      to_responses(context, objective_, predictions_);
    }
    scores.push_back(score ? *score : metric.on_host(context, predictions_, info_));
  }
}

}  // namespace histboost
