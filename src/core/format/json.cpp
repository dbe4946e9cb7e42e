#include "core/format/json.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "core/base/buffer.h"
#include "core/format/text.h"
#include "core/format/ubjson.h"

namespace histboost::format {
namespace {

constexpr size_t kLongestNumber = 24;

char* write_float(float value, char* to) {
  const auto spell = [to](std::string_view word) { return to + word.copy(to, word.size()); };
  if (std::isnan(value)) return spell("NaN");
  if (std::isinf(value)) return spell(value < 0 ? "-Infinity" : "Infinity");
#ifdef __cpp_lib_to_chars
  return std::to_chars(to, to + kLongestNumber, value, std::chars_format::scientific).ptr;
#else
  return to + std::snprintf(to, kLongestNumber, "%.8e", value);
#endif
}

class JsonWriter {
 public:
  std::string text;

  void write(const Document& document) {
    std::visit([this](const auto& value) { put(value); }, document.value);
  }

 private:
  void put(std::monostate /*null*/) { text += "null"; }

  void put(const std::string& plain) {
    text += '"';
    append_escaped(text, plain, true);
    text += '"';
  }

  void put(const Numbers& numbers) {
    const bool is_array = numbers.form() == Numbers::Form::listed || numbers.form() == Numbers::Form::packed;
    digits_.resize(std::max(digits_.size(), numbers.size() * (kLongestNumber + 1)));
    char* next = digits_.data();
    numbers.for_each([&](size_t i, auto number) {
      if (i > 0) *next++ = ',';
      if constexpr (std::is_floating_point_v<decltype(number)>) {
        next = write_float(static_cast<float>(number), next);
      } else {
        next = std::to_chars(next, next + kLongestNumber, +number).ptr;
      }
    });
    if (is_array) text += '[';
    text.append(digits_.data(), next - digits_.data());
    if (is_array) text += ']';
  }

  void put(const Array& array) {
    text += '[';
    for (size_t i = 0; i < array.items.size(); ++i) {
      if (i > 0) text += ',';
      write(array.items[i]);
    }
    text += ']';
  }

  void put(const Object& object) {
    text += '{';
    for (size_t i = 0; i < object.items.size(); ++i) {
      if (i > 0) text += ',';
      put(object.keys[i]);
      text += ':';
      write(object.items[i]);
    }
    text += '}';
  }

  std::string digits_;
};

void append_utf8(std::string& text, uint32_t code) {
  const int more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>(std::array{0, 0xc0, 0xe0, 0xf0}[more] | code >> 6 * more);
  for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

class JsonReader {
 public:
  explicit JsonReader(std::string_view text) : next_(text.data()), end_(next_ + text.size()) {}

  Document read_whole() {
    Document document = read(1);
    skip_spaces();
    if (next_ != end_) reject("more follows the end of the model");
    return document;
  }

 private:
  Document read(size_t depth) {
    const char first = peek();
    if ((first == '[' || first == '{') && depth > kMostNesting) fail("It is damaged: it is nested too deeply.");
    if (skip('"')) return take_text();
    if (skip('[')) return take_array(depth);
    if (skip('{')) return take_object(depth);
    if (skip_word("null") || skip_word("NaN")) return {};
    if (skip_word("true") || skip_word("false"))
      return Numbers{Numbers::Form::flag, NumberType::uint8, {first == 't' ? 1.0 : 0.0}};
    return take_single_number();
  }

  [[noreturn]] static void reject(const char* fault) { fail("It is not valid JSON: ", fault, "."); }

  std::string_view rest() const { return {next_, static_cast<size_t>(end_ - next_)}; }

  // A word or a number that lacks its end may only have been cut off.
  [[noreturn]] void reject_value() const {
    if (rest().find_first_of(",]}") == std::string_view::npos) fail("It is cut short.");
    reject("a value is of no known kind");
  }

  void skip_spaces() {
    while (next_ < end_ && *next_ <= ' ' && (*next_ == ' ' || *next_ == '\n' || *next_ == '\t' || *next_ == '\r'))
      ++next_;
  }

  char peek() {
    skip_spaces();
    if (next_ == end_) fail("It is cut short.");
    return *next_;
  }

  bool skip(char mark) {
    if (peek() != mark) return false;
    ++next_;
    return true;
  }

  bool skip_word(std::string_view word) {
    if (rest().substr(0, word.size()) != word) return false;
    next_ += word.size();
    return true;
  }

  bool is_digit(const char* at) const { return at < end_ && *at >= '0' && *at <= '9'; }

  // Takes nothing unless a number is next, and is smaller than any integer that a double would round.
  bool take_small_number(double& number) {
    const bool is_negative = peek() == '-';
    if (!is_digit(next_ + (is_negative ? 1 : 0))) return false;
    const char* stop = scan_number(next_, end_, number);
    if (stop == next_ || !(std::fabs(number) < 0x1p53)) return false;
    next_ = stop;
    return true;
  }

  Document take_single_number() {
    const auto real = [](double value) { return Numbers{Numbers::Form::single, NumberType::float64, {value}}; };
    if (skip_word("Infinity")) return real(HUGE_VAL);
    if (skip_word("-Infinity")) return real(-HUGE_VAL);
    const char* const first = next_;
    const auto skip_digits = [&] {
      if (!is_digit(next_)) reject_value();
      while (is_digit(next_)) ++next_;
    };
    skip_word("-");
    if (!skip_word("0")) skip_digits();
    const char* const end_of_whole = next_;
    if (skip_word(".")) skip_digits();
    if (skip_word("e") || skip_word("E")) {
      if (!skip_word("-")) skip_word("+");
      skip_digits();
    }
    double number = 0;
    if (scan_number(first, next_, number) != next_) reject("a number is out of range");
    if (next_ != end_of_whole) return real(number);
    if (std::fabs(number) >= 0x1p53) return std::string(first, next_);
    if (std::fabs(number) > INT32_MAX) return real(number);
    return Numbers{Numbers::Form::single, NumberType::int32, {number}};
  }

  uint32_t take_code_unit() {
    if (rest().size() < 4) fail("It is cut short.");
    uint32_t unit = 0;
    if (std::from_chars(next_, next_ + 4, unit, 16).ptr != next_ + 4) reject("a text has an unknown escape");
    next_ += 4;
    return unit;
  }

  // After its backslash. A character beyond 16 bits is two escapes, and half of one is read as a question mark.
  void take_escape(std::string& text) {
    if (next_ == end_) fail("It is cut short.");
    if (!skip_word("u")) {
      const size_t place = kEscapeLetters.find(*next_++);
      if (place == std::string_view::npos) reject("a text has an unknown escape");
      text += kEscaped[place];
      return;
    }
    uint32_t code = take_code_unit();
    if (code >> 10 == 0xd800 >> 10)
      code = skip_word("\\u") ? 0x10000 + ((code & 0x3ff) << 10 | (take_code_unit() & 0x3ff)) : '?';
    append_utf8(text, code);
  }

  // After its first quote.
  std::string take_text() {
    const auto is_special = [](char c) { return static_cast<int8_t>(c) < 0x20 || c == '"' || c == '\\'; };
    for (std::string text;;) {
      const char* const stop = std::find_if(next_, end_, is_special);
      text.append(next_, stop - next_);
      next_ = stop;
      if (skip_word("\"")) return text;
      if (skip_word("\\")) {
        take_escape(text);
        continue;
      }
      const size_t size = character_size(rest());
      if (size < 2 && rest().size() < 4) fail("It is cut short.");
      if (size < 2) reject("a text has a control character, or is not in UTF-8");
      text.append(next_, size);
      next_ += size;
    }
  }

  template <class TakeItem>
  void take_items(char end, const TakeItem& take_item) {
    if (skip(end)) return;
    for (take_item(); skip(',');) take_item();
    if (!skip(end)) reject("a comma or a bracket is absent");
  }

  Document take_array(size_t depth) {
    const char* const first = next_;
    numbers_.clear();
    for (double number = 0; take_small_number(number);) {
      numbers_.push_back(number);
      if (skip(']')) return Numbers{Numbers::Form::listed, NumberType::float64, numbers_};
      if (!skip(',')) break;
    }
    next_ = first;
    Array array;
    take_items(']', [&] { array.items.push_back(read(depth + 1)); });
    return array;
  }

  Object take_object(size_t depth) {
    Object& members = open_[depth];
    take_items('}', [&] {
      if (!skip('"')) reject("a key is not in quotes");
      members.keys.push_back(take_text());
      if (!skip(':')) reject("a key has no colon");
      members.items.push_back(read(depth + 1));
    });
    return members.take();
  }

  const char* next_;
  const char* end_;
  std::vector<double> numbers_;
  std::array<Object, kMostNesting + 1> open_;
};

}  // namespace

std::string write_json(const Document& document) {
  JsonWriter writer;
  writer.text.reserve(2 * ubjson_size(document));  // which is seldom too little
  advise_huge_pages(writer.text.data(), writer.text.capacity());
  writer.write(document);
  return std::move(writer.text);
}

Document read_json(std::string_view text) { return JsonReader(text).read_whole(); }

}  // namespace histboost::format
