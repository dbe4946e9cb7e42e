#pragma once

// What the ranking objectives and metrics share.

#include <cstdint>
#include <vector>

#include "core/base/context.h"
#include "core/data/row_info.h"

namespace histboost {

// How far down a ranking XGBoost looks unless it is told, in its metrics as in its objectives.
constexpr size_t kDefaultDepth = 32;

// A group of rows to be ranked among themselves. Rows of weight zero are not part of it.
struct Query {
  size_t first_row;
  size_t end_row;
  size_t size;
  double weight;
};

// Those that have any rows. Rows that are not in groups are one query.
std::vector<Query> find_queries(const RowInfo& info);

struct Document {
  double score;
  double label;
  uint32_t row;
  uint32_t position;  // among the query's rows, as they were given
};

// A query's documents from the highest score down. Ties keep their positions' order.
void rank_documents(Simd simd, const Query& query, const RowInfo& info, Span<const double> scores,
                    std::vector<Document>& ranking);

// Calls body(q, thread) for each query, handing small ones to threads many at a time.
template <class Body>
void for_each_query(Context& context, const std::vector<Query>& queries, const Body& body) {
  constexpr size_t kRows = 1024;
  std::vector<size_t> firsts;
  for (size_t q = 0; q < queries.size(); ++q) {
    if (firsts.empty() || queries[q].first_row >= queries[firsts.back()].first_row + kRows) firsts.push_back(q);
  }
  firsts.push_back(queries.size());
  context.parallel_for(firsts.size() - 1, [&](size_t task, int thread) {
    for (size_t q = firsts[task]; q < firsts[task + 1]; ++q) body(q, thread);
  });
}

// The terms of discounted cumulative gain, for ranks that count from 0.
class Dcg {
 public:
  Dcg(Simd simd, bool exponential_gain, const std::vector<Query>& queries);

  double gain(double label) const {
    return exponential_gain_ ? static_cast<double>((int64_t{1} << static_cast<int>(label)) - 1) : label;
  }

  double discount(size_t rank) const { return discounts_[rank]; }

  // The most that the first `depth` ranks could hold. `scratch` is overwritten.
  double ideal(const std::vector<Document>& ranking, size_t depth, std::vector<double>& scratch) const;

 private:
  Simd simd_;
  bool exponential_gain_;
  std::vector<double> discounts_;
};

}  // namespace histboost
