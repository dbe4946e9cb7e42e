#pragma once

// What a model file holds, whichever way it is encoded.

#include <cstddef>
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

struct Document;

struct Array {
  std::vector<Document> items;
};

struct Object {
  std::vector<std::string> keys;
  std::vector<Document> items;
};

struct Document {
  std::variant<std::monostate, bool, Numbers, std::string, Array, Object> value;
};

}  // namespace histboost::format
