#include "core/data/derived.h"

#include <cmath>
#include <limits>

#include "core/base/error.h"
#include "core/base/simd.h"
#include "core/base/sort.h"
#include "core/data/calendar.h"
#include "core/data/lexicon.h"

namespace histboost {
namespace {

// The whole seconds since 1970 that a clock in the feature's zone shows for a date or a time.
double wall_clock(const DerivedFeature& feature, double value) {
  const double whole = std::floor(value);
  return feature.keys.empty() ? whole * kSecondsInDay
                              : whole + feature.values[find_last_not_above<double>(feature.keys, whole)];
}

// The first decile of the gaps between the numbers that have rows, apart from gaps that are only rounding errors.
double narrow_gap(Span<const double> numbers, Span<const double> counts) {
  std::vector<double> gaps;
  double last = kInfinity;
  for (size_t i = 0; i < numbers.size(); ++i) {
    if (counts[i] == 0) continue;
    const double gap = numbers[i] - std::exchange(last, numbers[i]);
    if (gap > 0x1p-40 * std::fabs(last)) gaps.push_back(gap);
  }
  if (gaps.empty()) return 0;
  const auto decile = gaps.begin() + static_cast<ptrdiff_t>(gaps.size() / 10);
  std::nth_element(gaps.begin(), decile, gaps.end());
  return *decile;
}

bool multiplies(const DerivedFeature& feature) {
  return feature.kind == Derivation::product || feature.kind == Derivation::ratio;
}

bool suits_text(const DerivedFeature& feature, const Lexicon& lexicon) {
  if (feature.inputs.size() != 1 || !feature.references.empty()) return false;
  if (feature.kind == Derivation::statistic) return feature.values.size() == lexicon.size();
  if (feature.kind == Derivation::has) return feature.keys.size() == 1;
  return feature.kind == Derivation::words || feature.kind == Derivation::characters;
}

}  // namespace

bool is_keyed_by_value(const Schema& schema, const DerivedFeature& feature) {
  return feature.kind == Derivation::statistic && feature.inputs.size() == 1 &&
         schema.kinds[feature.inputs[0]] == FeatureKind::number;
}

double look_up(const DerivedFeature& feature, double key) {
  if (feature.keys.empty()) return 0;
  const size_t found = find_last_not_above<double>(feature.keys, key);
  return feature.keys[found] == key ? feature.values[found] : 0;
}

void look_up_all(const Schema& schema, const DerivedFeature& feature, Span<double> keys) {
  if (feature.keys.empty()) return std::fill(keys.begin(), keys.end(), 0);
  const bool is_steps = is_keyed_by_value(schema, feature);
  const auto replace = [&](double* some, const auto& found) {
    HB_UNROLL for (size_t i = 0; i < found.size(); ++i) {
      const std::array<double, 2> entries{0, feature.values[found[i]]};  // since a branch would be taken at random
      some[i] = entries[is_steps || feature.keys[found[i]] == some[i]];
    }
  };
  size_t done = 0;
  for (; done + 8 <= keys.size(); done += 8)
    replace(&keys[done], find_last_not_above<8, double>(feature.keys, &keys[done]));
  for (; done < keys.size(); ++done) replace(&keys[done], find_last_not_above<1, double>(feature.keys, &keys[done]));
}

// A number may have been through text, a float or another library's logarithm, so a key reaches a millionth of its
// size, and at least a hundredth of a narrow gap. But a new number must not pass for a key, even where the numbers are
// large and close together, so none reaches over a quarter of that gap.
void widen_keys(Span<const double> numbers, Span<const double> counts, DerivedFeature& feature) {
  constexpr double kLargest = std::numeric_limits<double>::max();
  const double gap = narrow_gap(numbers, counts);
  const std::vector<double> keys = std::exchange(feature.keys, {-kInfinity});
  const std::vector<double> values = std::exchange(feature.values, {0});
  for (size_t i = 0; i < keys.size(); ++i) {
    const double reach = std::clamp(1e-6 * std::fabs(keys[i]), gap / 100, gap / 4);
    const double from = larger(keys[i] - reach, -kLargest);
    const double halfway = i + 1 < keys.size() ? keys[i] / 2 + keys[i + 1] / 2 : kLargest;
    if (from > feature.keys.back()) feature.keys.push_back(from), feature.values.emplace_back();
    feature.values.back() = values[i];
    feature.keys.push_back(larger(smaller(keys[i] + reach, halfway), std::nextafter(keys[i], kInfinity)));
    feature.values.push_back(0);
  }
}

void derive(const Schema& schema, const DerivedFeature& feature, Span<const double* const> inputs, Span<double> out) {
  if (is_keyed_by_value(schema, feature)) {
    std::copy_n(inputs[0], out.size(), out.begin());
    return look_up_all(schema, feature, out);
  }
  const auto combine = [&](size_t input, auto operation) {
    std::transform(out.begin(), out.end(), inputs[input], out.begin(), operation);
  };
  const auto combine_in_lanes = [&](size_t input, auto operation) {
    run_lanes(out.size(),
              [operation, in = inputs[input], to = out.data()](size_t i) { to[i] = operation(to[i], in[i]); });
  };
  std::fill(out.begin(), out.end(), multiplies(feature) && feature.values.empty() ? 1 : 0);
  for (size_t i = 0; i < feature.inputs.size(); ++i) {
    if (feature.has_table()) {
      combine(i, level_key);
    } else if (feature.is_calendar()) {
      combine(i, [&](double /*zero*/, double x) { return calendar_part(feature.kind, wall_clock(feature, x)); });
    } else if (feature.kind == Derivation::holiday) {
      combine(i, [&](double /*zero*/, double x) {
        return std::isfinite(x) ? feature.values[find_last_not_above<double>(feature.keys, x)] : x;
      });
    } else if (i < feature.values.size()) {
      combine_in_lanes(i, [weight = feature.values[i]](double sum, double value) { return sum + weight * value; });
    } else if (feature.kind == Derivation::ratio && i + 1 == feature.inputs.size()) {
      combine_in_lanes(i, std::divides());
    } else {
      combine_in_lanes(i, std::multiplies());
    }
  }
  if (!feature.has_table()) {
    return run_lanes(out.size(), [to = out.data()](size_t i) { to[i] = std::fabs(to[i]) < kInfinity ? to[i] : kNaN; });
  }
  look_up_all(schema, feature, out);
}

void check_derived(const Schema& schema) {
  if (!schema.lexicons.empty() && schema.lexicons.size() != schema.size()) {
    fail("The model is damaged: its vocabularies do not match its columns.");
  }
  for (const DerivedFeature& feature : schema.derived) {
    const std::vector<int32_t>& inputs = feature.inputs;
    const auto is_feature = [&](size_t input) { return input < schema.size(); };
    const size_t values = feature.values.size();
    bool is_whole = multiplies(feature) && inputs.size() >= 2 && (values == 0 || values + 1 == inputs.size());
    if (feature.has_table()) is_whole = values == feature.keys.size();
    if (feature.is_calendar()) is_whole = values == feature.keys.size() && inputs.size() == 1;
    if (feature.kind == Derivation::holiday)
      is_whole = values == feature.keys.size() && values > 0 && inputs.size() == 1;
    if (feature.kind == Derivation::sum) is_whole = values == inputs.size();
    for (const int32_t input : inputs) {
      if (schema.is_text(input)) is_whole = suits_text(feature, *schema.lexicons[input]);
    }
    if (!is_whole || inputs.empty() || inputs.size() > kMostInputs || feature.references.size() % inputs.size() != 0 ||
        !std::all_of(inputs.begin(), inputs.end(), is_feature) ||
        (is_keyed_by_value(schema, feature) && values > 0 && feature.keys[0] != -kInfinity)) {
      fail("The model is damaged: a derived feature does not match its columns.");
    }
  }
}

const std::shared_ptr<const TextColumn>& text_column(const Batch& batch, size_t feature) {
  const TextColumns& texts = batch.table.texts;
  const size_t column = batch.features[feature].column;
  if (column >= texts.size() || !texts[column]) fail("The model is damaged: a vocabulary is for a column of no text.");
  return texts[column];
}

const Batch& DerivedBlock::fill(Context& context, const Window& window, bool looks_up, bool with_plain) {
  const size_t rows = window.rows();
  const size_t width = schema_.size_with_derived();
  if (cells_.size() < rows * width) cells_ = Buffer<double>(rows * width);
  std::vector<DenseColumn> columns;
  batch_.features.clear();
  for (size_t f = 0; f < width; ++f) {
    columns.emplace_back(cells_.data() + f * rows);
    if (with_plain || f >= schema_.size()) batch_.features.push_back({static_cast<int32_t>(f), false, {}});
  }
  batch_.table = {rows, width, std::move(columns)};
  if (rows == 0) return batch_;
  std::vector<uint8_t> is_wanted(schema_.size(), with_plain ? 1 : 0);
  for (const DerivedFeature& feature : schema_.derived) {
    for (const int32_t input : feature.inputs) is_wanted[input] = 1;
  }
  for_each_feature(context, schema_.size(), rows, [&](size_t f) {
    if (is_wanted[f] != 0) copy_feature(window, f, column(f).data());
  });
  for (size_t f = 0; f < schema_.lexicons.size(); ++f) {
    if (schema_.is_text(f) && is_wanted[f] != 0) fill_from_text(context, window, f, looks_up);
  }
  for_each_feature(context, schema_.derived.size(), rows, [&](size_t d) {
    const DerivedFeature& feature = schema_.derived[d];
    if ((!looks_up && feature.has_table()) || schema_.is_text(feature.inputs[0])) return;
    std::array<const double*, kMostInputs> inputs{};
    for (size_t i = 0; i < feature.inputs.size(); ++i) inputs[i] = column(feature.inputs[i]).data();
    derive(schema_, feature, {inputs.data(), inputs.size()}, column(schema_.size() + d));
  });
  return batch_;
}

// A few rows at a time, so that their terms stay in the cache for all the features.
void DerivedBlock::fill_from_text(Context& context, const Window& window, size_t text, bool looks_up) {
  const TermBag* bags = &text_column(window.batch(), text)->bags(context, *schema_.lexicons[text])[window.begin()];
  context.parallel_blocks(window.rows(), 64, [&](size_t begin, size_t end, int) {
    for (size_t d = 0; d < schema_.derived.size(); ++d) {
      const DerivedFeature& feature = schema_.derived[d];
      if (static_cast<size_t>(feature.inputs[0]) != text || (!looks_up && feature.has_table())) continue;
      std::transform(bags + begin, bags + end, &column(schema_.size() + d)[begin],
                     [&](const TermBag& bag) { return derive_from_text(feature, bag); });
    }
  });
}

DerivedSource::DerivedSource(Context& context, BatchSource& source, const Schema& schema, std::vector<int32_t> hidden,
                             TrainingValues own_values)
    : context_(context),
      source_(source),
      schema_(schema),
      flat_schema_{schema.kinds, {}, schema.levels},
      derived_schema_{std::vector(schema.derived.size(), FeatureKind::number)},
      hidden_(std::move(hidden)),
      own_values_(std::move(own_values)) {
  flat_schema_.kinds.resize(schema.size_with_derived(), FeatureKind::number);
  flat_schema_.levels.resize(schema.size_with_derived());
  for (const int32_t f : hidden_) {
    flat_schema_.kinds[f] = FeatureKind::number;
    flat_schema_.levels[f].clear();
  }
}

void DerivedSource::reset() {
  source_.reset();
  batch_ = nullptr;
  first_row_ = 0;
  block_.emplace(schema_);
}

const Batch* DerivedSource::next() {
  while (batch_ == nullptr || done_ == batch_->table.rows) {
    batch_ = source_.next();
    done_ = 0;
    if (batch_ != nullptr) continue;
    block_.reset();
    return nullptr;
  }
  const size_t rows = std::min(batch_->table.rows - done_, DerivedBlock::rows_for(flat_schema_.size()));
  const Batch& block = block_->fill(context_, Window(*batch_, done_, done_ + rows), own_values_.empty(), with_plain_);
  for (const int32_t f : hidden_) std::fill_n(block_->column(f).begin(), rows, kNaN);
  for (size_t d = 0; d < own_values_.size(); ++d) {
    if (!schema_.derived[d].has_table()) continue;
    if (first_row_ + rows > own_values_[d].size()) fail("The data has changed: it has more rows.");
    std::copy_n(&own_values_[d][first_row_], rows, block_->column(schema_.size() + d).begin());
  }
  done_ += rows;
  first_row_ += rows;
  return &block;
}

}  // namespace histboost
