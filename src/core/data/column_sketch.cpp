#include "core/data/column_sketch.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/data/device_table.h"
#include "core/data/radix_sort.h"

namespace histboost {

void ColumnSketch::add(const Window& window, size_t feature, bool categorical, BatchRows rows) {
  categorical_ = categorical;
  rows_ += window.rows();
  if (device_table(window.batch()) != nullptr) return add_from_device(window.batch(), feature, rows);
  add_from_host(window, feature, rows);
  if (rows.weights != nullptr) weigh_zeros(window, feature, rows);
}

void ColumnSketch::add_from_host(const Window& window, size_t feature, BatchRows rows) {
  size_t absent = window.rows();
  CellReader reader(window, feature);
  for (Cells cells; reader.next(cells); absent -= cells.count) {
    count(cells);
    note_distinct({cells.values, cells.count});
    narrow(nonzero_);
    add_to_sample(cells, rows);
  }
  if (std::isnan(window.absent_value())) missing_ += absent;
}

void ColumnSketch::add_from_device(const Batch& batch, size_t feature, BatchRows rows) {
  const DeviceTable& table = *device_table(batch);
  const DeviceTable::Counts counts = table.count(batch, feature, rows.first_row);
  nonzero_ += counts.nonzero;
  missing_ += counts.missing;
  if (distinct_) {
    const std::vector<double> values = table.distinct(batch, feature, most_distinct() + 1);
    note_distinct(values);
  }
  narrow(nonzero_);
  if (categorical_) return;
  const DeviceTable::Sample sample = table.sample(batch, feature, rows.first_row, least_rank_);
  for (size_t i = 0; i < sample.rows.size(); i += CellReader::kPiece) {
    add_to_sample({&sample.values[i], std::min(CellReader::kPiece, sample.rows.size() - i), &sample.rows[i]}, rows);
  }
}

void ColumnSketch::weigh_zeros(const Window& window, size_t feature, BatchRows rows) {
  double zeros = 0;
  if (window.absent_value() == 0) {
    zeros = rows.total_weight;
    CellReader reader(window, feature);
    for (Cells cells; reader.next(cells);) {
      for (size_t i = 0; i < cells.count; ++i) zeros -= cells.values[i] == 0 ? 0 : rows.weights[cells.row(i)];
    }
  }
  zeros_weight_ = zeros_weight_.value_or(0) + zeros;
}

void ColumnSketch::count(const Cells& cells) {
  size_t nonzero = 0;
  size_t missing = 0;
  for (size_t i = 0; i < cells.count; ++i) {
    nonzero += std::fabs(cells.values[i]) > 0;
    missing += std::isnan(cells.values[i]);
  }
  nonzero_ += nonzero;
  missing_ += missing;
}

void ColumnSketch::note_distinct(Span<const double> values) {
  if (!distinct_) return;
  for (const double value : values) distinct_->insert(value);
  if (distinct_->size() > most_distinct()) distinct_.reset();
}

void ColumnSketch::add_to_sample(const Cells& cells, BatchRows rows) {
  if (categorical_) return;
  // Every cell is listed, and kept by moving on: a branch on random ranks would mispredict.
  std::array<uint16_t, CellReader::kPiece> kept;
  size_t count = 0;
  for (size_t i = 0; i < cells.count; ++i) {
    kept[count] = static_cast<uint16_t>(i);
    count += (std::fabs(cells.values[i]) > 0) & (rows.ranks[cells.row(i)] >= least_rank_);
  }
  const auto append = [&](auto& list, const auto& get) {
    list.resize(list.size() + count);
    std::transform(kept.data(), kept.data() + count, list.data() + list.size() - count, get);
  };
  append(sample_, [&](size_t i) { return cells.values[i]; });
  append(sample_ranks_, [&](size_t i) { return rows.ranks[cells.row(i)]; });
  if (rows.weights != nullptr) append(sample_weights_, [&](size_t i) { return rows.weights[cells.row(i)]; });
}

void ColumnSketch::narrow(size_t nonzero) {
  if ((nonzero >> least_rank_) <= sample_limit_) return;
  while ((nonzero >> least_rank_) > sample_limit_) ++least_rank_;
  const auto thin = [&](auto& list) {
    size_t count = 0;
    for (size_t i = 0; i < list.size(); ++i) {
      const bool stays = sample_ranks_[i] >= least_rank_;
      list[count] = list[i];
      count += stays;
    }
    list.resize(count);
  };
  thin(sample_);
  thin(sample_weights_);
  thin(sample_ranks_);
}

void ColumnSketch::send(Message& message) {
  message.put(rows_, nonzero_, missing_, categorical_, zeros_weight_, distinct_.has_value(),
              distinct_ ? distinct_->values() : std::vector<double>(), sample_, sample_weights_);
  *this = ColumnSketch(most_bins_, sample_limit_);
}

void ColumnSketch::merge(MessageReader& message) {
  size_t rows = 0, nonzero = 0, missing = 0;
  std::optional<double> zeros_weight;
  bool categorical = false, has_distinct = false;
  std::vector<double> distinct, sample, weights;
  message.take(rows, nonzero, missing, categorical, zeros_weight, has_distinct, distinct, sample, weights);
  rows_ += rows;
  nonzero_ += nonzero;
  missing_ += missing;
  // A sketch learns these two from its first rows, and may have had none.
  categorical_ |= categorical;
  if (zeros_weight) zeros_weight_ = zeros_weight_.value_or(0) + *zeros_weight;
  if (!has_distinct) distinct_.reset();
  note_distinct(distinct);
  sample_.insert(sample_.end(), sample.begin(), sample.end());
  sample_weights_.insert(sample_weights_.end(), weights.begin(), weights.end());
}

ColumnSketch::Summary ColumnSketch::finish(const Schema& schema, size_t feature) {
  const size_t zeros = rows_ - nonzero_ - missing_;
  Summary summary{schema.is_categorical(feature) ? codes_by_label(schema, feature, zeros)
                                                 : choose_bounds(weighted_values(zeros), most_bins_),
                  zeros, missing_};
  *this = ColumnSketch(most_bins_, sample_limit_);
  return summary;
}

std::vector<WeightedValue> ColumnSketch::weighted_values(size_t zeros) {
  if (distinct_ && distinct_->size() + (zeros > 0) <= most_bins_) {
    sample_ = distinct_->values();
    sample_weights_.clear();
  }
  std::vector<WeightedValue> values(sample_.size());
  if (sample_weights_.empty()) radix_sort(sample_);
  for (size_t i = 0; i < values.size(); ++i) values[i] = {sample_[i], sample_weights_.empty() ? 1 : sample_weights_[i]};
  if (!sample_weights_.empty()) radix_sort(values);

  size_t count = 0;
  for (const WeightedValue entry : values) {
    if (count > 0 && values[count - 1].value == entry.value) {
      values[count - 1].weight += entry.weight;
    } else {
      values[count++] = entry;
    }
  }
  values.resize(count);
  if (zeros > 0) {
    const auto negative = [](const WeightedValue& entry) { return entry.value < 0; };
    values.insert(std::partition_point(values.begin(), values.end(), negative),
                  {0, std::ldexp(zeros_weight_.value_or(zeros), -least_rank_)});
  }
  return values;
}

// Bins follow the labels, not the codes, which depend on the order in which the levels were listed or arrived.
std::vector<double> ColumnSketch::codes_by_label(const Schema& schema, size_t feature, size_t zeros) const {
  if (!distinct_) fail("Column `", schema.name(feature), "` has more than ", kMostBins, " categories.");
  std::vector<double> codes = distinct_->values();
  if (zeros > 0) codes.push_back(0);
  if (const auto bad = std::find_if_not(codes.begin(), codes.end(), is_category_code); bad != codes.end()) {
    fail("Categorical column `", schema.name(feature), "` must hold whole numbers from 0 to ", kMostBins - 1, ", not ",
         *bad, ".");
  }
  std::sort(codes.begin(), codes.end());
  if (schema.count_levels(feature) == 0) return codes;
  const auto label = [&](double code) -> const Label& { return schema.levels[feature].at(static_cast<size_t>(code)); };
  // By their bytes, which is the same in every locale, and with NA last.
  std::stable_sort(codes.begin(), codes.end(),
                   [&](double a, double b) { return label(a) && (!label(b) || label(a) < label(b)); });
  return codes;
}

}  // namespace histboost
