#pragma once

#include <cmath>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/format/document.h"

namespace histboost::format {

// A part of a document that is not trusted, with the key that led to it. Each reader throws, naming that key, unless
// the part is what was asked for. An absent part reads as an empty array. The document and the key must
// outlive it.
class Field {
 public:
  explicit Field(const Document* document, std::string_view key = {}) : document_(document), key_(key) {}

  template <class Value>
  const Value* get() const {
    return document_ != nullptr ? std::get_if<Value>(&document_->value) : nullptr;
  }
  bool exists() const { return document_ != nullptr && get<std::monostate>() == nullptr; }
  Field operator[](std::string_view key) const {
    const auto* object = get<Object>();
    for (size_t i = 0; object != nullptr && i < object->keys.size(); ++i) {
      if (object->keys[i] == key) return Field(&object->items[i], key);
    }
    return Field(nullptr, key);
  }

  // The same, if it is there and is an object.
  Field object(std::string_view key) const {
    Field member = (*this)[key];
    if (member.get<Object>() == nullptr) member.reject("is absent or is not an object");
    return member;
  }

  // Of an array, other than one of Numbers, or an object.
  std::vector<Field> items() const {
    std::vector<Field> fields;
    if (!exists()) return fields;
    if (get<Array>() == nullptr && get<Object>() == nullptr) reject("is of the wrong kind");
    const std::vector<Document>& own = get<Array>() ? get<Array>()->items : get<Object>()->items;
    fields.reserve(own.size());
    for (const Document& item : own) fields.emplace_back(&item, key_);
    return fields;
  }

  const std::string& text() const {
    if (get<std::string>() == nullptr) reject(exists() ? "is not text" : "is absent");
    return *get<std::string>();
  }

  // XGBoost writes its settings as text: a whole number such as "3", or others such as "0.5" and "[5E-1,2E0]".
  size_t count(size_t least, size_t most, std::optional<size_t> fallback = {}) const {
    if (!exists() && fallback) return *fallback;
    const double x = parse_number(text()).value_or(-1);
    if (x >= least && x <= most && x == std::floor(x)) return static_cast<size_t>(x);
    fail("`", key_, "` must be a whole number from ", least, " to ", most, ", not ", text().substr(0, 40), ".");
  }

  std::vector<double> setting() const {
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

  // These throw unless there are `size` of them, if that is given. Null is NaN, and floats() are rounded to float32.
  std::vector<double> numbers(std::optional<size_t> size = {}) const {
    const auto* own = get<Numbers>();
    std::vector<double> values = own != nullptr ? own->as<double>() : std::vector<double>();
    for (const Field& item : own != nullptr ? std::vector<Field>() : items()) {
      const auto* number = item.get<Numbers>();
      if (item.exists() && (number == nullptr || number->size() != 1)) reject("is not an array of numbers");
      values.push_back(NAN);
      if (number != nullptr) number->copy_to(&values.back());
    }
    check_size(values.size(), size);
    return values;
  }

  std::vector<double> floats(std::optional<size_t> size = {}) const {
    std::vector<double> values = numbers(size);
    for (double& value : values) value = static_cast<float>(value);
    return values;
  }

  std::vector<int32_t> indices(std::optional<size_t> size = {}) const {
    if (const auto* own = get<Numbers>(); own != nullptr && fits_int32(own->type())) {
      check_size(own->size(), size);
      return own->as<int32_t>();
    }
    const std::vector<double> values = numbers(size);
    for (const double x : values) {
      if (!(x >= INT32_MIN && x <= INT32_MAX) || x != static_cast<int32_t>(x)) reject("has a number that is no index");
    }
    return {values.begin(), values.end()};
  }

  [[noreturn]] void reject(const char* fault) const { fail("It is damaged: ", key_, " ", fault, "."); }

 private:
  void check_size(size_t found, std::optional<size_t> wanted) const {
    if (wanted && found != wanted) reject("is absent or has the wrong length");
  }

  const Document* document_;
  std::string_view key_;
};

}  // namespace histboost::format
