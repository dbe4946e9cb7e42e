#pragma once

// A document's numbers. They are kept as UBJSON has them, so that reading and writing it converts nothing.

#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/base/error.h"
#include "core/base/math.h"

namespace histboost::format {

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
inline bool fits_int32(NumberType type) { return !is_real(type) && type != NumberType::int64; }

// Calls use(zero) with a zero of the C++ type that stands for `type`.
template <class Use>
auto with_type(NumberType type, const Use& use) {
  switch (type) {
    case NumberType::int8:
      return use(int8_t{});
    case NumberType::uint8:
      return use(uint8_t{});
    case NumberType::int16:
      return use(int16_t{});
    case NumberType::int32:
      return use(int32_t{});
    case NumberType::int64:
      return use(int64_t{});
    case NumberType::float32:
      return use(float{});
    case NumberType::float64:
      return use(double{});
  }
  fail("It is damaged: a value is of no type that a model can hold.");
}

inline size_t size_of(NumberType type) {
  return with_type(type, [](auto zero) { return sizeof zero; });
}

// Turns a word from the machine's byte order to big-endian, or back.
template <class Word>
Word big_endian(Word word) {
  if constexpr (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ || sizeof word == 1) return word;
  if constexpr (sizeof word == 2) return __builtin_bswap16(word);
  if constexpr (sizeof word == 4) return __builtin_bswap32(word);
  return __builtin_bswap64(word);
}

template <class T>
using WordFor = std::conditional_t<
    sizeof(T) == 8, uint64_t,
    std::conditional_t<sizeof(T) == 4, uint32_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint8_t>>>;

template <class T>
void store_big_endian(T number, char* bytes) {
  const auto word = big_endian(bit_cast<WordFor<T>>(number));
  std::memcpy(bytes, &word, sizeof word);
}

template <class T>
T load_big_endian(const char* bytes) {
  WordFor<T> word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return bit_cast<T>(big_endian(word));
}

class Numbers {
 public:
  // XGBoost wants each of its arrays in one particular form: `packed` states the type once, `listed` for each number.
  // A `flag` is a single 1 or 0 that JSON had as true or false.
  enum class Form : uint8_t { single, listed, packed, flag };

  // The numbers from at(0) to at(count - 1), each of which must fit the type.
  template <class At>
  Numbers(Form form, NumberType type, size_t count, const At& at) : form_(form), type_(type) {
    const size_t size = count * size_of(type);
    const std::shared_ptr<char[]> own(new char[size]);  // a vector would first be filled with zeros
    with_type(type, [count, at, bytes = own.get()](auto zero) {
      for (size_t i = 0; i < count; ++i) store_big_endian(static_cast<decltype(zero)>(at(i)), bytes + i * sizeof zero);
    });
    bytes_ = {own.get(), size};
    owner_ = own;
  }
  template <class T = double>
  Numbers(Form form, NumberType type, const std::vector<T>& values)
      : Numbers(form, type, values.size(), [from = values.data()](size_t i) { return from[i]; }) {}

  // The bytes must outlive these numbers and their copies.
  static Numbers borrow(Form form, NumberType type, std::string_view bytes) { return {bytes, form, type}; }

  // Some of them, which share their bytes with the whole.
  Numbers part(size_t first, size_t count) const {
    Numbers part = *this;
    part.bytes_ = bytes_.substr(first * size_of(type_), count * size_of(type_));
    return part;
  }

  Form form() const { return form_; }
  NumberType type() const { return type_; }
  size_t size() const { return bytes().size() / size_of(type_); }
  std::string_view bytes() const { return bytes_; }

  // Calls use(place, number) for each, in its own type.
  template <class Use>
  void for_each(const Use& use) const {
    with_type(type_, [use, all = bytes()](auto zero) {
      for (size_t i = 0; i < all.size() / sizeof zero; ++i)
        use(i, load_big_endian<decltype(zero)>(all.data() + i * sizeof zero));
    });
  }

  template <class T>
  void copy_to(T* to) const {
    for_each([to](size_t i, auto number) { to[i] = static_cast<T>(+number); });
  }

  template <class T>
  std::vector<T> as() const {
    std::vector<T> values(size());
    copy_to(values.data());
    return values;
  }

 private:
  Numbers(std::string_view borrowed, Form form, NumberType type) : form_(form), type_(type), bytes_(borrowed) {}

  Form form_;
  NumberType type_;
  std::string_view bytes_;
  std::shared_ptr<const void> owner_;  // null if they are borrowed
};

// A document has any larger integer as text.
inline bool is_exact_integer(int64_t number) { return -(int64_t{1} << 53) < number && number < int64_t{1} << 53; }

}  // namespace histboost::format
