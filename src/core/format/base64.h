#pragma once

// Base64 in its alphabet for URLs, without padding. A run of 2 to 17 zero digits is shortened to one punctuation mark,
// since small integers and round numbers are mostly zeros. JSON needs to escape none of it.

#include <array>
#include <string>
#include <string_view>

namespace histboost::format {

// Appends to a text, for bytes that come in pieces.
class Base64Writer {
 public:
  explicit Base64Writer(std::string& text) : text_(text) {}

  void add(std::string_view bytes);
  // Must follow the last piece.
  void finish();

 private:
  static constexpr size_t kBlockBytes = 48;  // which make a digit for each bit of a word

  void flush();

  std::string& text_;
  std::array<char, 128 * kBlockBytes + 2> held_{};  // the last two are only read past
  size_t size_ = 0;                                 // of what is held
  size_t zeros_ = 0;                                // in the run that the text's last symbol stands for
};

std::string from_base64(std::string_view text);

}  // namespace histboost::format
