#include "core/format/json_text.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdio>

#include "core/base/error.h"

namespace histboost::format {
namespace {

using Digits = std::array<char, 24>;

void append_float(float value, std::string& text) {
  if (!std::isfinite(value)) {
    text += std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
    return;
  }
  Digits digits;
#ifdef __cpp_lib_to_chars
  char* end = std::to_chars(digits.data(), digits.data() + digits.size(), value, std::chars_format::scientific).ptr;
#else
  char* end = digits.data() + std::snprintf(digits.data(), digits.size(), "%.8e", value);
#endif
  text.append(digits.data(), end);
}

void append_integer(int64_t value, std::string& text) {
  Digits digits;
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr);
}

// The place of the quote that closes the string that opens at `start`.
size_t closing_quote(std::string_view text, size_t start) {
  size_t i = start + 1;
  while (i < text.size() && text[i] != '"') i += text[i] == '\\' ? 2 : 1;
  if (i >= text.size()) fail("It is cut short.");
  return i;
}

}  // namespace

std::string json_array(const Numbers& numbers) {
  std::string text = "[";
  for (const double value : numbers.values) {
    if (text.size() > 1) text += ',';
    is_real(numbers.type) ? append_float(static_cast<float>(value), text)
                          : append_integer(static_cast<int64_t>(value), text);
  }
  return text += ']';
}

std::string standard_json(std::string_view text) {
  std::string standard;
  size_t copied = 0;
  const auto replace = [&](size_t place, std::string_view word, const char* stand_in) {
    if (place < copied || text.substr(place, word.size()) != word) return;
    standard.append(text.substr(copied, place - copied)).append(stand_in);
    copied = place + word.size();
  };
  size_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char next = text[i];
    if (next == '"') i = closing_quote(text, i);
    if (next == 'N') replace(i, "NaN", "null");
    if (next == 'I') replace(i, "Infinity", "1e300");
    // A parser that allows comments would not see the strings that this scan sees.
    if (next == '/') fail("It is not valid JSON: it has a comment or a stray slash.");
    if ((next == '[' || next == '{') && ++depth > kMostNesting) fail("It is damaged: it is nested too deeply.");
    if ((next == ']' || next == '}') && depth > 0) --depth;
  }
  if (depth > 0) fail("It is cut short.");
  return standard.append(text.substr(copied));
}

}  // namespace histboost::format
