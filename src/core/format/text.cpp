#include "core/format/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/base/text.h"

namespace histboost::format {
namespace {

// Those that a double holds exactly.
constexpr auto kPowersOfTen = [] {
  std::array<double, 23> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = 10 * powers[i - 1];
  return powers;
}();

// The first digits of a positive number, rounded, and the power of ten of the first of them.
struct Decimal {
  int64_t digits;
  int exponent;
};

// One multiplication gives the digits of most numbers. This gives up if its rounding error could change them.
std::optional<Decimal> quick_decimal(double number, int digits) {
  if (digits > 9 || number < 1e-12 || number >= kPowersOfTen[digits] - 1) return std::nullopt;
  int exponent = (std::ilogb(number) + 4096) * 1233 / 4096 - 1233;  // 1233 / 4096 is log10(2); it may be one too low
  if (exponent < digits - 1 && number * kPowersOfTen[digits - 1 - exponent] >= kPowersOfTen[digits]) ++exponent;
  const double scaled = number * kPowersOfTen[digits - 1 - exponent];
  const auto whole = static_cast<int64_t>(scaled);
  const double fraction = scaled - static_cast<double>(whole);
  if (std::fabs(fraction - 0.5) < 1e-6 || scaled < kPowersOfTen[digits - 1] || scaled > kPowersOfTen[digits] - 1)
    return std::nullopt;
  return Decimal{whole + (fraction > 0.5 ? 1 : 0), exponent};
}

// Floats often lie halfway between two decimals, so this is not rare, and takes the library's faster way if it can.
void append_by_library(std::string& text, double number, int digits) {
#ifdef __cpp_lib_to_chars
  std::array<char, 32> chars;
  text.append(chars.data(), std::to_chars(chars.data(), &chars.back(), number, std::chars_format::general, digits).ptr);
#else
  text += number_text(number, digits);
#endif
}

}  // namespace

const char* scan_number(const char* first, [[maybe_unused]] const char* last, double& number) {
  // Most numbers in a model are small integers.
  const char* const digits = first + (first < last && *first == '-' ? 1 : 0);
  const char* end = digits;
  int32_t whole = 0;
  for (; end < last && end - digits < 9 && *end >= '0' && *end <= '9'; ++end) whole = 10 * whole + (*end - '0');
  if (end > digits && (end == last || *end == ' ' || *end == ',')) {
    number = digits > first ? -static_cast<double>(whole) : whole;
    return end;
  }
#ifdef __cpp_lib_to_chars
  const std::from_chars_result result = std::from_chars(first, last, number);
  return result.ec == std::errc() ? result.ptr : first;
#else
  const std::string word(first, std::find_if(first, last, [](char c) { return c == ' ' || c == ',' || c == '\n'; }));
  char* stop = nullptr;
  number = std::strtod(word.c_str(), &stop);
  return first + (stop - word.c_str());
#endif
}

void append_integer(std::string& text, int64_t number) {
  std::array<char, 24> chars;
  text.append(chars.data(), std::to_chars(chars.data(), &chars.back(), number).ptr - chars.data());
}

void append_rounded(std::string& text, double number, int digits) {
  if (!std::isfinite(number)) {
    text += std::isnan(number) ? "NaN" : number < 0 ? "-Inf" : "Inf";
    return;
  }
  const std::optional<Decimal> decimal = quick_decimal(std::fabs(number), digits);
  if (!decimal) return append_by_library(text, number, digits);
  std::array<char, 16> own;
  std::to_chars(own.data(), &own.back(), decimal->digits);
  int count = digits;
  while (own[count - 1] == '0') --count;

  std::array<char, 32> chars{'-'};
  char* out = chars.data() + (number < 0 ? 1 : 0);
  const int exponent = decimal->exponent;
  const int before_point = exponent < -4 ? 1 : std::max(exponent + 1, 0);
  for (int i = 0; i < before_point; ++i) *out++ = own[i];
  if (before_point == 0) *out++ = '0';
  if (count > before_point) *out++ = '.';
  for (int i = exponent + 1; before_point == 0 && i < 0; ++i) *out++ = '0';
  for (int i = before_point; i < count; ++i) *out++ = own[i];
  if (exponent < -4) {
    for (const int c : {+'e', +'-', '0' - exponent / 10, '0' - exponent % 10}) *out++ = static_cast<char>(c);
  }
  text.append(chars.data(), out - chars.data());
}

void append_escaped(std::string& text, std::string_view plain, bool in_quotes) {
  const auto is_special = [in_quotes](char c) {
    return static_cast<uint8_t>(c) < 0x20 || (in_quotes && (c == '"' || c == '\\'));
  };
  for (;;) {
    const size_t size = std::find_if(plain.begin(), plain.end(), is_special) - plain.begin();
    text.append(plain.substr(0, size));
    if (size == plain.size()) return;
    const char special = plain[size];
    plain.remove_prefix(size + 1);
    text += '\\';
    if (const size_t place = kEscaped.find(special); place != std::string_view::npos) {
      text += kEscapeLetters[place];
    } else {
      text += {'u', '0', '0', "01"[special / 16], "0123456789abcdef"[special % 16]};
    }
  }
}

size_t character_size(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? static_cast<uint8_t>(text[i]) : 0; };
  const int lead = byte(0);
  const size_t size = lead < 0x80   ? lead > 0
                      : lead < 0xc2 ? 0
                      : lead < 0xe0 ? 2
                      : lead < 0xf0 ? 3
                      : lead < 0xf5 ? 4
                                    : 0;
  for (size_t i = 1; i < size; ++i) {
    if (byte(i) >> 6 != 2) return 0;
  }
  const int start = lead << 8 | byte(1);  // which shows forms that are too long or too high, and surrogates
  const bool is_barred =
      (size == 3 && (start < 0xe0a0 || start >> 5 == 0xeda0 >> 5)) || (size == 4 && (start < 0xf090 || start > 0xf48f));
  return is_barred ? 0 : size;
}

bool is_valid_utf8(std::string_view text) {
  while (const size_t size = character_size(text)) text.remove_prefix(size);
  return text.empty();
}

}  // namespace histboost::format
