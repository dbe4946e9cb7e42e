#pragma once

// Batches with a schema's derived features added as further columns.

#include "core/base/buffer.h"
#include "core/data/batch.h"
#include "core/data/cuts.h"

namespace histboost {

// One number for the levels of several factors: their codes plus one, or 0 if missing, are its digits in base 65,536.
// Start from 0, and add each factor in turn. So the codes 2 and 4 give 3 * 65536 + 5.
constexpr double kLevelBase = 65536;
inline double level_key(double so_far, double code) {
  return so_far * kLevelBase + (is_category_code(code) ? code + 1 : 0);
}

// Whether it is the statistic of one column of numbers. Its table is then a step function of that column: each of its
// `values` holds from its key on, and the first, whose key is minus infinity, is also for missing values.
bool is_keyed_by_value(const Schema& schema, const DerivedFeature& feature);

// The entry of a statistic's or a count's table, or 0 for levels that training did not see.
double look_up(const DerivedFeature& feature, double key);

// Replaces each key by that entry, or each number by its step's.
void look_up_all(const Schema& schema, const DerivedFeature& feature, Span<double> keys);

// Makes that step function of a table whose keys are some of a column's distinct `numbers`. Those ascend, and have so
// many training rows each. The function has each key's value in a narrow band around the key, and is 0 elsewhere.
void widen_keys(Span<const double> numbers, Span<const double> counts, DerivedFeature& feature);

constexpr size_t kMostInputs = 3;

// A derived feature's values for some rows, given a column of each of its inputs, which are not text.
void derive(const Schema& schema, const DerivedFeature& feature, Span<const double* const> inputs, Span<double> out);

// Throws unless the derived features fit the schema, as those of a saved or edited model may not.
void check_derived(const Schema& schema);

// The texts of a feature that is free text.
const std::shared_ptr<const TextColumn>& text_column(const Batch& batch, size_t feature);

// Some rows as a dense table of their features, and then of the derived ones. It borrows the schema.
class DerivedBlock {
 public:
  explicit DerivedBlock(const Schema& schema) : schema_(schema) {}

  // The batch lasts until the next call. Without `looks_up`, statistics and counts are left for the caller to fill in.
  // Without `with_plain`, the batch has only the derived features.
  const Batch& fill(Context& context, const Window& window, bool looks_up = true, bool with_plain = true);
  size_t rows() const { return batch_.table.rows; }
  // For changing a feature's values afterwards.
  Span<double> column(size_t feature) { return {&cells_[feature * batch_.table.rows], batch_.table.rows}; }

  // How many rows to take at a time, if each needs this many numbers.
  static size_t rows_for(size_t numbers) { return std::clamp<size_t>((size_t{1} << 22) / numbers, 1, 65536); }

 private:
  void fill_from_text(Context& context, const Window& window, size_t text, bool looks_up);

  const Schema& schema_;
  Buffer<double> cells_;  // of which only the wanted columns are ever touched
  Batch batch_;
};

// By derived feature, a value for each training row that takes the place of its table's; empty for arithmetic.
using TrainingValues = std::vector<std::vector<float>>;

// Another source's rows as such blocks, for training. `hidden` features are missing throughout, so no tree splits them.
class DerivedSource final : public BatchSource {
 public:
  DerivedSource(Context& context, BatchSource& source, const Schema& schema, std::vector<int32_t> hidden,
                TrainingValues own_values);

  // Whether its batches have the plain features before the derived ones, as they do at first.
  void set_with_plain(bool with_plain) { with_plain_ = with_plain; }

  void reset() override;
  const Batch* next() override;
  bool exhausted() const override { return batch_ != nullptr && done_ == batch_->table.rows && source_.exhausted(); }
  const Schema& schema() const override { return with_plain_ ? flat_schema_ : derived_schema_; }
  size_t count_rows() override { return source_.count_rows(); }

 private:
  Context& context_;
  BatchSource& source_;
  const Schema& schema_;
  Schema flat_schema_;  // in which the derived features are plain numbers
  Schema derived_schema_;
  bool with_plain_ = true;
  std::vector<int32_t> hidden_;
  TrainingValues own_values_;
  std::optional<DerivedBlock> block_;  // only during a pass

  const Batch* batch_ = nullptr;
  size_t done_ = 0;       // of that batch's rows
  size_t first_row_ = 0;  // of the next block, among all
};

}  // namespace histboost
