#pragma once

// Metrics of the order of each query's documents, averaged over the queries by their weights.

#include "core/metric/metric.h"
#include "core/objective/labels.h"

namespace histboost {

struct Cutoff {
  size_t depth;          // the ranks that count
  double if_irrelevant;  // the score of a query with nothing relevant in it
};

// measure(query, ranking) for each query. It may change the ranking.
template <class Measure>
std::vector<double> measure_queries(Context& context, const std::vector<Query>& queries, const RowInfo& info,
                                    Span<const double> predictions, const Measure& measure) {
  PerThread<std::vector<RankedRow>> rankings(context, [] { return std::vector<RankedRow>(); });
  std::vector<double> measures(queries.size());
  for_each_query(context, queries, [&](size_t q, int thread) {
    rank_documents(context.simd(), queries[q], info, predictions, rankings[thread]);
    measures[q] = measure(queries[q], rankings[thread]);
  });
  return measures;
}

// `weighted_score(query, ranking)` includes the query's weight.
template <class WeightedScore>
double mean_score(Context& context, const std::vector<Query>& queries, Span<const double> predictions,
                  const RowInfo& info, const WeightedScore& weighted_score) {
  check_query_weights(info, kScoredRows, "a ranking metric");
  const std::vector<double> scores = measure_queries(context, queries, info, predictions, weighted_score);
  return sum_over_rows(context, queries.size(), [&](size_t q) { return scores[q]; }) /
         sum_over_rows(context, queries.size(), [&](size_t q) { return queries[q].weight; });
}

// XGBoost adds the score of a query with nothing relevant without its weight, and stops if that takes the mean above 1.
// So does this, to report the same numbers. The difference is the same in every round.
inline Score ndcg(Cutoff cutoff, bool exponential_gain) {
  return [=](Context& context, Span<const double> predictions, const RowInfo& info) {
    check_graded_labels(info, exponential_gain, kScoredRows, "ndcg");
    const std::vector<Query> queries = find_queries(info);
    const Dcg dcg(context.simd(), exponential_gain, queries);
    const auto weighted_score = [&](const Query& query, std::vector<RankedRow>& ranking) {
      double sum = 0;
      for (size_t rank = 0; rank < smaller(cutoff.depth, ranking.size()); ++rank) {
        sum += dcg.gain(ranking[rank].label) * dcg.discount(rank);
      }
      std::vector<double> scratch;
      const double ideal = dcg.ideal(ranking, cutoff.depth, scratch);
      return ideal > 0 ? query.weight * (sum / ideal) : cutoff.if_irrelevant;
    };
    const double score = mean_score(context, queries, predictions, info, weighted_score);
    if (score > 1 + 1e-6) {
      fail("The ndcg is above 1, because a group with no relevant row scores 1 however small its `weight`. ",
           "Use the metric ndcg-, which scores it 0, or scale the weights up.");
    }
    return score;
  };
}

inline Score mean_average_precision(Cutoff cutoff) {
  return [=](Context& context, Span<const double> predictions, const RowInfo& info) {
    check_binary_labels(info, kScoredRows, "map");
    const auto weighted_score = [&](const Query& query, const std::vector<RankedRow>& ranking) {
      double hits = 0;
      double sum = 0;
      for (size_t rank = 0; rank < ranking.size(); ++rank) {
        hits += ranking[rank].label;
        if (rank < cutoff.depth) sum += ranking[rank].label * hits / static_cast<double>(rank + 1);
      }
      return query.weight * (hits > 0 ? sum / smaller(hits, static_cast<double>(cutoff.depth)) : cutoff.if_irrelevant);
    };
    return mean_score(context, find_queries(info), predictions, info, weighted_score);
  };
}

inline Score precision(size_t depth) {
  return [=](Context& context, Span<const double> predictions, const RowInfo& info) {
    check_binary_labels(info, kScoredRows, "pre");
    const auto weighted_score = [&](const Query& query, const std::vector<RankedRow>& ranking) {
      const size_t ranks = smaller(depth, ranking.size());
      double hits = 0;
      for (size_t rank = 0; rank < ranks; ++rank) hits += ranking[rank].label;
      return query.weight * hits / static_cast<double>(ranks);
    };
    return mean_score(context, find_queries(info), predictions, info, weighted_score);
  };
}

}  // namespace histboost
