#include "core/format/base64.h"

#include <algorithm>

#include "core/base/buffer.h"
#include "core/format/numbers.h"

namespace histboost::format {
namespace {

// The 64 digits, and then the marks for runs.
constexpr std::string_view kSymbols =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_!#$%&()*+,.;=?@^";
constexpr size_t kLongestRun = 17;

char symbol_of_run(size_t zeros) { return kSymbols[zeros > 1 ? 62 + zeros : 0]; }

// For each 12 bits, their two symbols, and a bit for each digit that is zero.
struct DigitPair {
  std::array<char, 2> symbols;
  uint16_t zeros;
};
constexpr auto kDigitPairs = [] {
  std::array<DigitPair, 4096> pairs{};
  for (size_t i = 0; i < pairs.size(); ++i)
    pairs[i] = {{kSymbols[i / 64], kSymbols[i % 64]}, static_cast<uint16_t>((i / 64 == 0) + 2 * (i % 64 == 0))};
  return pairs;
}();

// For each character, the first of the digits that it stands for, and their number.
constexpr uint8_t kNoDigit = 0x80;  // for a character that is no symbol
struct Meanings {
  std::array<uint8_t, 256> digits, counts;
};
constexpr Meanings kMeanings = [] {
  Meanings meanings{};
  for (size_t c = 0; c < 256; ++c) {
    const size_t place = kSymbols.find(static_cast<char>(c));
    const bool is_run = place >= 64 && place < kSymbols.size();
    meanings.digits[c] = place < 64 ? place : is_run ? 0 : kNoDigit;
    meanings.counts[c] = is_run ? place - 62 : 1;
  }
  return meanings;
}();

// Writes the 64 symbols of 48 bytes, and returns a bit for each that is zero.
uint64_t spell_block(const char* bytes, char* symbols) {
  uint64_t zeros = 0;
#pragma GCC unroll 8
  for (size_t word = 0; word < 8; ++word) {
    const auto bits = load_big_endian<uint64_t>(bytes + 6 * word);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; ++i) {
      const DigitPair& pair = kDigitPairs[bits >> (52 - 12 * i) & 4095];
      std::memcpy(symbols + 8 * word + 2 * i, pair.symbols.data(), 2);
      zeros |= uint64_t{pair.zeros} << (8 * word + 2 * i);
    }
  }
  return zeros;
}

// The six bits of each of eight bytes, side by side at the top of a word.
uint64_t pack_digits(uint64_t digits) {
  digits = (digits & 0x3f003f003f003f00) >> 2 | (digits & 0x003f003f003f003f);
  digits = (digits & 0x0fff00000fff0000) >> 4 | (digits & 0x00000fff00000fff);
  return (digits >> 32 << 24 | (digits & 0xffffff)) << 16;
}

}  // namespace

void Base64Writer::add(std::string_view bytes) {
  while (!bytes.empty()) {
    const size_t room = held_.size() - 2 - size_, taken = bytes.copy(&held_[size_], room);
    bytes.remove_prefix(taken);
    size_ += taken;
    if (taken == room) flush();
  }
}

void Base64Writer::finish() {
  held_[size_] = 0;  // which fills the last digit
  flush();
}

// Runs of zeros come at random, so a test of each digit would often be mispredicted. This steps from run to run.
void Base64Writer::flush() {
  std::array<char, sizeof held_ / 3 * 4 + 128> written;
  std::array<char, 128> symbols{};
  char* out = written.data();
  size_t run = zeros_;
  if (run > 0) *out++ = text_.back(), text_.pop_back();
  for (size_t first = 0; first < size_; first += kBlockBytes) {
    const size_t count = std::min<size_t>(((size_ - first) * 8 + 5) / 6, 64);
    uint64_t zeros = spell_block(&held_[first], symbols.data()) & ~uint64_t{0} >> (64 - count);
    // A lone zero is an ordinary digit, unless it may belong to a run of the next block or the last.
    zeros &= zeros << 1 | zeros >> 1 | uint64_t{1} << 63 | 1;
    if ((zeros & 1) == 0) run = 0;
    out -= run > 0 ? 1 : 0;
    size_t done = 0, last_run = 0;
    for (; zeros != 0; run = 0) {
      const size_t start = __builtin_ctzll(zeros);
      const uint64_t carried = zeros + (uint64_t{1} << start);
      std::memcpy(out, &symbols[done], 64);  // a fixed size is faster, and the excess is written over
      out += start - done;
      done = carried == 0 ? 64 : __builtin_ctzll(carried);
      for (last_run = run + done - start; last_run > kLongestRun; last_run -= kLongestRun) *out++ = kSymbols.back();
      *out++ = symbol_of_run(last_run);
      zeros &= carried;
    }
    std::memcpy(out, &symbols[done], 64);
    out += count - done;
    run = done == 64 ? last_run : 0;
  }
  text_.append(written.data(), out);
  zeros_ = run;
  size_ = 0;
}

// A part of the text at a time is spread out to a byte for each digit, and those are then packed.
std::string from_base64(std::string_view text) {
  constexpr size_t kPart = 1024;
  std::array<char, kPart * kLongestRun + 16> digits{}, packed;
  std::string bytes;
  bytes.reserve(text.size() + text.size() / 2);
  advise_huge_pages(bytes.data(), bytes.capacity());
  for (size_t count = 0; !text.empty();) {
#pragma GCC unroll 8
    for (const char symbol : text.substr(0, kPart)) {
      digits[count] = static_cast<char>(kMeanings.digits[static_cast<uint8_t>(symbol)]);
      count += kMeanings.counts[static_cast<uint8_t>(symbol)];
    }
    text.remove_prefix(std::min(text.size(), kPart));
    uint64_t all = 0;
    for (size_t word = 0; word < (count + 7) / 8; ++word) {
      const auto eight = load_big_endian<uint64_t>(&digits[8 * word]);
      store_big_endian(pack_digits(eight), &packed[6 * word]);
      all |= eight;
    }
    if ((all & kNoDigit * 0x0101010101010101ULL) != 0) fail("It is damaged: its exact state is not base64.");
    const size_t used = text.empty() ? count : count / 8 * 8;
    bytes.append(packed.data(), used * 6 / 8);
    const auto rest = load_big_endian<uint64_t>(&digits[used]);
    std::fill_n(digits.begin(), count, 0);
    store_big_endian(rest, digits.data());
    count -= used;
  }
  return bytes;
}

}  // namespace histboost::format
