#include "core/data/alphabet.h"

#include <algorithm>

#include "core/base/error.h"

namespace histboost {
namespace {

bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

// The code point that some text starts with, and its bytes. A byte that starts none is read as a space.
std::pair<int32_t, size_t> first_character(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t size = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < size) return {' ', 1};
  int32_t code = lead & (0x7f >> size);
  for (const char byte : text.substr(1, size - 1)) {
    if (!continues_character(byte)) return {' ', 1};
    code = code << 6 | (byte & 0x3f);
  }
  return {code, size};
}

}  // namespace

WordSplitter::WordSplitter(const Alphabet& alphabet) : alphabet_(alphabet) {
  const auto& [starts, roles, capitals, spellings] = alphabet;
  if (starts.empty() || starts[0] != 0 || roles.size() != starts.size() || spellings.size() != capitals.size() ||
      !std::is_sorted(starts.begin(), starts.end()) || !std::is_sorted(capitals.begin(), capitals.end())) {
    fail("The model is damaged: an alphabet is not whole.");
  }
  for (int32_t code = 0; code < 0x800; ++code) common_.push_back(find(code));
}

WordSplitter::Character WordSplitter::find(int32_t code) const {
  const auto& [starts, roles, capitals, spellings] = alphabet_;
  const auto capital = std::lower_bound(capitals.begin(), capitals.end(), code);
  return {roles[std::upper_bound(starts.begin(), starts.end(), code) - starts.begin() - 1],
          capital != capitals.end() && *capital == code ? &spellings[capital - capitals.begin()] : nullptr};
}

size_t WordSplitter::split(std::string_view text, const std::function<void(const std::string&)>& take) const {
  std::string word;
  size_t characters = 0;
  for (int32_t last_role = Alphabet::gap; !text.empty();) {
    const auto [code, size] = first_character(text);
    const auto [role, spelling] = static_cast<size_t>(code) < common_.size() ? common_[code] : find(code);
    const bool goes_on = role == Alphabet::mark || (role == Alphabet::letter && last_role == Alphabet::letter);
    if (!goes_on && !word.empty()) {
      take(word);
      word.clear();
    }
    if (role != Alphabet::mark) last_role = role;
    for (const char byte : spelling != nullptr ? std::string_view(*spelling) : text.substr(0, size)) {
      characters += continues_character(byte) ? 0 : 1;
      if (last_role != Alphabet::gap) word.push_back(byte);
    }
    text.remove_prefix(size);
  }
  if (!word.empty()) take(word);
  return characters;
}

}  // namespace histboost
