#include "core/format/base64.h"

#include <array>
#include <cstdint>

#include "core/base/error.h"

namespace histboost::format {

// The 64 digits, and then the marks for runs.
constexpr std::string_view kSymbols =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_!#$%&()*+,.;=?@^";

std::string to_base64(std::string_view bytes) {
  std::string text;
  size_t zeros = 0;  // in the run that the last symbol stands for
  const auto byte = [&](size_t i) { return i < bytes.size() ? static_cast<uint8_t>(bytes[i]) : 0; };
  for (size_t bit = 0; bit < 8 * bytes.size(); bit += 6) {
    const int digit = (byte(bit / 8) << 8 | byte(bit / 8 + 1)) >> (10 - bit % 8) & 63;
    zeros = digit == 0 ? zeros % 17 + 1 : 0;
    if (zeros > 1) text.pop_back();
    text += kSymbols[zeros > 1 ? 62 + zeros : digit];
  }
  return text;
}

std::string from_base64(std::string_view text) {
  std::array<uint8_t, 256> places{};  // counted from 1
  for (size_t i = 0; i < kSymbols.size(); ++i) places[static_cast<uint8_t>(kSymbols[i])] = i + 1;
  std::string bytes;
  uint32_t bits = 0;
  int held = 0;
  for (const char symbol : text) {
    const int place = places[static_cast<uint8_t>(symbol)] - 1;
    if (place < 0) fail("It is damaged: its exact state is not base64.");
    for (int digits = place < 64 ? 1 : place - 62; digits > 0; --digits) {
      bits = bits << 6 | (place < 64 ? place : 0);
      held += 6;
      if (held >= 8) bytes += static_cast<char>(bits >> (held -= 8));
    }
  }
  return bytes;
}

}  // namespace histboost::format
