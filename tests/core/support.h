#pragma once

// Seeded data for the tests, and short ways to train and predict.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "core/boost/predictor.h"
#include "core/group/group.h"

namespace histboost {

using Numbers = std::vector<double>;

template <class T>
std::vector<std::remove_const_t<T>> to_vector(Span<T> values) {
  return {values.begin(), values.end()};
}

inline Numbers uniform_numbers(size_t count, uint64_t seed, double from = 0, double to = 1) {
  Numbers numbers(count);
  for (size_t i = 0; i < count; ++i) numbers[i] = from + (to - from) * Random(seed).uniform(i);
  return numbers;
}

// Matches a function that throws an Error with these words in its message.
inline auto refuses(const char* words) { return testing::ThrowsMessage<Error>(testing::HasSubstr(words)); }

// Columns and labels, with the source that borrows them.
class Rows {
 public:
  Rows(std::vector<Numbers> from, Schema schema, Numbers with_labels = {})
      : columns(std::move(from)), labels(std::move(with_labels)), source(table(), std::move(schema)) {}
  Rows(const Rows&) = delete;

  size_t size() const { return columns[0].size(); }
  Dataset dataset() { return {"`data`", {size(), labels}, &source}; }
  const Batch& batch() { return source.reset(), *source.next(); }

  const std::vector<Numbers> columns;
  Numbers labels;
  TableSource source;

 private:
  Table table() const {
    std::vector<DenseColumn> cells;
    for (const Numbers& column : columns) cells.emplace_back(column.data());
    return {size(), columns.size(), cells};
  }
};

// The rows from `first` up to `end` of one endless table. Its columns are smooth, a fifth missing, and of six values,
// which are of the given kind. The labels are 0, 1 or 2, and depend on all three.
inline Rows mixed_rows(size_t first, size_t end, FeatureKind last_kind = FeatureKind::number) {
  std::vector<Numbers> columns(3);
  Numbers labels;
  for (size_t row = first; row < end; ++row) {
    const Random random = Random(1).fork(row);
    const double smooth = 4 * random.uniform(0) - 2;
    const double gappy = random.uniform(1) < 0.2 ? kNaN : random.uniform(2);
    const double level = std::floor(6 * random.uniform(3));
    columns[0].push_back(smooth);
    columns[1].push_back(gappy);
    columns[2].push_back(level);
    const double signal = std::sin(smooth) + (std::isnan(gappy) ? 1 : gappy) + std::fmod(level, 2) + random.uniform(4);
    labels.push_back((signal > 1) + (signal > 2));
  }
  return {std::move(columns), {{FeatureKind::number, FeatureKind::number, last_kind}}, std::move(labels)};
}

inline std::unique_ptr<Group> boost(const Resources& resources, Training training, int rounds) {
  auto group = std::make_unique<Group>(resources, std::move(training));
  group->update(rounds);
  return group;
}

inline Model train(const Params& params, Rows& rows, int rounds) {
  return boost({}, {{params, rows.source.schema()}, {rows.dataset()}}, rounds)->model();
}

inline Numbers predict_margins(const Model& model, Rows& rows) {
  Context context;
  Numbers margins(rows.size() * model.outputs());
  Predictor(model).predict(context, {PredictRequest::Kind::margins}, rows.batch(), margins);
  return margins;
}

// Every field of a forest, for comparing with another's.
inline std::vector<Numbers> fields_of(const Forest& forest) {
  const auto as_numbers = [](const auto&... fields) {
    return std::vector<Numbers>{Numbers(fields.view().begin(), fields.view().end())...};
  };
  const Forest::Arrays& at = forest.arrays();
  return as_numbers(at.size, at.output, at.weight, at.left, at.right, at.feature, at.missing_left, at.threshold,
                    at.value, at.gain, at.cover, at.category_count, at.categories);
}

// A case of a parameterised test.
struct Case {
  std::string name;
  Params params;

  friend void PrintTo(const Case& self, std::ostream* out) { *out << self.name; }
};

}  // namespace histboost
