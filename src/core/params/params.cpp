#include "core/params/params.h"

#include <algorithm>
#include <cmath>

#include "core/base/error.h"

namespace histboost {
namespace {

bool contains(const std::vector<std::string>& texts, std::string_view text) {
  return std::find(texts.begin(), texts.end(), text) != texts.end();
}

bool allows(const ParamSpec& spec, const ParamValue& value) {
  const auto is_in_range = [&](double x) {
    const bool is_above = spec.excludes_from ? x > spec.from : x >= spec.from;
    return is_above && x <= spec.to && std::isfinite(x) && (!spec.is_whole || x == std::floor(x));
  };
  const auto is_choice = [&](const std::string& text) { return spec.choices.empty() || contains(spec.choices, text); };
  if ((spec.kind == "number" || spec.kind == "flag") && value.numbers.size() != 1) return false;
  if (!spec.fallback.texts.empty() && value.texts.size() != 1) return false;
  return std::all_of(value.numbers.begin(), value.numbers.end(), is_in_range) &&
         std::all_of(value.texts.begin(), value.texts.end(), is_choice);
}

}  // namespace

const ParamSpec& param_spec(std::string_view name) {
  static const auto by_name = [] {
    std::map<std::string_view, const ParamSpec*> specs;
    for (const ParamSpec& spec : param_specs()) specs[spec.name] = &spec;
    return specs;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) fail("There is no parameter called `", name, "`.");
  return *found->second;
}

void Params::set(const std::string& name, ParamValue value) {
  if (!allows(param_spec(name), value)) fail("`", name, "` must be one of the values that ?xgb.params lists for it.");
  given_[name] = std::move(value);
}

const ParamValue& Params::operator[](std::string_view name) const {
  if (const auto found = given_.find(name); found != given_.end()) return found->second;
  const ParamSpec& spec = param_spec(name);
  const auto& [when, other] = spec.exception;
  return !when.empty() && (when == text("booster") || when == text("objective")) ? other : spec.fallback;
}

size_t Params::choice(std::string_view name) const {
  const std::vector<std::string>& choices = param_spec(name).choices;
  return std::find(choices.begin(), choices.end(), text(name)) - choices.begin();
}

bool Params::lists(std::string_view name, std::string_view text) const { return contains((*this)[name].texts, text); }

}  // namespace histboost
