#pragma once

// What the two runners that use a batch share.

#include "core/group/runner.h"

namespace histboost {

// Whether a model's rounds only add new trees, on the same bins, with one output each and all with the same
// parameters.
bool has_plain_trees(const Trainee& trainee);

// As many as keep a device busy.
size_t models_in_a_batch(const Cohorts& cohorts);

// Null unless there is a GPU that will take the models.
std::unique_ptr<BatchLearner> start_batch(Context& context, Cohorts& cohorts, bool is_assisted);

// A tree that a batch has grown, as a model keeps it, and what the batch calls each of its nodes.
struct RestatedTree {
  Tree tree;
  std::vector<int32_t> ids;
};

RestatedTree restate(const BatchLearner& learner, const Cohort& cohort, int32_t root, size_t output);

}  // namespace histboost
