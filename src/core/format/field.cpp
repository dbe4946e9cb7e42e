#include "core/format/field.h"

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"

namespace histboost::format {

void Field::reject(const char* fault) const { fail("It is damaged: ", key_, " ", fault, "."); }

Field Field::operator[](const std::string& key) const {
  const auto* object = get<Object>();
  for (size_t i = 0; object != nullptr && i < object->keys.size(); ++i) {
    if (object->keys[i] == key) return Field(&object->items[i], key);
  }
  return Field(nullptr, key);
}

Field Field::object(const std::string& key) const {
  Field member = (*this)[key];
  if (member.get<Object>() == nullptr) member.reject("is absent or is not an object");
  return member;
}

std::vector<Field> Field::items() const {
  std::vector<Field> fields;
  if (!exists()) return fields;
  if (get<Array>() == nullptr && get<Object>() == nullptr) reject("is of the wrong kind");
  for (const Document& item : get<Array>() ? get<Array>()->items : get<Object>()->items)
    fields.emplace_back(&item, key_);
  return fields;
}

std::string Field::text() const {
  if (get<std::string>() == nullptr) reject(exists() ? "is not text" : "is absent");
  return *get<std::string>();
}

size_t Field::count(size_t least, size_t most, std::optional<size_t> fallback) const {
  if (!exists() && fallback) return *fallback;
  const double x = parse_number(text()).value_or(-1);
  if (x >= least && x <= most && x == std::floor(x)) return static_cast<size_t>(x);
  fail("`", key_, "` must be a whole number from ", least, " to ", most, ", not ", text().substr(0, 40), ".");
}

std::vector<double> Field::setting() const {
  std::string list = text();
  for (const char mark : {'[', ']', '(', ')', ','}) std::replace(list.begin(), list.end(), mark, ' ');
  std::istringstream words(list);
  std::vector<double> values;
  for (std::string word; words >> word;) values.push_back(parse_number(word).value_or(NAN));
  if (values.empty() || std::any_of(values.begin(), values.end(), [](double x) { return std::isnan(x); })) {
    reject("is not a number");
  }
  return values;
}

std::vector<double> Field::numbers(std::optional<size_t> size) const {
  std::vector<double> values = get<Numbers>() ? get<Numbers>()->values : std::vector<double>();
  for (const Field& item : get<Numbers>() ? std::vector<Field>() : items()) {
    const auto* number = item.get<Numbers>();
    if (item.exists() && (number == nullptr || number->values.size() != 1)) reject("is not an array of numbers");
    values.push_back(number != nullptr ? number->values[0] : NAN);
  }
  if (size && values.size() != size) reject("is absent or has the wrong length");
  return values;
}

std::vector<double> Field::floats(std::optional<size_t> size) const {
  std::vector<double> values = numbers(size);
  for (double& value : values) value = static_cast<float>(value);
  return values;
}

std::vector<int32_t> Field::indices(std::optional<size_t> size) const {
  const std::vector<double> values = numbers(size);
  for (const double x : values) {
    if (!(x >= INT32_MIN && x <= INT32_MAX) || x != std::floor(x)) reject("has a number that is no index");
  }
  return {values.begin(), values.end()};
}

}  // namespace histboost::format
