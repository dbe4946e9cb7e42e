#pragma once

// A model's parameters, under XGBoost's names. table.cpp declares each one.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/math.h"

namespace histboost {

// A number or a flag has one of `numbers`, and a choice one of `texts`. Only interaction constraints have `sets`.
struct ParamValue {
  std::vector<double> numbers;
  std::vector<std::string> texts;
  std::vector<std::vector<int32_t>> sets;

  ParamValue() = default;
  template <class Number, class = std::enable_if_t<std::is_arithmetic_v<Number>>>
  ParamValue(Number number) : numbers{static_cast<double>(number)} {}
  ParamValue(const char* text) : texts{text} {}
  ParamValue(std::string text) : texts{std::move(text)} {}
  ParamValue(std::vector<double> values) : numbers(std::move(values)) {}
  ParamValue(std::vector<std::string> values) : texts(std::move(values)) {}

  bool empty() const { return numbers.empty() && texts.empty() && sets.empty(); }
};

// The declaration of a parameter. R's checks, xgb.params() and its help page all follow from these.
struct ParamSpec {
  // When its value may change: between rounds, between one training and the next, or never, since it says what the
  // model's trees mean.
  enum class Changes { each_round, each_run, never };

  std::string name;
  std::string kind;  // "number", "flag", "choice", or one of the forms that only a few have
  ParamValue fallback;
  std::string help;
  std::string alias{};
  double from = -kInfinity;
  double to = kInfinity;
  bool excludes_from = false;
  bool is_whole = false;
  std::vector<std::string> choices{};
  // The boosters, objectives and metrics that read it, or none if all do.
  std::vector<std::string> readers{};
  // A booster or objective with which it has another default.
  std::pair<std::string, ParamValue> exception{};
  Changes changes = Changes::each_run;
};

const std::vector<ParamSpec>& param_specs();
// Throws if there is none.
const ParamSpec& param_spec(std::string_view name);

// The values that have been set. Any other parameter reads as its default, or as empty if it has none.
class Params {
 public:
  Params(std::initializer_list<std::pair<std::string, ParamValue>> values = {}) {
    for (const auto& [name, value] : values) set(name, value);
  }

  // Throws unless there is such a parameter, and a number or choice is among those that it takes.
  void set(const std::string& name, ParamValue value);
  const std::map<std::string, ParamValue, std::less<>>& given() const { return given_; }

  const ParamValue& operator[](std::string_view name) const;
  bool has(std::string_view name) const { return !(*this)[name].empty(); }
  double number(std::string_view name) const { return (*this)[name].numbers.at(0); }
  int32_t integer(std::string_view name) const { return static_cast<int32_t>(number(name)); }
  bool flag(std::string_view name) const { return number(name) != 0; }
  const std::string& text(std::string_view name) const { return (*this)[name].texts.at(0); }
  // The place of its value among its declared choices.
  size_t choice(std::string_view name) const;
  bool lists(std::string_view name, std::string_view text) const;

 private:
  std::map<std::string, ParamValue, std::less<>> given_;
};

}  // namespace histboost
