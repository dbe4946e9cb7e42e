#pragma once

#include <optional>

#include "core/format/document.h"

namespace histboost::format {

// A part of a document that is not trusted, with the key that led to it. Each reader throws, naming that key, unless
// the part is what was asked for. An absent part reads as an empty array. The document must outlive it.
class Field {
 public:
  explicit Field(const Document* document, std::string key = "") : document_(document), key_(std::move(key)) {}

  template <class Value>
  const Value* get() const {
    return document_ != nullptr ? std::get_if<Value>(&document_->value) : nullptr;
  }
  bool exists() const { return document_ != nullptr && get<std::monostate>() == nullptr; }
  Field operator[](const std::string& key) const;
  // The same, if it is there and is an object.
  Field object(const std::string& key) const;
  // Of an array, other than one of Numbers, or an object.
  std::vector<Field> items() const;

  std::string text() const;
  // XGBoost writes its settings as text: a whole number such as "3", or others such as "0.5" and "[5E-1,2E0]".
  size_t count(size_t least, size_t most, std::optional<size_t> fallback = {}) const;
  std::vector<double> setting() const;

  // These throw unless there are `size` of them, if that is given. Null is NaN, and floats() are rounded to float32.
  std::vector<double> numbers(std::optional<size_t> size = {}) const;
  std::vector<double> floats(std::optional<size_t> size = {}) const;
  std::vector<int32_t> indices(std::optional<size_t> size = {}) const;

  [[noreturn]] void reject(const char* fault) const;

 private:
  const Document* document_;
  std::string key_;
};

}  // namespace histboost::format
