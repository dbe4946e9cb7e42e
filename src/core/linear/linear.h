#pragma once

// The linear booster's arithmetic. `coefficients` is (features + 1) x outputs, with the biases last. `gradients` and
// `margins` are rows x outputs.

#include "core/base/random.h"
#include "core/data/batch.h"
#include "core/objective/gradient.h"
#include "core/params/params.h"

namespace histboost::linear {

// A table's features as coordinate descent reads them, followed by a column of ones for the bias. A missing value adds
// nothing to a margin, so here it is a zero.
//
// Each column is dense or sparse according to its values and never to its container, which makes sums over it the same
// from any container. One that the batch already holds in that form is borrowed.
class Columns {
 public:
  // Throws if a value is infinite, and asks `name_of` what to call its feature.
  Columns(Context& context, const Batch& batch, const std::function<std::string(size_t)>& name_of);
  ~Columns();

  size_t rows() const { return columns_.back().count; }
  size_t features() const { return columns_.size() - 1; }
  size_t entries() const { return entries_; }

  const Cells& operator[](size_t feature) const { return columns_[feature]; }

 private:
  struct Copies;

  std::vector<Cells> columns_;
  std::unique_ptr<Copies> copies_;
  size_t entries_ = 0;
};

// The cells from the begin-th up to the end-th.
inline Cells slice(const Cells& cells, size_t begin, size_t end) {
  return {cells.values + begin, end - begin, cells.rows != nullptr ? cells.rows + begin : nullptr,
          cells.first_row + begin};
}

// A round: coordinate descent on the loss's quadratic approximation, with an elastic net penalty.
//
// Every step sees the effect of all the steps before it. Threads share the rows of a step, or take an output each,
// where XGBoost's shotgun has them race on different features.
void descend(Context& context, const Columns& columns, const Params& params, double total_weight, Random random,
             const Gradient* gradients, Span<double> coefficients);

// Adds the bias to each margin, and then each feature's term in order. Both give the same bits, so a model's training
// margins are its predictions, however many runs its rounds were spread over. Any `centres` are a Model's.
void add_terms(Context& context, const Batch& batch, Span<const double> coefficients, Span<double> margins,
               Span<const double> centres = {});
void add_terms(Context& context, const Columns& columns, Span<const double> coefficients, Span<double> margins);

// Fills `terms`, which is rows x outputs x (features + 1), with each feature's term, and last the margin plus the bias.
void list_terms(Context& context, const Batch& batch, Span<const double> coefficients, Span<const double> margins,
                Span<double> terms, Span<const double> centres);

}  // namespace histboost::linear
