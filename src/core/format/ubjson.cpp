#include "core/format/ubjson.h"

#include <type_traits>
#include <utility>

#include "core/base/error.h"
#include "core/base/math.h"

namespace histboost::format {
namespace {

// Calls use(zero) with a zero of the C++ type that stands for `type`.
template <class Use>
void with_type(NumberType type, const Use& use) {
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

// Numbers are big-endian. They pass through an unsigned word of their size, so the machine's own order does not matter.
template <class T>
using Word = std::conditional_t<
    sizeof(T) == 8, uint64_t,
    std::conditional_t<sizeof(T) == 4, uint32_t, std::conditional_t<sizeof(T) == 2, uint16_t, uint8_t>>>;

template <class T>
void store(T number, char* bytes) {
  const auto word = bit_cast<Word<T>>(number);
  for (size_t i = 0; i < sizeof word; ++i) bytes[i] = static_cast<char>(word >> 8 * (sizeof word - 1 - i));
}

template <class T>
T load(const char* bytes) {
  Word<T> word = 0;
  for (size_t i = 0; i < sizeof word; ++i) word = word << 8 | static_cast<uint8_t>(bytes[i]);
  return bit_cast<T>(word);
}

class Writer {
 public:
  std::string bytes;

  void write(const Document& document) {
    std::visit([this](const auto& value) { put(value); }, document.value);
  }

 private:
  char* extend(size_t size) {
    bytes.resize(bytes.size() + size);
    return &bytes[bytes.size() - size];
  }

  void put_length(size_t length) {
    bytes += 'L';
    store<uint64_t>(length, extend(8));
  }

  void put_text(const std::string& text) {
    put_length(text.size());
    bytes += text;
  }

  void put(std::monostate /*null*/) { bytes += 'Z'; }

  void put(const std::string& text) {
    bytes += 'S';
    put_text(text);
  }

  void put(const Numbers& numbers) {
    const auto marker = static_cast<char>(numbers.type);
    const bool is_packed = numbers.form == Numbers::Form::packed;
    if (numbers.form != Numbers::Form::single) {
      bytes += is_packed ? std::string{'[', '$', marker, '#'} : "[#";
      put_length(numbers.values.size());
    }
    with_type(numbers.type, [&](auto zero) {
      char* next = extend(numbers.values.size() * (sizeof zero + !is_packed));
      for (const double value : numbers.values) {
        if (!is_packed) *next++ = marker;
        store(static_cast<decltype(zero)>(value), next);
        next += sizeof zero;
      }
    });
  }

  void put(const Array& array) {
    bytes += "[#";
    put_length(array.items.size());
    for (const Document& item : array.items) write(item);
  }

  void put(const Object& object) {
    bytes += '{';
    for (size_t i = 0; i < object.items.size(); ++i) {
      put_text(object.keys[i]);
      write(object.items[i]);
    }
    bytes += '}';
  }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : rest_(bytes) {}

  bool at_end() const { return rest_.empty(); }

  Document read(size_t depth) {
    if (depth > kMostNesting) fail("It is damaged: it is nested too deeply.");
    switch (const char marker = take_byte()) {
      case 'Z':
        return {};
      case 'T':
      case 'F':
        return Numbers{Numbers::Form::single, NumberType::uint8, {marker == 'T' ? 1.0 : 0.0}};
      case 'C':
        return std::string(take(1));
      case 'S':
        return take_text();
      case '[':
        return skip('$') ? take_packed() : take_array(depth);
      case '{':
        return take_object(depth);
      default:
        return take_exactly(Numbers::Form::single, marker, 1);
    }
  }

 private:
  std::string_view take(size_t size) {
    if (size > rest_.size()) fail("It is cut short.");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  char take_byte() { return take(1).front(); }

  bool skip(char marker) {
    const bool is_next = !rest_.empty() && rest_.front() == marker;
    if (is_next) rest_.remove_prefix(1);
    return is_next;
  }

  Numbers take_numbers(Numbers::Form form, char marker, size_t count) {
    Numbers numbers{form, static_cast<NumberType>(marker), {}};
    with_type(numbers.type, [&](auto zero) {
      const char* bytes = take(count * sizeof zero).data();
      numbers.values.resize(count);
      for (size_t i = 0; i < count; ++i) numbers.values[i] = load<decltype(zero)>(bytes + i * sizeof zero);
    });
    return numbers;
  }

  // As text, if a double would round any of them.
  Document take_exactly(Numbers::Form form, char marker, size_t count) {
    const char* bytes = rest_.data();
    Numbers numbers = take_numbers(form, marker, count);
    if (numbers.type != NumberType::int64 || are_exact_integers(numbers.values)) return numbers;
    Array texts;
    for (size_t i = 0; i < count; ++i) texts.items.emplace_back(std::to_string(load<int64_t>(bytes + 8 * i)));
    return form == Numbers::Form::single ? texts.items[0] : Document(std::move(texts));
  }

  // Whatever is counted takes at least a byte.
  size_t take_length() {
    const Numbers length = take_numbers(Numbers::Form::single, take_byte(), 1);
    if (is_real(length.type) || length.values[0] < 0) fail("It is damaged: a length is not a count.");
    if (length.values[0] > static_cast<double>(rest_.size())) fail("It is cut short.");
    return static_cast<size_t>(length.values[0]);
  }

  std::string take_text() { return std::string(take(take_length())); }

  Document take_packed() {
    const char marker = take_byte();
    if (take_byte() != '#') fail("It is damaged: an array has a type but no length.");
    return take_exactly(Numbers::Form::packed, marker, take_length());
  }

  // A container either states its length or ends with a marker.
  template <class TakeItem>
  void take_items(char end, const TakeItem& take_item) {
    if (skip('#')) {
      for (size_t left = take_length(); left > 0; --left) take_item();
    } else {
      while (!skip(end)) take_item();
    }
  }

  Array take_array(size_t depth) {
    Array array;
    take_items(']', [&] { array.items.push_back(read(depth + 1)); });
    return array;
  }

  Object take_object(size_t depth) {
    Object object;
    take_items('}', [&] {
      object.keys.push_back(take_text());
      object.items.push_back(read(depth + 1));
    });
    return object;
  }

  std::string_view rest_;
};

}  // namespace

std::string write_ubjson(const Document& document) {
  Writer writer;
  writer.write(document);
  return std::move(writer.bytes);
}

Document read_ubjson(std::string_view bytes) {
  Reader reader(bytes);
  Document document = reader.read(0);
  if (!reader.at_end()) fail("It is damaged: more follows the end of the model.");
  return document;
}

}  // namespace histboost::format
