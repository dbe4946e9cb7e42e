#pragma once

// A booster adds rounds to the models of a cohort, one at a time. Callers train through a Group (group/group.h), which
// decides how many boosters there are, and which threads each has.

#include "core/backend/backend.h"
#include "core/boost/cohort.h"

namespace histboost {

// What all boosters share: the round in hand, its gradients on the host, and scores.
class Booster {
 public:
  virtual ~Booster() = default;

  // Whether a round comes straight after another of the same model, and straight before one, with only scores between.
  struct Streak {
    bool has_previous;
    bool has_next;
  };

  // Adds a round to one model.
  void update(size_t trainee, Streak streak);
  // Appends its score for each watched dataset and each metric in turn.
  void evaluate(size_t trainee, std::vector<double>& scores);
  // Brings them up to date, wherever they are kept.
  virtual Span<const double> margins(size_t set, size_t trainee) = 0;

  // Another booster of the same cohort, for other threads to use at the same time. It borrows this one.
  virtual bool can_fork() const { return false; }
  virtual std::unique_ptr<Booster> fork(Context& /*context*/) const { return nullptr; }

 protected:
  // The round in hand.
  struct Round {
    size_t trainee = 0;
    Streak streak{};
    Random random;
    Span<Gradient> gradients;  // rows x outputs, once they are on the host
  };

  Booster(Context& context, Cohort& cohort) : context_(context), cohort_(cohort) {}

  // Adds one round to the round's model, apart from counting it.
  virtual void boost() = 0;
  // A dataset's rows, if a device has the margins of them all, for one model.
  virtual DeviceRows* device_rows(size_t /*set*/) { return nullptr; }

  Trainee& current() { return cohort_.trainees[round_.trainee]; }
  // The round's gradients, from the margins as they are at the first call.
  Span<Gradient> host_gradients();
  // Whether a back end may work them out by itself instead.
  bool needs_gradients() const { return !cohort_.custom_objective && round_.gradients.data() == nullptr; }

  Context& context_;
  Cohort& cohort_;
  Round round_;

 private:
  Buffer<Gradient> gradients_;
};

// The declaration of a booster. booster.cpp lists them all.
struct BoosterSpec {
  std::string name;
  bool has_trees;
  std::vector<std::string> overwrites;  // the parts of a model that later rounds change, rather than add to
  void (*prepare)(Context&, Cohort&);   // checks a new cohort, and makes what its boosters share
  std::unique_ptr<Booster> (*make)(Context&, Cohort&);  // which borrows both
};

const std::vector<BoosterSpec>& booster_specs();
// The one that the `booster` parameter names.
const BoosterSpec& booster_spec(const Params& params);

}  // namespace histboost
