#include "core/format/ubjson.h"

#include <array>
#include <utility>

namespace histboost::format {
namespace {

// Calls add(bytes) with each piece of the encoding.
template <class Add>
class Writer {
 public:
  explicit Writer(Add add) : add_(add) {}

  void write(const Document& document) {
    std::visit([this](const auto& value) { put(value); }, document.value);
  }

 private:
  void put_marker(char marker) { add_({&marker, 1}); }

  void put_length(size_t length) {
    std::array<char, 9> bytes{'L'};
    store_big_endian<uint64_t>(length, &bytes[1]);
    add_({bytes.data(), bytes.size()});
  }

  void put_text(const std::string& text) {
    put_length(text.size());
    add_(text);
  }

  void put(std::monostate /*null*/) { put_marker('Z'); }

  void put(const std::string& text) {
    put_marker('S');
    put_text(text);
  }

  void put(const Numbers& numbers) {
    const auto marker = static_cast<char>(numbers.type());
    if (numbers.form() == Numbers::Form::packed) {
      for (const char mark : {'[', '$', marker, '#'}) put_marker(mark);
      put_length(numbers.size());
      return add_(numbers.bytes());
    }
    if (numbers.form() == Numbers::Form::listed) add_("[#"), put_length(numbers.size());
    for (size_t at = 0, size = size_of(numbers.type()); at < numbers.bytes().size(); at += size) {
      put_marker(marker);
      add_(numbers.bytes().substr(at, size));
    }
  }

  void put(const Array& array) {
    add_("[#");
    put_length(array.items.size());
    for (const Document& item : array.items) write(item);
  }

  void put(const Object& object) {
    put_marker('{');
    for (size_t i = 0; i < object.items.size(); ++i) {
      put_text(object.keys[i]);
      write(object.items[i]);
    }
    put_marker('}');
  }

  Add add_;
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

  std::string_view find_text(std::initializer_list<std::string_view> objects, std::string_view key) {
    const auto enter = [&] { return skip('{') && !skip('#'); };
    for (const std::string_view name : objects) {
      if (!enter() || skip('}') || take(take_length()) != name) return {};
    }
    if (!enter()) return {};
    for (; !skip('}'); read(objects.size() + 1)) {
      if (take(take_length()) == key) return skip('S') ? take(take_length()) : std::string_view();
    }
    return {};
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
    const auto type = static_cast<NumberType>(marker);
    return Numbers::borrow(form, type, take(count * size_of(type)));
  }

  // As text, if a double would round any of them.
  Document take_exactly(Numbers::Form form, char marker, size_t count) {
    Numbers numbers = take_numbers(form, marker, count);
    if (numbers.type() != NumberType::int64) return numbers;
    const std::vector<int64_t> values = numbers.as<int64_t>();
    if (std::all_of(values.begin(), values.end(), is_exact_integer)) return numbers;
    Array texts;
    for (const int64_t value : values) texts.items.emplace_back(std::to_string(value));
    return form == Numbers::Form::single ? texts.items[0] : Document(std::move(texts));
  }

  // Whatever is counted takes at least a byte.
  size_t take_length() {
    const auto type = static_cast<NumberType>(take_byte());
    const double length = with_type(type, [&](auto zero) {
      return static_cast<double>(load_big_endian<decltype(zero)>(take(sizeof zero).data()));
    });
    if (is_real(type) || length < 0) fail("It is damaged: a length is not a count.");
    if (length > static_cast<double>(rest_.size())) fail("It is cut short.");
    return static_cast<size_t>(length);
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
    Object& members = open_[depth];
    take_items('}', [&] {
      members.keys.push_back(take_text());
      members.items.push_back(read(depth + 1));
    });
    return members.take();
  }

  std::string_view rest_;
  std::array<Object, kMostNesting + 1> open_;
};

}  // namespace

size_t ubjson_size(const Document& document) {
  size_t size = 0;
  Writer([&](std::string_view bytes) { size += bytes.size(); }).write(document);
  return size;
}

void write_ubjson(const Document& document, char* to) {
  Writer([&](std::string_view bytes) { to = std::copy_n(bytes.data(), bytes.size(), to); }).write(document);
}

std::string write_ubjson(const Document& document) {
  std::string bytes(ubjson_size(document), 0);
  write_ubjson(document, bytes.data());
  return bytes;
}

void write_ubjson(const Document& document, const std::function<void(std::string_view)>& add) {
  Writer([&](std::string_view bytes) { add(bytes); }).write(document);
}

bool is_ubjson_object(std::string_view bytes) {
  return bytes.size() >= 2 && bytes[0] == '{' && std::string_view("iUIlL#").find(bytes[1]) != std::string_view::npos;
}

Document read_ubjson(std::string_view bytes) {
  Reader reader(bytes);
  Document document = reader.read(0);
  if (!reader.at_end()) fail("It is damaged: more follows the end of the model.");
  return document;
}

std::string_view find_early_text(std::string_view bytes, std::initializer_list<std::string_view> objects,
                                 std::string_view key) {
  return Reader(bytes).find_text(objects, key);
}

}  // namespace histboost::format
