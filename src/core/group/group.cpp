#include "core/group/group.h"

#include "core/boost/booster.h"
#include "core/data/device_table.h"

namespace histboost {
namespace {

// Null unless the dataset's values are one batch in the host's memory.
const Batch* only_batch(const Dataset& data) {
  if (data.values == nullptr || !data.cache_folder.empty()) return nullptr;
  data.values->reset();
  const Batch* batch = data.values->next();
  return batch != nullptr && data.values->exhausted() && device_table(*batch) == nullptr ? batch : nullptr;
}

// A list in braces would copy the model.
std::vector<GroupPart> only_part(Training training) {
  std::vector<GroupPart> parts;
  parts.push_back({std::move(training)});
  return parts;
}

}  // namespace

Group::Group(const Resources& resources, Training training) : Group(resources, only_part(std::move(training))) {}

Group::Group(const Resources& resources, std::vector<GroupPart> parts) : context_(resources) {
  for (GroupPart& part : parts) add_cohorts(std::move(part.training), std::move(part.own_models));
  prepare_cohorts();
  runner_ = make_batch_runner(context_, cohorts_);
  if (!runner_) runner_ = make_assisted_runner(context_, cohorts_);
  if (!runner_) runner_ = make_booster_runner(context_, cohorts_);
}

void Group::add_cohorts(Training training, std::vector<Model> own_models) {
  const size_t before = cohorts_.size();
  const std::vector<Fold> folds = training.folds;
  if (!own_models.empty() && own_models.size() != folds.size()) fail("Each fold must have a model.");
  const bool has_own_columns = !own_models.empty() || training.model.params.flag("target_statistics");
  if (!has_own_columns || folds.empty()) cohorts_.emplace_back(context_, std::exchange(training, {}));
  for (size_t fold = 0; has_own_columns && fold < folds.size(); ++fold) {
    Training own = training;
    if (!own_models.empty()) {
      own.model = std::move(own_models[fold]);
      for (Params& params : own.settings) params.set("seed", params.number("seed") + static_cast<double>(fold));
    }
    own.folds = {folds[fold]};
    own.kept_models = fold < training.kept_models ? (training.kept_models - fold - 1) / folds.size() + 1 : 0;
    cohorts_.emplace_back(context_, std::move(own));
  }
  cohorts_.number_models(cohorts_.size() - before);
}

// Deriving and binning a cohort's columns takes several steps that cannot keep many threads busy. So the cohorts
// are prepared side by side, each with threads in proportion to its derived features.
void Group::prepare_cohorts() {
  const auto prepare = booster_spec(model().params).prepare;
  const bool may_share = cohorts_.size() > 1 && context_.threads() > 1 && context_.across_rows().is_alone() &&
                         cohorts_.front().sets.size() == 1 && !cohorts_.front().uses_method("approx");
  const Batch* batch = may_share ? only_batch(cohorts_.front().sets[0]) : nullptr;
  if (batch == nullptr) {
    for (Cohort& cohort : cohorts_) prepare(context_, cohort);
    return;
  }
  const auto work_of = [](const Cohort& cohort) { return cohort.model().schema.derived.size() + 4; };
  size_t all_work = 0;
  for (const Cohort& cohort : cohorts_) all_work += work_of(cohort);
  for (Cohort& cohort : cohorts_) {
    BatchSource*& values = cohort.sets[0].values;
    values = &readers_.emplace_back(*batch, *values);
    teams_.emplace_back(context_, larger<size_t>((context_.threads() * work_of(cohort) + all_work / 2) / all_work, 1));
  }
  context_.parallel_for(cohorts_.size(), [&](size_t i, int) {
    prepare(teams_[i], cohorts_[i]);
    teams_[i].shrink(1);
  });
}

void Group::set_params(size_t i, Params params) {
  cohorts_[cohorts_.cohort_of(i)].set_params(cohorts_.place_of(i), std::move(params));
}

// If new parameters are beyond a batch, its margins come back to the cohorts, and boosters go on from there.
Runner& Group::runner() {
  if (runner_->most_rounds(Scoring::last) > 0) return *runner_;
  for (size_t set = 0; set < cohorts_.front().sets.size(); ++set) {
    for (size_t i = 0; i < size(); ++i) margins(set, i);
  }
  runner_.reset();
  runner_ = make_booster_runner(context_, cohorts_);
  return *runner_;
}

std::vector<double> Group::update(size_t rounds, Scoring scoring) {
  const size_t most = runner().most_rounds(scoring);
  std::vector<double> scores;
  for (size_t done = 0, step = 0; done < rounds; done += step) {
    context_.checkpoint();
    step = smaller(rounds - done, most);
    std::vector<Turn> turns;
    for (size_t i = 0; i < size(); ++i) turns.push_back({i, step});
    const TurnScores by_model = runner_->run(turns, scoring);
    const size_t scored = scoring == Scoring::last ? 1 : step;
    if (scoring == Scoring::last) scores.clear();
    for (size_t round = 0; round < scored; ++round) {
      for (const std::vector<double>& own : by_model) {
        const size_t count = own.size() / scored;
        scores.insert(scores.end(), own.data() + round * count, own.data() + (round + 1) * count);
      }
    }
  }
  return scores;
}

}  // namespace histboost
