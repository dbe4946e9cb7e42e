#pragma once

// Metrics of the order of each query's documents, averaged over the queries by their weights.

#include "core/metric/metric.h"
#include "core/objective/queries.h"

namespace histboost {

struct Cutoff {
  size_t depth;          // the ranks that count
  double if_irrelevant;  // the score of a query with nothing relevant in it
};

Score ndcg(Cutoff cutoff, bool exponential_gain);
Score mean_average_precision(Cutoff cutoff);
Score precision(size_t depth);

// measure(query, ranking) for each query. It may change the ranking.
template <class Measure>
std::vector<double> measure_queries(Context& context, const std::vector<Query>& queries, const RowInfo& info,
                                    Span<const double> predictions, const Measure& measure) {
  struct alignas(64) Scratch {  // shares no cache line with another thread's
    std::vector<Document> ranking;
  };
  std::vector<Scratch> scratch(context.threads());
  std::vector<double> measures(queries.size());
  for_each_query(context, queries, [&](size_t q, int thread) {
    rank_documents(context.simd(), queries[q], info, predictions, scratch[thread].ranking);
    measures[q] = measure(queries[q], scratch[thread].ranking);
  });
  return measures;
}

}  // namespace histboost
