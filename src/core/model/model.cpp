#include "core/model/model.h"

#include "core/data/derived.h"
#include "core/objective/objective.h"

namespace histboost {

void Model::check() const {
  check_derived(schema);
  if (outputs() == 0 || count_outputs(make_objective(params), outputs()) != outputs()) {
    fail("The model is damaged: its outputs do not match its objective.");
  }
  if (is_linear() && coefficients.size() != (schema.size() + 1) * outputs()) {
    fail("The model is damaged: its coefficients do not match its columns and outputs.");
  }
  if (!is_linear() && forest.size() != rounds * trees_per_round()) {
    fail("The model is damaged: its trees do not match its rounds.");
  }
}

void Model::check_whole() const {
  check();
  forest.for_each(0, forest.size(), [](const Tree& /*checked*/) {});
}

}  // namespace histboost
