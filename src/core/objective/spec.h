#pragma once

#include <string>
#include <utility>
#include <vector>

namespace histboost {

// What a loss says of each name that it goes by. R, its SQL and model files ask this, and so need not know the names.
struct ObjectiveSpec {
  using Words = std::vector<std::string>;

  std::string name;
  std::string task;  // "regression", "classification", "ranking", "survival" or "custom"; or a "stage" of another's fit
  // What a prediction is: a "mean", "probability", "log-odds", "class", "median", "quantile", "expectile", "score",
  // "hazard ratio" or "time", or a "centre" that is none of those; or a "distribution", or only its "spread".
  std::string predicts;

  std::string metric{};   // the default
  Words usual_metrics{};  // the others that a summary shows. One that ends in @ takes the default's argument
  Words responses{};      // the kinds of response for which histboost() offers it
  std::string labels{};   // "counts" or "costs", if they are skewed amounts of zero or more

  // The link of each output, of which the last stands for any further ones; by default the loss's own. Beside the three
  // in loss.h, there are a "step" from 0 to 1, and the positive "gap" between two expectiles.
  Words links{};
  std::string joins{};  // what then joins a row's outputs: "softmax", "argmax", "running sum" or "cumulative logit"
  std::string level_param{};  // the parameter that has a level for each output, by which the outputs are named
  Words output_names{};       // of the first so many outputs, where they are always the same
  // What the outputs after the first are, if they only shape the distribution around it: its "spread", or the "cut
  // points" between classes. Offsets and constraints are then for the first alone. XGBoost has no such objective.
  std::string later_outputs{};
  Words stages{};  // for each output, the objective by which it can be fitted alone

  std::string file_block{};  // the key under which a model file keeps its `params`
  Words params{};
  std::string stand_in{};  // if XGBoost lacks it, the objective with the same link that a file names instead

  ObjectiveSpec& scored_by(std::string own, Words usual = {}) {
    metric = std::move(own);
    return set(usual_metrics, std::move(usual));
  }
  ObjectiveSpec& offered_for(Words kinds) { return set(responses, std::move(kinds)); }
  ObjectiveSpec& of_labels(std::string kind) { return set(labels, std::move(kind)); }
  ObjectiveSpec& linked_by(Words by_output) { return set(links, std::move(by_output)); }
  ObjectiveSpec& joined_by(std::string step) { return set(joins, std::move(step)); }
  ObjectiveSpec& with_levels(std::string param) { return set(level_param, std::move(param)); }
  ObjectiveSpec& with_outputs(Words names) { return set(output_names, std::move(names)); }
  ObjectiveSpec& followed_by(std::string kind) { return set(later_outputs, std::move(kind)); }
  ObjectiveSpec& fitted_in_stages(Words objectives) { return set(stages, std::move(objectives)); }
  ObjectiveSpec& saved_as(std::string other) { return set(stand_in, std::move(other)); }
  ObjectiveSpec& saves(std::string block, Words names) {
    file_block = std::move(block);
    return set(params, std::move(names));
  }

 private:
  template <class T>
  ObjectiveSpec& set(T& field, T value) {
    field = std::move(value);
    return *this;
  }
};

}  // namespace histboost
