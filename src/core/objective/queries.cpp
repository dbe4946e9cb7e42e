#include "core/objective/queries.h"

#include <cmath>

#include "core/base/small_sort.h"

namespace histboost {

std::vector<Query> find_queries(const RowInfo& info) {
  std::vector<Query> queries;
  size_t next = 0;
  const auto add = [&](size_t rows) {
    Query query{next, next + rows, rows, 1};
    next += rows;
    if (!info.weights.empty()) {
      query.size = 0;
      query.weight = 0;
      for (const double weight : info.weights.subspan(query.first_row, rows)) {
        query.size += weight > 0;
        query.weight = larger(query.weight, weight);
      }
    }
    if (query.size > 0) queries.push_back(query);
  };
  if (info.groups.empty()) add(info.rows);
  for (const double rows : info.groups) add(static_cast<size_t>(rows));
  return queries;
}

void rank_documents(Simd simd, const Query& query, const RowInfo& info, Span<const double> scores,
                    std::vector<Document>& ranking) {
  ranking.clear();
  for (size_t row = query.first_row; row < query.end_row; ++row) {
    if (info.weight(row) == 0) continue;
    // A linear model can diverge, and NaN has no place in an order.
    const double score = std::isnan(scores[row]) ? -kInfinity : scores[row];
    ranking.push_back({score, info.labels[row], static_cast<uint32_t>(row), static_cast<uint32_t>(ranking.size())});
  }
  small_sort<Document>(simd, ranking, [](const Document& document) { return -document.score; });
}

Dcg::Dcg(Simd simd, bool exponential_gain, const std::vector<Query>& queries)
    : simd_(simd), exponential_gain_(exponential_gain) {
  for (const Query& query : queries) {
    while (discounts_.size() < query.size) {
      discounts_.push_back(math::log(2) / math::log(static_cast<double>(discounts_.size() + 2)));
    }
  }
}

double Dcg::ideal(const std::vector<Document>& ranking, size_t depth, std::vector<double>& scratch) const {
  scratch.resize(ranking.size());
  size_t relevant = 0;
  for (const Document& document : ranking) {
    scratch[relevant] = document.label;
    relevant += document.label > 0;
  }
  small_sort<double>(simd_, {scratch.data(), relevant}, [](double label) { return -label; });
  double sum = 0;
  for (size_t rank = 0; rank < smaller(depth, relevant); ++rank) sum += gain(scratch[rank]) * discount(rank);
  return sum;
}

}  // namespace histboost
