#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace histboost {

// A name or a level's label in UTF-8, or R's NA.
using Label = std::optional<std::string>;

// What a feature's numbers stand for. A factor's are the places of its labels, from 0; a code is a category without a
// label. Splits of those two are sets. All the others are split at thresholds, an ordered factor too, but for
// free text, of which only derived features are split.
// Model files hold these by number, so a new one goes last.
enum class FeatureKind : uint8_t { number, factor, ordered, code, date, time, duration, text };
constexpr std::array<const char*, 8> kFeatureKindNames{"number", "factor", "ordered",  "code",
                                                       "date",   "time",   "duration", "text"};

// Model files hold these by number too.
enum class Derivation : uint8_t {
  statistic,
  count,
  sum,
  product,
  ratio,
  weekday,
  month,
  day_of_month,
  day_of_year,
  hour,
  minute_of_day,
  words,
  characters,
  has,
  holiday
};
constexpr std::array<const char*, 15> kDerivationNames{
    "statistic",   "count", "sum",           "product", "ratio",      "weekday", "month",  "day_of_month",
    "day_of_year", "hour",  "minute_of_day", "words",   "characters", "has",     "holiday"};

// A number that a model works out from a row's own features, and splits as it would a column. A sum has a weight for
// each of its inputs. A product or a ratio applies its last input to the product of the others, or to their sum if it
// has weights for them: a * b / c, or (a - b) / c. A target statistic or a count takes up to three factors, and looks
// up their levels in a table that training has made (boost/target_statistics.h).
//
// A part of the calendar (data/calendar.h) takes one date or time. For a time, its `values` are the zone's offsets from
// UTC in seconds, and its `keys` are the instants from which they hold. The first also holds before its key. A date has
// no offsets. A holiday is a step function of one date or time: each of its `values` holds from its key on.
//
// One of free text (data/lexicon.h) is its number of words or of characters; whether it has the term that is its only
// key; or a statistic, which has no keys, and a value for each term.
struct DerivedFeature {
  Derivation kind = Derivation::statistic;
  std::vector<int32_t> inputs{};
  int32_t output = 0;            // the one that a statistic is for
  std::vector<double> keys{};    // ascending; for a table, see level_key()
  std::vector<double> values{};  // by key, or a sum's weights
  // Made-up rows of its inputs (rows x inputs), by which its credit is divided among them. See predict/credit.h.
  std::vector<double> references{};

  bool has_table() const { return kind == Derivation::statistic || kind == Derivation::count; }
  bool is_calendar() const { return kind >= Derivation::weekday && kind <= Derivation::minute_of_day; }
};

class Lexicon;
using Lexicons = std::vector<std::shared_ptr<const Lexicon>>;

// What the features of some data, or of a model, are. Each vector but `kinds` is empty if no feature has an entry, so
// that a million plain columns cost little.
struct Schema {
  std::vector<FeatureKind> kinds;
  std::vector<Label> names{};
  std::vector<std::vector<Label>> levels{};
  std::vector<std::string> types{};  // XGBoost's names for them, which are only for show

  // A model that XGBoost trained reads data as XGBoost does. For each of its features of bare codes, `last_codes` has
  // the first code that no split names, which stands for all higher ones. For the others it has -1.
  bool imported = false;
  std::vector<int32_t> last_codes{};

  // The unit of a feature's numbers, or the time zone of its times, for the caller to read later data by.
  std::vector<Label> units{};

  // A model may keep only some of a factor's levels. This then has the code that each had in the training data, since
  // that is what XGBoost would be given. A last level that stands for missing values has -1.
  std::vector<std::vector<int32_t>> data_codes{};

  // A model's trees number these after the features of the data.
  std::vector<DerivedFeature> derived{};

  // What each feature that is free text is read by. The others have null.
  Lexicons lexicons{};

  size_t size() const { return kinds.size(); }
  size_t size_with_derived() const { return size() + derived.size(); }
  bool is_categorical(size_t f) const { return kinds[f] == FeatureKind::factor || kinds[f] == FeatureKind::code; }
  bool has_labels(size_t f) const { return kinds[f] == FeatureKind::factor || kinds[f] == FeatureKind::ordered; }
  bool is_text(size_t f) const { return f < lexicons.size() && lexicons[f] != nullptr; }
  size_t count_levels(size_t f) const { return levels.empty() ? 0 : levels[f].size(); }
  bool has_data_codes(size_t f) const { return f < data_codes.size() && !data_codes[f].empty(); }
  // For messages.
  std::string name(size_t f) const { return names.empty() ? std::to_string(f + 1) : names[f].value_or("NA"); }
  // The first few features for which is_chosen(f), as "`a`, `b`".
  template <class IsChosen>
  std::string list_names(const IsChosen& is_chosen) const {
    std::string list;
    for (size_t f = 0; f < size(); ++f) {
      if (!is_chosen(f)) continue;
      if (list.size() > 200) return list + ", ...";
      list += (list.empty() ? "`" : ", `") + name(f) + "`";
    }
    return list;
  }
};

}  // namespace histboost
