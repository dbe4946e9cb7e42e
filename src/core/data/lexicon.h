#pragma once

// Free text, as the terms that it has. A *term* is a word, or a pair of words of which one follows the other. Pairs
// tell "not good" from "good", and stand for the words of scripts in which each character is read by itself.

#include <mutex>
#include <unordered_map>

#include "core/base/context.h"
#include "core/base/math.h"
#include "core/base/span.h"
#include "core/data/alphabet.h"
#include "core/data/schema.h"

namespace histboost {

// What a model keeps for a column of text. Its terms are numbered from 0: the words, and then the pairs.
struct Vocabulary {
  Alphabet alphabet{};
  std::vector<std::string> words{};
  std::vector<int32_t> firsts{};  // each pair's two words, in ascending order of both
  std::vector<int32_t> seconds{};
  std::vector<int32_t> counts{};  // by term, how many training texts had it
  int32_t texts = 0;              // how many there were
};

// The commonest terms of some texts, up to `most`. It has none that only one text has, and nothing of their order.
Vocabulary learn_vocabulary(Context& context, Alphabet alphabet, Span<const char* const> texts, size_t most);

// One text, as a lexicon has read it. The numbers are NaN if it is missing.
struct TermBag {
  std::vector<int32_t> terms{};  // those that are known, once each and ascending
  double words = kNaN;           // known or not
  double characters = kNaN;
  // As a vector, a text has each of its terms' rarity, divided by this to have a length of 1. That is TF-IDF.
  double norm = kNaN;

  // The sum of its terms' values, divided by the norm. It is rounded to a float, as training's own values are.
  float score(Span<const double> values) const;
};

// A vocabulary that is ready to read with. It never changes, so any threads and copies of a model can share one.
class Lexicon {
 public:
  // Throws if the vocabulary is damaged.
  explicit Lexicon(Vocabulary vocabulary);
  Lexicon(const Lexicon&) = delete;

  const Vocabulary& vocabulary() const { return vocabulary_; }
  size_t size() const { return rarities_.size(); }
  double rarity(size_t term) const { return rarities_[term]; }

  // The text is UTF-8, or null if it is missing.
  TermBag read(const char* text) const;

 private:
  int32_t find_pair(int32_t first, int32_t second) const;

  Vocabulary vocabulary_;
  WordSplitter splitter_;
  std::unordered_map<std::string_view, int32_t> terms_of_words_;
  std::vector<int32_t> pair_starts_;  // by first word
  std::vector<double> rarities_;
};

// A table's column of text, which borrows its rows' texts. It is read only once, however many passes and folds use it.
class TextColumn {
 public:
  explicit TextColumn(std::vector<const char*> texts) : texts_(std::move(texts)) {}

  // Any thread may call it, but always with the same vocabulary.
  Span<const TermBag> bags(Context& context, const Lexicon& lexicon) const;

 private:
  std::vector<const char*> texts_;
  mutable std::mutex mutex_;
  mutable std::vector<TermBag> bags_;
};

// The value for one text of a feature that is derived from it.
double derive_from_text(const DerivedFeature& feature, const TermBag& bag);

}  // namespace histboost
