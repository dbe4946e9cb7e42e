#include "core/model/model.h"

#include "core/data/derived.h"
#include "core/objective/objective.h"

namespace histboost {

void Model::shift(const std::vector<double>& by_output) {
  for_each_constant([&](double& value, size_t output, double weight) { value += by_output.at(output) / weight; });
}

void Model::for_each_constant(const std::function<void(double&, size_t, double)>& visit) {
  if (!has_trees()) {
    for (size_t k = 0; k < outputs(); ++k) visit(coefficients[(k + 1) * (schema.size() + 1) - 1], k, 1);
    return;
  }
  Forest::Arrays arrays = forest.arrays();
  std::vector<double>& values = arrays.value.edit();
  const size_t width = forest.leaf_size();
  std::vector<bool> is_done(outputs());
  for (size_t tree = 0; tree < forest.size(); ++tree) {
    const size_t output = arrays.output[tree];
    if (is_done[output]) continue;
    is_done[output] = true;
    for (size_t i = forest.first_node(tree) * width; i < forest.first_node(tree + 1) * width; ++i) {
      visit(values[i], output + i % width, arrays.weight[tree]);
    }
  }
  forest = Forest(std::move(arrays), schema.size_with_derived(), outputs());
}

void Model::check() const {
  check_derived(schema);
  if (outputs() == 0 || count_outputs(make_objective(params), outputs()) != outputs()) {
    fail("The model is damaged: its outputs do not match its objective.");
  }
  if (!intercept.empty() && intercept.size() != outputs()) {
    fail("The model is damaged: its intercept does not match its outputs.");
  }
  if (lightgbm) lightgbm->check(schema);
  if ((has_coefficients() || !has_trees()) && coefficients.size() != (schema.size() + 1) * outputs()) {
    fail("The model is damaged: its coefficients do not match its columns and outputs.");
  }
  if (!centres.empty() && centres.size() != 2 * schema.size()) {
    fail("The model is damaged: its trend does not match its columns.");
  }
  if (has_trees() && forest.size() != rounds * trees_per_round()) {
    fail("The model is damaged: its trees do not match its rounds.");
  }
}

void Model::check_whole() const {
  check();
  for (size_t tree = 0; tree < forest.size(); ++tree) forest.check(tree);
}

}  // namespace histboost
