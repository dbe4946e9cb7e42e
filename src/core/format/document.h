#pragma once

// What a model file holds, whichever way it is encoded.

#include <algorithm>
#include <string>
#include <variant>
#include <vector>

#include "core/format/numbers.h"

namespace histboost::format {

// A model is about ten levels deep. The limit keeps a reader's recursion off the end of the stack.
constexpr size_t kMostNesting = 64;

struct Document;

struct Array {
  std::vector<Document> items;
};

struct Object {
  std::vector<std::string> keys;
  std::vector<Document> items;

  // For a key that is known to be new.
  void add(std::string_view key, Document item);
  // Moves the members into an object of just their size. This one keeps its room, so a reader gathers the next in it.
  Object take();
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

inline void Object::add(std::string_view key, Document item) {
  keys.emplace_back(key);
  items.push_back(std::move(item));
}

inline Object Object::take() {
  Object taken{{std::make_move_iterator(keys.begin()), std::make_move_iterator(keys.end())},
               {std::make_move_iterator(items.begin()), std::make_move_iterator(items.end())}};
  keys.clear(), items.clear();
  return taken;
}

}  // namespace histboost::format
