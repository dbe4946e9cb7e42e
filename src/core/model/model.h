#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/data/schema.h"
#include "core/model/forest.h"
#include "core/objective/lambda_rank.h"
#include "core/params/params.h"

namespace histboost {

// All that training has learnt, and all that prediction needs. A row's margin for an output is its `start`, plus its
// trees or its linear terms. The objective's link turns margins into predictions.
struct Model {
  Params params;
  Schema schema{};
  std::vector<double> start{};  // by output; empty until training begins
  size_t rounds = 0;
  Forest forest{};                     // by round, then output, then parallel tree
  std::vector<double> coefficients{};  // a linear model's: (features + 1) x outputs, with the biases last
  std::vector<PositionBias> position_bias{};
  bool sorts_quantiles = false;  // whether each row's predictions are to be sorted, as XGBoost does from 3.4 on

  std::optional<size_t> best_round{};  // counted from 1, if training stopped early
  std::optional<double> best_score{};
  std::vector<std::pair<std::string, Label>> attributes{};  // the user's

  bool is_linear() const { return params.text("booster") == "gblinear"; }
  size_t outputs() const { return start.size(); }
  // The outputs that one tree adds to: one, or all.
  size_t leaf_size() const { return params.text("multi_strategy") == "multi_output_tree" ? outputs() : 1; }
  size_t trees_per_round() const { return outputs() / leaf_size() * params.integer("num_parallel_tree"); }

  // Throws unless its parts fit each other, as those of a saved or edited model may not.
  void check() const;
  // The same, and each tree too, which is otherwise checked only as it is read.
  void check_whole() const;
};

}  // namespace histboost
