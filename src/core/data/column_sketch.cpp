#include "core/data/column_sketch.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/data/radix_sort.h"

namespace histboost {

ColumnSketch::ColumnSketch(bool categorical, size_t most_bins, size_t sample_limit)
    : most_bins_(categorical ? kMostBins : most_bins), sample_limit_(sample_limit), categorical_(categorical) {}

void ColumnSketch::add(const Window& window, size_t feature, const uint8_t* row_ranks) {
  size_t absent = window.rows();
  CellReader reader(window, feature);
  for (Cells cells; reader.next(cells); absent -= cells.count) add(cells, row_ranks);
  rows_ += window.rows();
  if (std::isnan(window.absent_value())) missing_ += absent;
}

void ColumnSketch::add(const Cells& cells, const uint8_t* row_ranks) {
  if (distinct_) {
    for (size_t i = 0; i < cells.count; ++i) distinct_->insert(cells.values[i]);
    if (distinct_->size() > most_bins_) distinct_.reset();
  }

  // Every cell is written, and kept by moving on: a branch on random ranks would mispredict.
  std::array<double, CellReader::kPiece> kept;
  std::array<uint8_t, CellReader::kPiece> kept_ranks;
  const Cells local = cells;
  const uint8_t least_rank = least_rank_;
  size_t count = 0;
  size_t nonzero = 0;
  size_t missing = 0;
  for (size_t i = 0; i < local.count; ++i) {
    const double value = local.values[i];
    const uint8_t rank = row_ranks[local.rows != nullptr ? local.rows[i] : local.first_row + i];
    const bool counts = std::fabs(value) > 0;
    kept[count] = value;
    kept_ranks[count] = rank;
    count += counts & (rank >= least_rank);
    nonzero += counts;
    missing += std::isnan(value);
  }
  nonzero_ += nonzero;
  missing_ += missing;
  if (categorical_) return;
  sample_.insert(sample_.end(), kept.begin(), kept.begin() + count);
  sample_ranks_.insert(sample_ranks_.end(), kept_ranks.begin(), kept_ranks.begin() + count);
  while ((nonzero_ >> least_rank_) > sample_limit_) thin_sample();
}

void ColumnSketch::thin_sample() {
  ++least_rank_;
  size_t count = 0;
  for (size_t i = 0; i < sample_.size(); ++i) {
    sample_[count] = sample_[i];
    sample_ranks_[count] = sample_ranks_[i];
    count += sample_ranks_[i] >= least_rank_;
  }
  sample_.resize(count);
  sample_ranks_.resize(count);
}

ColumnSketch::Summary ColumnSketch::finish(const Feature& feature) {
  const size_t zeros = rows_ - nonzero_ - missing_;
  Summary summary{categorical_ ? codes_by_label(feature, zeros) : choose_bounds(weighted_values(zeros), most_bins_),
                  zeros, missing_};
  *this = ColumnSketch(categorical_, most_bins_, sample_limit_);
  return summary;
}

std::vector<WeightedValue> ColumnSketch::weighted_values(size_t zeros) {
  if (distinct_ && distinct_->size() + (zeros > 0) <= most_bins_) sample_ = distinct_->values();
  radix_sort(sample_);
  std::vector<WeightedValue> values;
  values.reserve(sample_.size() + 1);
  for (const double value : sample_) {
    if (values.empty() || values.back().value != value) values.push_back({value, 0});
    values.back().weight += 1;
  }
  if (zeros > 0) {
    const auto negative = [](const WeightedValue& entry) { return entry.value < 0; };
    values.insert(std::partition_point(values.begin(), values.end(), negative),
                  {0, std::ldexp(static_cast<double>(zeros), -least_rank_)});
  }
  return values;
}

// Bins follow the labels, not the codes, which depend on the order in which the levels were listed or arrived.
std::vector<double> ColumnSketch::codes_by_label(const Feature& feature, size_t zeros) const {
  if (!distinct_) fail("Column `", feature.name, "` has more than ", kMostBins, " categories.");
  std::vector<double> codes = distinct_->values();
  if (zeros > 0) codes.push_back(0);
  if (const auto bad = std::find_if_not(codes.begin(), codes.end(), is_category_code); bad != codes.end()) {
    fail("Categorical column `", feature.name, "` must hold whole numbers from 0 to ", kMostBins - 1, ", not ", *bad,
         ".");
  }
  const auto rank = [&](double code) {
    return feature.label_ranks.empty() ? code : feature.label_ranks.at(static_cast<size_t>(code));
  };
  std::sort(codes.begin(), codes.end(), [&](double a, double b) { return rank(a) < rank(b); });
  return codes;
}

}  // namespace histboost
