#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/data/row_info.h"

namespace histboost {

// The rows of each stratum as a dataset of its own, for a Cox model in which each has its own baseline hazard.
class Strata {
 public:
  explicit Strata(const RowInfo& info) : rows_(info.rows) {
    std::iota(rows_.begin(), rows_.end(), 0);
    std::stable_sort(rows_.begin(), rows_.end(), [&](size_t a, size_t b) { return info.strata[a] < info.strata[b]; });
    for (size_t place = 0; place < rows_.size(); ++place) {
      if (place == 0 || info.strata[rows_[place]] != info.strata[rows_[place - 1]]) starts_.push_back(place);
      labels_.push_back(info.labels[rows_[place]]);
      weights_.push_back(info.weight(rows_[place]));
      if (!info.entries.empty()) entries_.push_back(info.entries[rows_[place]]);
    }
    starts_.push_back(rows_.size());
  }

  size_t size() const { return starts_.size() - 1; }
  // Their numbers in the whole dataset.
  Span<const size_t> rows(size_t stratum) const { return part(rows_, stratum); }

  RowInfo info(size_t stratum) const {
    RowInfo own{rows(stratum).size(), part(labels_, stratum), part(weights_, stratum)};
    if (!entries_.empty()) own.entries = part(entries_, stratum);
    own.targets = 1;
    return own;
  }

  // The stratum's share of `values`, which has one for each row of the whole dataset.
  std::vector<double> take(size_t stratum, Span<const double> values) const {
    std::vector<double> taken;
    for (const size_t row : rows(stratum)) taken.push_back(values[row]);
    return taken;
  }

 private:
  template <class T>
  Span<const T> part(const std::vector<T>& all, size_t stratum) const {
    return {all.data() + starts_[stratum], starts_[stratum + 1] - starts_[stratum]};
  }

  std::vector<size_t> rows_;  // in order of stratum, as are the labels, weights and entries
  std::vector<double> labels_;
  std::vector<double> weights_;
  std::vector<double> entries_;
  std::vector<size_t> starts_;
};

}  // namespace histboost
