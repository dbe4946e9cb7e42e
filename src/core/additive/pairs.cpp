#include "core/additive/pairs.h"

#include <algorithm>
#include <numeric>
#include <queue>

namespace histboost {
namespace {

// A smooth interaction shows best in a few large cells, and a local one in many small ones.
constexpr std::array<size_t, 4> kResolutions{2, 4, 8, kPairCells};

// The sums of one output over the training rows in each cell of a square table.
struct PairSums {
  size_t side;
  std::vector<double> g, h, squares;

  explicit PairSums(size_t cells) : side(cells + 1), g(side * side), h(side * side), squares(side * side) {}
};

// What a pair's table can add to the main effects.
struct Interaction {
  double gain = 0;                           // on the training rows
  double noise = 0;                          // the gain that chance would give
  std::vector<std::vector<double>> steps{};  // by output and cell, the Newton step with its sign turned

  double real_share() const { return gain > noise ? 1 - noise / gain : 0; }
  // On new rows, with the steps shrunk by that share.
  double likely_gain() const { return gain * real_share() * real_share(); }
};

class PairRanker {
 public:
  explicit PairRanker(const PairSearch& search)
      : search_(search),
        rows_(search.units.size()),
        outputs_(search.gradients.size() / rows_),
        gradients_(search.gradients.begin(), search.gradients.end()) {
    for (const Span<const int32_t> column : search.columns) {
      widths_.push_back(std::max(1, *std::max_element(column.begin(), column.end())));
    }
    for (size_t k = 0; k < outputs_; ++k) {
      double hessian = 0;
      double square = 0;
      for (const int32_t row : search.train) {
        hessian += search.hessians[k * rows_ + row];
        square += gradients_[k * rows_ + row] * gradients_[k * rows_ + row];
      }
      scales_.push_back(square > 0 ? hessian / square : 0);
      ridges_.push_back(4 * hessian / static_cast<double>(search.train.size()));  // as much as four rows
    }
  }

  // Gains nearly always fall as other pairs are taken, so only the leader's is worked out again.
  std::vector<RankedPair> rank(Context& context) {
    std::vector<std::pair<double, size_t>> gains(search_.candidates.size());
    context.parallel_for(gains.size(), [&](size_t place, int) { gains[place] = {gain_of(place), place}; });
    std::priority_queue<std::pair<double, size_t>> queue(gains.begin(), gains.end());
    std::vector<RankedPair> ranked;
    while (ranked.size() < search_.most && !queue.empty() && queue.top().first > 0) {
      context.checkpoint();
      const size_t place = queue.top().second;
      queue.pop();
      const double gain = gain_of(place);
      if (gain > 0 && (queue.empty() || gain >= queue.top().first)) {
        ranked.push_back(take(place));
      } else {
        queue.emplace(gain, place);
      }
    }
    return ranked;
  }

 private:
  double gain_of(size_t place) const {
    const ColumnPair pair = search_.candidates[place];
    const std::vector<PairSums> sums = add_up(pair);
    double gain = 0;
    for (const size_t cells : kResolutions) gain = std::max(gain, interaction(sums, pair, cells).likely_gain());
    return gain;
  }

  // Each resolution in turn fits what the coarser ones have left.
  RankedPair take(size_t place) {
    const ColumnPair pair = search_.candidates[place];
    const std::vector<double> before = gradients_;
    std::vector<double> by_unit(rows_);
    for (const size_t cells : kResolutions) {
      const Interaction own = interaction(add_up(pair), pair, cells);
      const auto cell_of = [&](size_t row) {
        return merged_cell(pair, search_.columns[pair[0]][row], search_.columns[pair[1]][row], cells);
      };
      for (size_t k = 0; k < outputs_ && own.real_share() > 0; ++k) {
        const auto step = [&](size_t row) { return own.real_share() * own.steps[k][cell_of(row)]; };
        for (const int32_t row : search_.test) {
          by_unit[search_.units[row]] += scales_[k] * before[k * rows_ + row] * step(row);
        }
        for (size_t row = 0; row < rows_; ++row) {
          gradients_[k * rows_ + row] -= search_.hessians[k * rows_ + row] * step(row);
        }
      }
    }
    return {place, std::accumulate(by_unit.begin(), by_unit.end(), 0.0),
            std::inner_product(by_unit.begin(), by_unit.end(), by_unit.begin(), 0.0)};
  }

  // By output.
  std::vector<PairSums> add_up(ColumnPair pair) const {
    std::vector<PairSums> all(outputs_, PairSums(kPairCells));
    const int32_t* first = search_.columns[pair[0]].data();
    const int32_t* second = search_.columns[pair[1]].data();
    for (size_t k = 0; k < outputs_; ++k) {
      PairSums& sums = all[k];
      for (const int32_t row : search_.train) {
        const size_t cell = second[row] * (kPairCells + 1) + first[row];
        const double g = gradients_[k * rows_ + row];
        sums.g[cell] += g;
        sums.h[cell] += search_.hessians[k * rows_ + row];
        sums.squares[cell] += g * g;
      }
    }
    return all;
  }

  size_t merged_cell(ColumnPair pair, size_t i, size_t j, size_t cells) const {
    const auto merge = [cells](size_t cell, size_t width) { return cell == 0 ? 0 : 1 + (cell - 1) * cells / width; };
    return merge(j, widths_[pair[1]]) * (cells + 1) + merge(i, widths_[pair[0]]);
  }

  // With each column's cells merged into so many.
  Interaction interaction(const std::vector<PairSums>& fine, ColumnPair pair, size_t cells) const {
    std::vector<PairSums> merged(outputs_, PairSums(cells));
    for (size_t j = 0; j <= widths_[pair[1]]; ++j) {
      for (size_t i = 0; i <= widths_[pair[0]]; ++i) {
        const size_t from = j * (kPairCells + 1) + i;
        const size_t to = merged_cell(pair, i, j, cells);
        for (size_t k = 0; k < outputs_; ++k) {
          merged[k].g[to] += fine[k].g[from];
          merged[k].h[to] += fine[k].h[from];
          merged[k].squares[to] += fine[k].squares[from];
        }
      }
    }
    Interaction total;
    for (size_t k = 0; k < outputs_; ++k) add_output(merged[k], k, total);
    return total;
  }

  // The noise is measured in each cell by its own rows, which allows for outliers and unequal variances.
  void add_output(const PairSums& sums, size_t output, Interaction& total) const {
    std::vector<double> steps(sums.g.size());
    const MainEffects mains = fit_main_effects(sums.g, sums.h, sums.side, 10);
    std::array<std::array<bool, kPairCells + 1>, 2> is_filled{};
    double filled = 0;
    double gain = 0;
    double noise = 0;
    for (size_t j = 0, cell = 0; j < sums.side; ++j) {
      for (size_t i = 0; i < sums.side; ++i, ++cell) {
        if (!(sums.h[cell] > 0)) continue;
        const double rest = sums.g[cell] - sums.h[cell] * (mains.first[i] + mains.second[j]);
        steps[cell] = rest / (sums.h[cell] + ridges_[output]);
        gain += rest * steps[cell];
        noise += sums.squares[cell] / (sums.h[cell] + ridges_[output]);
        is_filled[0][i] = is_filled[1][j] = true;
        ++filled;
      }
    }
    double freedom = filled + 1;
    for (const auto& line : is_filled) freedom -= static_cast<double>(std::count(line.begin(), line.end(), true));
    const bool can_interact = filled > 0 && freedom > 0;
    total.steps.push_back(can_interact ? std::move(steps) : std::vector<double>(sums.g.size()));
    total.gain += can_interact ? scales_[output] * gain : 0;
    total.noise += can_interact ? scales_[output] * noise * freedom / filled : 0;
  }

  const PairSearch& search_;
  size_t rows_;
  size_t outputs_;
  std::vector<double> gradients_;  // less the tables of the pairs that have been taken
  std::vector<size_t> widths_;     // each column's highest cell
  std::vector<double> scales_;     // by output, one over the dispersion, so that targets in any units count alike
  std::vector<double> ridges_;
};

}  // namespace

std::vector<RankedPair> rank_pairs(Context& context, const PairSearch& search) {
  return PairRanker(search).rank(context);
}

}  // namespace histboost
