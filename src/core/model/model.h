#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/data/schema.h"
#include "core/model/forest.h"
#include "core/model/recoder.h"
#include "core/objective/ranking/lambda_rank.h"
#include "core/params/params.h"

namespace histboost {

// All that training has learnt, and all that prediction needs. A row's margin for an output is its `start`, plus its
// trees, plus its linear terms. The objective's link turns margins into predictions.
struct Model {
  Params params;
  Schema schema{};
  std::vector<double> start{};  // by output; empty until training begins
  // By output, or empty. A row's base margin takes the place of `start`, and this is added to it, as to glm()'s offset.
  std::vector<double> intercept{};
  size_t rounds = 0;
  Forest forest{};                     // by round, then output, then parallel tree
  std::vector<double> coefficients{};  // of the linear terms: (features + 1) x outputs, with the biases last
  // Empty, or each feature's centre and then each one's reach. Beside trees, linear terms are trends. Each measures its
  // feature from the centre, and adds nothing for a value that is missing or is not within reach.
  std::vector<double> centres{};
  std::vector<PositionBias> position_bias{};
  bool sorts_quantiles = false;  // whether each row's predictions are to be sorted, if they are quantiles
  // A random forest from LightGBM has this many first rounds, whose leaves have been divided by their number.
  size_t averaged_rounds = 0;

  std::optional<double> missing{};  // the number that stood for a missing value in training
  std::optional<LightGbmRules> lightgbm{};

  std::optional<size_t> best_round{};  // counted from 1, if training stopped early
  std::optional<double> best_score{};
  std::vector<std::pair<std::string, Label>> attributes{};  // the user's

  bool is_linear() const { return params.text("booster") == "gblinear"; }
  bool has_trees() const { return !is_linear(); }  // or can have, once it has rounds
  bool has_coefficients() const { return !coefficients.empty(); }
  size_t outputs() const { return start.size(); }
  // The outputs that one tree adds to: one, or all.
  size_t leaf_size() const { return params.text("multi_strategy") == "multi_output_tree" ? outputs() : 1; }
  size_t trees_per_round() const { return outputs() / leaf_size() * params.integer("num_parallel_tree"); }

  // Adds a constant to each output's margins, whatever they start from. A model of trees must have a round.
  void shift(const std::vector<double>& by_output);
  // Calls visit(value, output, weight) with the numbers that can take such a constant: the values of the nodes of each
  // output's first tree, or else the linear biases.
  void for_each_constant(const std::function<void(double&, size_t, double)>& visit);

  // Throws unless its parts fit each other, as those of a saved or edited model may not.
  void check() const;
  // The same, and each tree too, which is otherwise checked only as it is read.
  void check_whole() const;
};

}  // namespace histboost
