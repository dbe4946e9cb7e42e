#include "core/boost/target_statistics.h"

#include <cmath>
#include <limits>
#include <map>

#include "core/base/sort.h"
#include "core/boost/cohort.h"
#include "core/boost/margins.h"
#include "core/boost/text_features.h"
#include "core/boost/trend.h"

namespace histboost {
namespace {

// The key for whatever is not finite in a column of numbers. It comes last, learns nothing and is not kept.
constexpr double kNoNumber = std::numeric_limits<double>::max();

// All the ranks' rows.
struct Rows {
  std::map<int32_t, std::vector<uint16_t>> digits;     // by feature: each row's level_key()
  std::map<int32_t, std::vector<double>> numbers;      // by feature, for statistics that are keyed by value
  std::map<int32_t, TrainingTexts> texts;              // by feature
  std::map<int32_t, std::vector<Gradient>> gradients;  // by output
  std::vector<uint8_t> has_weight;
  std::vector<uint32_t> shuffled;
  Span<const double> units;

  bool share_unit(uint32_t row, uint32_t other) const { return !units.empty() && units[row] == units[other]; }

  // Goes through the shuffled rows a unit at a time, and reads all the rows of each before it learns from any.
  template <class Read, class Learn>
  void read_then_learn(const Read& read, const Learn& learn) const {
    for (auto first = shuffled.begin(), end = first; first != shuffled.end(); first = end) {
      end = std::find_if(first + 1, shuffled.end(), [&](uint32_t row) { return !share_unit(row, *first); });
      std::for_each(first, end, read);
      std::for_each(first, end, learn);
    }
  }

  // The total hessian of so many usual rows.
  double hessian_of(double count, int32_t output) const {
    double hessians = 0;
    for (const Gradient& gradient : gradients.at(output)) hessians += gradient.h;
    const auto all = static_cast<double>(std::count(has_weight.begin(), has_weight.end(), 1));
    return larger(count * hessians / all, kLeastHessian);
  }
};

Buffer<Gradient> starting_gradients(Context& context, const Dataset& data, const RowInfo& info, const Model& model) {
  const Buffer<double> margins(info.rows * model.outputs());
  Buffer<Gradient> gradients(margins.size());
  start_margins(context, model.start, info.base_margins, margins);
  add_trend(context, model, data, margins);
  Objective objective = make_objective(model.params);
  compute_gradients(context, objective, info, margins, model_random(model).fork(kStatisticDraws).fork(0),
                    gradients.data());
  return gradients;
}

void read_inputs(BatchSource& source, Rows& rows) {
  std::vector<double> codes;
  for (source.reset(); const Batch* batch = source.next();) {
    for_each_window(*batch, [&](const Window& window) {
      codes.resize(window.rows());
      for (auto& [feature, digits] : rows.digits) {
        copy_feature(window, feature, codes.data());
        digits.resize(digits.size() + codes.size());
        std::transform(codes.begin(), codes.end(), digits.data() + digits.size() - codes.size(),
                       [](double code) { return static_cast<uint16_t>(level_key(0, code)); });
      }
      for (auto& [feature, numbers] : rows.numbers) {
        copy_feature(window, feature, codes.data());
        // Adding zero makes a negative zero positive.
        for (const double value : codes) numbers.push_back(std::isfinite(value) ? value + 0.0 : kNoNumber);
      }
    });
  }
}

Rows gather_rows(Context& context, BatchSource& source, const RowInfo& info, Span<const Gradient> gradients,
                 const Schema& schema) {
  constexpr const char* kTask = "finding target statistics";
  const Communicator ranks = context.across_rows();
  Rows rows;
  for (const DerivedFeature& feature : schema.derived) {
    if (!feature.has_table()) continue;
    for (const int32_t input : feature.inputs) {
      if (schema.is_text(input)) {
        rows.texts.try_emplace(input, context, source, schema, input, info.rows);
      } else if (is_keyed_by_value(schema, feature)) {
        rows.numbers.try_emplace(input);
      } else {
        rows.digits.try_emplace(input);
      }
    }
    rows.gradients.try_emplace(feature.output);
  }
  if (!rows.digits.empty() || !rows.numbers.empty()) read_inputs(source, rows);
  const auto gather = [&](auto& column) {
    if (column.size() != info.rows) fail("The matrix is damaged: rows are absent.");
    column = ranks.concatenate<typename std::decay_t<decltype(column)>::value_type>(kTask, column);
  };
  for (auto& [feature, digits] : rows.digits) gather(digits);
  for (auto& [feature, numbers] : rows.numbers) gather(numbers);
  for (auto& [output, all] : rows.gradients) {
    if (output < 0 || (output + 1) * info.rows > gradients.size()) fail("The model is damaged: an output is absent.");
    all = ranks.concatenate<Gradient>(kTask, gradients.subspan(output * info.rows, info.rows));
  }
  for (size_t row = 0; row < info.rows; ++row) rows.has_weight.push_back(info.weight(row) > 0 ? 1 : 0);
  rows.has_weight = ranks.concatenate<uint8_t>(kTask, rows.has_weight);
  return rows;
}

std::vector<uint32_t> shuffle(size_t count, Random random) {
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (size_t i = 0; i < count; ++i) std::swap(order[i], order[random.bits(i) % (i + 1)]);
  return order;
}

// Moves each unit's rows up to the first of them.
void bring_units_together(Rows& rows) {
  std::map<double, size_t> firsts;
  std::vector<size_t> places(rows.units.size());
  for (const uint32_t row : rows.shuffled)
    places[row] = firsts.try_emplace(rows.units[row], firsts.size()).first->second;
  std::stable_sort(rows.shuffled.begin(), rows.shuffled.end(),
                   [&](uint32_t a, uint32_t b) { return places[a] < places[b]; });
}

// As index_levels(), without sorting, if a table of all the combinations of levels would not be far longer than the
// rows.
std::optional<std::vector<uint32_t>> index_few_levels(const Rows& rows, DerivedFeature& feature) {
  std::vector<uint32_t> places(rows.shuffled.size());  // at first in that table
  std::vector<size_t> bases;
  size_t cells = 1;
  for (const int32_t input : feature.inputs) {
    const uint16_t* digits = rows.digits.at(input).data();
    uint16_t top = 0;
#pragma omp simd reduction(max : top)
    for (size_t row = 0; row < places.size(); ++row) top = larger(top, digits[row]);
    cells *= bases.emplace_back(size_t{top} + 1);
    if (cells > smaller<size_t>(4 * places.size(), UINT32_MAX)) return std::nullopt;
    run_lanes(places.size(), [=, to = places.data()](size_t row) { to[row] = to[row] * (top + 1U) + digits[row]; });
  }
  std::vector<uint32_t> table(cells);
  for (const uint32_t cell : places) table[cell] = 1;
  feature.keys.clear();
  for (size_t cell = 0; cell < cells; ++cell) {
    if (table[cell] == 0) continue;
    table[cell] = static_cast<uint32_t>(feature.keys.size());
    double& key = feature.keys.emplace_back(0);
    double unit = 1;
    for (size_t i = bases.size(), rest = cell; i-- > 0; rest /= bases[i], unit *= kLevelBase)
      key += unit * static_cast<double>(rest % bases[i]);
  }
  for (uint32_t& place : places) place = table[place];
  return places;
}

// Sets the feature's keys to those that occur, and returns the place of each row's among them.
std::vector<uint32_t> index_levels(const Rows& rows, bool is_by_value, DerivedFeature& feature) {
  if (!is_by_value) {
    if (auto places = index_few_levels(rows, feature)) return std::move(*places);
  }
  std::vector<WeightedValue> keyed(rows.shuffled.size());  // with each row's number in place of a weight
  for (size_t row = 0; row < keyed.size(); ++row) keyed[row].weight = static_cast<double>(row);
  for (const int32_t input : feature.inputs) {
    if (is_by_value) {
      const std::vector<double>& numbers = rows.numbers.at(input);
      for (size_t row = 0; row < keyed.size(); ++row) keyed[row].value = numbers[row];
      continue;
    }
    const std::vector<uint16_t>& digits = rows.digits.at(input);
    for (size_t row = 0; row < keyed.size(); ++row) keyed[row].value = keyed[row].value * kLevelBase + digits[row];
  }
  radix_sort(keyed);
  std::vector<uint32_t> places(keyed.size());
  feature.keys.clear();
  for (const auto& [key, row] : keyed) {
    if (feature.keys.empty() || feature.keys.back() != key) feature.keys.push_back(key);
    places[static_cast<size_t>(row)] = feature.keys.size() - 1;
  }
  return places;
}

std::vector<double> count_rows(const Rows& rows, const std::vector<uint32_t>& places, size_t keys) {
  std::vector<double> counts(keys);
  for (size_t row = 0; row < places.size(); ++row) counts[places[row]] += rows.has_weight[row];
  return counts;
}

// By key, whether it has a tenth of the rows with weight, and at least a hundred rows or units.
std::vector<uint8_t> find_common_levels(const Rows& rows, const std::vector<uint32_t>& places,
                                        const std::vector<double>& counts) {
  std::vector<double> units = counts;
  if (!rows.units.empty()) {
    std::vector<double> last_units(counts.size(), kNaN);
    for (const uint32_t row : rows.shuffled) {
      if (rows.has_weight[row] == 0) continue;
      if (std::exchange(last_units[places[row]], rows.units[row]) == rows.units[row]) --units[places[row]];
    }
  }
  const double all = std::accumulate(counts.begin(), counts.end(), 0.0);
  std::vector<uint8_t> is_common(counts.size());
  for (size_t key = 0; key < counts.size(); ++key) is_common[key] = 10 * counts[key] >= all && units[key] >= 100;
  return is_common;
}

void forget_single_rows(const std::vector<double>& counts, DerivedFeature& feature) {
  size_t kept = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    if (counts[i] < 2) continue;
    feature.keys[kept] = feature.keys[i];
    feature.values[kept++] = feature.values[i];
  }
  feature.keys.resize(kept);
  feature.values.resize(kept);
}

std::vector<float> fit_count(const Rows& rows, const std::vector<uint32_t>& places, DerivedFeature& feature) {
  feature.values = count_rows(rows, places, feature.keys.size());
  for (double& count : feature.values) count = larger(count - 1, 0.0);
  std::vector<float> own(places.size());
  for (size_t row = 0; row < own.size(); ++row) own[row] = static_cast<float>(feature.values[places[row]]);
  return own;
}

// For a column of numbers, the gradients once each row has been given the leaf value of the numbers around its own.
// Those are the nearest fiftieth of the different numbers on either side, and at least two.
std::vector<Gradient> net_of_neighbours(const Rows& rows, const std::vector<uint32_t>& places,
                                        const DerivedFeature& feature) {
  std::vector<Gradient> gradients = rows.gradients.at(feature.output);
  std::vector<Derivatives> sums(feature.keys.size());
  for (size_t row = 0; row < places.size(); ++row) {
    if (feature.keys[places[row]] == kNoNumber) gradients[row] = {};
    Derivatives& sum = sums[places[row]];
    sum = {sum.g + gradients[row].g, sum.h + gradients[row].h};
  }
  // A number whose rows have no weight is nobody's neighbour, so a fold's held-out rows change nothing.
  std::vector<size_t> ranks(sums.size());
  std::vector<Derivatives> below{{0, 0}};  // by rank, the total of all the lower numbers
  for (size_t key = 0; key < sums.size(); ++key) {
    ranks[key] = below.size() - 1;
    if (sums[key].h > 0) below.push_back({below.back().g + sums[key].g, below.back().h + sums[key].h});
  }
  const size_t count = below.size() - 1;
  const size_t reach = std::max<size_t>(count / 50, 2);
  const double least_hessian = rows.hessian_of(1, feature.output);
  for (size_t row = 0; row < places.size(); ++row) {
    const size_t rank = ranks[places[row]];
    const Derivatives from = below[rank - std::min(rank, reach)];
    const Derivatives to = below[std::min(rank + reach + 1, count)];
    const Derivatives own = sums[places[row]];
    const double step = (to.g - from.g - own.g) / larger(to.h - from.h - own.h, least_hessian);
    gradients[row].g = static_cast<float>(gradients[row].g - step * gradients[row].h);
  }
  return gradients;
}

std::vector<float> fit_statistic(const Rows& rows, const std::vector<uint32_t>& places,
                                 const std::vector<Gradient>& gradients, DerivedFeature& feature) {
  constexpr double kPriorRows = 2;
  const Derivatives prior{0, rows.hessian_of(kPriorRows, feature.output)};

  const auto statistic = [](Derivatives sums) { return static_cast<float>(0 - sums.g / sums.h); };
  std::vector<Derivatives> sums(feature.keys.size(), prior);
  std::vector<float> own(places.size());
  const auto learn = [&](uint32_t row) {
    Derivatives& so_far = sums[places[row]];
    so_far = {so_far.g + gradients[row].g, so_far.h + gradients[row].h};
  };
  rows.read_then_learn([&](uint32_t row) { own[row] = statistic(sums[places[row]]); }, learn);
  feature.values.resize(sums.size());
  std::transform(sums.begin(), sums.end(), feature.values.begin(), statistic);
  return own;
}

std::vector<float> fit_text_statistic(const Rows& rows, DerivedFeature& feature) {
  const TrainingTexts& texts = rows.texts.at(feature.inputs[0]);
  const std::vector<Gradient>& gradients = rows.gradients.at(feature.output);
  TermRegression regression(texts.lexicon(), rows.hessian_of(1, feature.output));
  std::vector<float> own(gradients.size());
  const auto read = [&](uint32_t row) {
    if (rows.has_weight[row] != 0) own[row] = texts[row].score(regression.values());
  };
  rows.read_then_learn(read, [&](uint32_t row) {
    if (rows.has_weight[row] != 0) regression.learn(texts[row], gradients[row]);
  });
  feature.values = regression.values();
  // A row with no weight is read as a new one, as a fold's held-out rows must be.
  for (size_t row = 0; row < own.size(); ++row) {
    if (rows.has_weight[row] == 0) own[row] = texts[row].score(feature.values);
  }
  return own;
}

}  // namespace

void add_text_features(Context& context, const Dataset& data, const RowInfo& info, Model& model) {
  Schema& schema = model.schema;
  for (int32_t f = 0; static_cast<size_t>(f) < schema.size(); ++f) {
    if (!schema.is_text(f)) continue;
    const TrainingTexts texts(context, *data.values, schema, f, info.rows);
    const std::vector<double> zeros(texts.lexicon().size());
    for (int32_t k = 0; static_cast<size_t>(k) < outputs_with_splits(model); ++k) {
      schema.derived.push_back({Derivation::statistic, {f}, k, {}, zeros});
    }
    schema.derived.push_back({Derivation::words, {f}});
    schema.derived.push_back({Derivation::characters, {f}});
    const Buffer<Gradient> gradients = starting_gradients(context, data, info, model);
    for (const int32_t term : terms_to_flag(texts, info, gradients)) {
      schema.derived.push_back({Derivation::has, {f}, 0, {static_cast<double>(term)}});
    }
  }
}

TrainingValues fit_tables(Context& context, const Dataset& data, const RowInfo& info, Model& model) {
  Schema& schema = model.schema;
  TrainingValues own(schema.derived.size());
  if (std::none_of(schema.derived.begin(), schema.derived.end(), std::mem_fn(&DerivedFeature::has_table))) return own;
  const Random random = model_random(model).fork(kStatisticDraws);
  const Buffer<Gradient> gradients = starting_gradients(context, data, info, model);
  Rows rows = gather_rows(context, *data.values, info, gradients, schema);
  rows.shuffled = shuffle(rows.has_weight.size(), random.fork(1));
  rows.units = data.units;
  if (!rows.units.empty() && rows.units.size() != rows.shuffled.size())
    fail("The matrix is damaged: units are absent.");
  if (!rows.units.empty()) bring_units_together(rows);
  std::vector<uint32_t> idle_rows;
  for (uint32_t row = 0; row < rows.has_weight.size(); ++row) {
    if (rows.has_weight[row] == 0) idle_rows.push_back(row);
  }
  context.parallel_for(own.size(), [&](size_t d, int) {
    DerivedFeature& feature = schema.derived[d];
    if (!feature.has_table()) return;
    if (schema.is_text(feature.inputs[0])) {
      own[d] = fit_text_statistic(rows, feature);
      return;
    }
    const bool is_by_value = is_keyed_by_value(schema, feature);
    const std::vector<uint32_t> places = index_levels(rows, is_by_value, feature);
    std::vector<float> all;
    if (feature.kind == Derivation::count) {
      all = fit_count(rows, places, feature);
    } else if (is_by_value) {
      all = fit_statistic(rows, places, net_of_neighbours(rows, places, feature), feature);
    } else {
      all = fit_statistic(rows, places, rows.gradients.at(feature.output), feature);
    }
    std::vector<double> counts = count_rows(rows, places, feature.keys.size());
    const std::vector<uint8_t> is_common = find_common_levels(rows, places, counts);
    if (!counts.empty() && feature.keys.back() == kNoNumber) counts.back() = 0;
    std::vector<double> entries = feature.keys;
    forget_single_rows(counts, feature);
    if (is_by_value) widen_keys(entries, counts, feature);
    // A row with no weight is read as a new one, as a fold's held-out rows must be.
    look_up_all(schema, feature, entries);
    for (const uint32_t row : idle_rows) all[row] = static_cast<float>(entries[places[row]]);
    if (feature.kind == Derivation::statistic && std::count(is_common.begin(), is_common.end(), 1) > 0) {
      for (size_t row = 0; row < all.size(); ++row) {
        const std::array<float, 2> values{all[row], static_cast<float>(entries[places[row]])};
        all[row] = values[is_common[places[row]]];  // since a branch would be taken at random
      }
    }
    if (all.size() > info.rows) all = {all.data() + info.first_row, all.data() + info.first_row + info.rows};
    own[d] = std::move(all);
  });
  return own;
}

}  // namespace histboost
