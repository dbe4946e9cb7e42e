#pragma once

// The pieces that text formats are made of: numbers, escapes and UTF-8.

#include <cstdint>
#include <string>
#include <string_view>

namespace histboost::format {

// Reads a number. Returns where it ends, which is `first` if there is none, or if it is beyond the range of doubles.
const char* scan_number(const char* first, const char* last, double& number);

void append_integer(std::string& text, int64_t number);
// As printf's %g gives it, with this many significant digits, but with R's spellings of NaN and Inf.
void append_rounded(std::string& text, double number, int digits);

// The characters that JSON escapes by a letter, and those letters.
constexpr std::string_view kEscaped = "\"\\/\b\f\n\r\t", kEscapeLetters = "\"\\/bfnrt";
// With JSON's escapes for control characters, and if `in_quotes` for quotes and backslashes too.
void append_escaped(std::string& text, std::string_view plain, bool in_quotes);

// The bytes of the first character, or 0 unless it is whole and valid UTF-8, and is not a zero byte.
size_t character_size(std::string_view text);
bool is_valid_utf8(std::string_view text);

}  // namespace histboost::format
