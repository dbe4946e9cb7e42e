#pragma once

#include "core/boost/booster.h"
#include "core/linear/linear.h"

namespace histboost {

// gblinear: each round is a pass of coordinate descent. Margins are always computed afresh from the coefficients, so
// that they are the model's predictions to the bit.
class LinearBooster final : public Booster {
 public:
  LinearBooster(Context& context, Training training);

  Span<const double> margins(size_t set, size_t fold) override;

 private:
  void boost() override;
  void check_data() const;

  std::optional<linear::Columns> columns_;
  std::vector<size_t> computed_at_;  // for each set and fold, the round that its margins are of
};

}  // namespace histboost
