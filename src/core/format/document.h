#pragma once

// What a model file holds, whichever way it is encoded.

#include <algorithm>
#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace histboost::format {

// A model is about ten levels deep. The limit keeps a reader's recursion off the end of the stack.
constexpr size_t kMostNesting = 64;

// The types of number, as UBJSON marks them.
enum class NumberType : char {
  int8 = 'i',
  uint8 = 'U',
  int16 = 'I',
  int32 = 'l',
  int64 = 'L',
  float32 = 'd',
  float64 = 'D'
};

inline bool is_real(NumberType type) { return type == NumberType::float32 || type == NumberType::float64; }

struct Numbers {
  // XGBoost wants each of its arrays in one particular form: `packed` states the type once, `listed` for each number.
  enum class Form { single, listed, packed };

  Form form;
  NumberType type;
  std::vector<double> values;
};

// A document has any larger integer as text.
inline bool are_exact_integers(const std::vector<double>& values) {
  return std::all_of(values.begin(), values.end(), [](double x) { return -0x1p53 < x && x < 0x1p53; });
}

struct Document;

struct Array {
  std::vector<Document> items;
};

struct Object {
  std::vector<std::string> keys;
  std::vector<Document> items;
};

struct Document {
  std::variant<std::monostate, Numbers, std::string, Array, Object> value;

  Document() = default;
  template <class Value, class = std::enable_if_t<std::is_constructible_v<decltype(value), Value>>>
  Document(Value given) : value(std::move(given)) {}

  // For writing: an object's member, which is added if it is new. Field is for reading.
  Document& operator[](std::string_view key) {
    if (!std::holds_alternative<Object>(value)) value = Object{};
    auto& [keys, items] = std::get<Object>(value);
    const size_t place = std::find(keys.begin(), keys.end(), key) - keys.begin();
    if (place == keys.size()) keys.emplace_back(key);
    items.resize(keys.size());
    return items[place];
  }
};

}  // namespace histboost::format
