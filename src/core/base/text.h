#pragma once

// Numbers as text, with a decimal point whatever the process's locale.

#include <locale>
#include <optional>
#include <sstream>
#include <string>

namespace histboost {

// As printf's %g gives it, with this many significant digits.
inline std::string number_text(double number, int digits) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(digits);
  text << number;
  return text.str();
}

// Nothing, unless the whole text is one finite number.
inline std::optional<double> parse_number(const std::string& text) {
  std::istringstream input(text);
  input.imbue(std::locale::classic());
  double number = 0;
  return input >> number && input.eof() ? std::optional(number) : std::nullopt;
}

}  // namespace histboost
