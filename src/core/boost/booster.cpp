#include "core/boost/booster.h"

#include "core/boost/dart.h"
#include "core/boost/linear_booster.h"
#include "core/boost/tree_setup.h"

namespace histboost {
namespace {

template <class Kind>
std::unique_ptr<Booster> make(Context& context, Cohort& cohort) {
  return std::make_unique<Kind>(context, cohort);
}

}  // namespace

const std::vector<BoosterSpec>& booster_specs() {
  static const std::vector<BoosterSpec> specs{
      {"gbtree", true, {}, prepare_trees, make<TreeBooster>},
      {"dart", true, {"forest", "rounds"}, prepare_trees, make<DartBooster>},
      {"gblinear", false, {"coefficients"}, LinearBooster::prepare, make<LinearBooster>}};
  return specs;
}

const BoosterSpec& booster_spec(const Params& params) {
  for (const BoosterSpec& spec : booster_specs()) {
    if (spec.name == params.text("booster")) return spec;
  }
  fail("There is no booster called ", params.text("booster"), ".");
}

void Booster::update(size_t trainee, Streak streak) {
  round_ = {trainee, streak, round_random(cohort_.model(trainee)), {}};
  boost();
  cohort_.count_round(trainee);
}

void Booster::evaluate(size_t trainee, std::vector<double>& scores) {
  for (Evaluator& evaluator : cohort_.trainees.at(trainee).evaluators) {
    const size_t set = evaluator.set();
    DeviceRows* on_device = cohort_.outputs() == 1 ? device_rows(set) : nullptr;
    evaluator.score(
        context_, [&] { return margins(set, trainee); }, on_device, scores);
  }
}

Span<Gradient> Booster::host_gradients() {
  if (round_.gradients.data() != nullptr) return round_.gradients;
  if (gradients_.data() == nullptr) gradients_ = Buffer<Gradient>(cohort_.info(0).rows * cohort_.outputs());
  cohort_.find_gradients(context_, round_.trainee, margins(0, round_.trainee), gradients_);
  return round_.gradients = gradients_;
}

}  // namespace histboost
