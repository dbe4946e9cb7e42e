#pragma once

// What row-split and column-split training have in common. Every rank searches some of the features, all agree on the
// best splits, and so each runs the same grower on the same results.

#include <memory>
#include <utility>

#include "core/backend/backend.h"
#include "core/base/communicator.h"

namespace histboost::distributed {

class DistributedLearner : public Learner {
 public:
  DistributedLearner(Communicator ranks, std::unique_ptr<BinLearner> local) : ranks_(ranks), local_(std::move(local)) {}

  void compute_gradients(const Objective& objective, size_t model) override {
    local_->compute_gradients(objective, model);
  }
  void set_gradients(size_t first_output, Span<const Gradient> gradients) override {
    local_->set_gradients(first_output, gradients);
  }

 protected:
  Communicator ranks() const { return ranks_; }
  BinLearner& local() const { return *local_; }

  // Gives each search the best of the ranks' answers.
  void choose_splits(Span<SiblingPair> pairs) const;

 private:
  Communicator ranks_;
  std::unique_ptr<BinLearner> local_;
};

}  // namespace histboost::distributed
