#pragma once

// Splits text into words, without regard to case. The core has no database of Unicode, so a model keeps what R has
// told it of each character.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace histboost {

struct Alphabet {
  // A word is a run of letters. A character that stands `alone` is a word by itself, as in scripts that are written
  // without spaces. A mark, such as a combining accent, goes on with any word. Model files hold these by number.
  enum Role : int32_t { gap, letter, alone, mark };

  std::vector<int32_t> starts{};         // the first code point of each run that has one role, ascending from 0
  std::vector<int32_t> roles{};          // by run
  std::vector<int32_t> capitals{};       // the code points that are spelt otherwise in words, ascending
  std::vector<std::string> spellings{};  // by capital
};

// It borrows the alphabet.
class WordSplitter {
 public:
  // Throws if the alphabet is damaged.
  explicit WordSplitter(const Alphabet& alphabet);

  // Calls take() with each word in turn, and returns the number of characters. Bytes that are not UTF-8 are gaps.
  size_t split(std::string_view text, const std::function<void(const std::string& word)>& take) const;

 private:
  struct Character {
    int32_t role;
    const std::string* spelling;  // or null for its own
  };

  Character find(int32_t code) const;

  const Alphabet& alphabet_;
  std::vector<Character> common_;  // by code point, so that most text needs no search
};

}  // namespace histboost
