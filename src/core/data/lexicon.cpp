#include "core/data/lexicon.h"

#include <cmath>
#include <map>
#include <numeric>

#include "core/base/error.h"

namespace histboost {
namespace {

template <class T>
void sort_distinct(std::vector<T>& values) {
  std::sort(values.begin(), values.end());
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

// Some texts as runs of numbers, each of which stands for a word.
struct NumberedTexts {
  std::unordered_map<std::string, int32_t> numbers;
  std::vector<int32_t> counts;  // by number, of the texts that have it
  std::vector<std::vector<int32_t>> runs;
};

NumberedTexts number_words(Context& context, const WordSplitter& splitter, Span<const char* const> texts) {
  NumberedTexts found;
  std::vector<size_t> last_texts;
  for (const char* text : texts) {
    context.checkpoint();
    std::vector<int32_t>& run = found.runs.emplace_back();
    splitter.split(text, [&](const std::string& word) {
      const auto [entry, is_new] = found.numbers.try_emplace(word, found.numbers.size());
      if (is_new) found.counts.push_back(0), last_texts.push_back(0);
      if (std::exchange(last_texts[entry->second], found.runs.size()) != found.runs.size())
        ++found.counts[entry->second];
      run.push_back(entry->second);
    });
  }
  return found;
}

struct WordPair {
  int32_t first;
  int32_t second;
  int32_t count;
};

// The pairs that two or more texts have.
std::vector<WordPair> shared_pairs(Context& context, const NumberedTexts& texts) {
  std::vector<std::vector<int32_t>> followers(texts.counts.size());
  std::vector<std::pair<int32_t, int32_t>> own;
  for (const std::vector<int32_t>& run : texts.runs) {
    context.checkpoint();
    own.clear();
    for (size_t i = 1; i < run.size(); ++i) own.emplace_back(run[i - 1], run[i]);
    sort_distinct(own);
    for (const auto& [first, second] : own) followers[first].push_back(second);
  }
  std::vector<WordPair> pairs;
  std::vector<int32_t> counts(followers.size());
  for (size_t first = 0; first < followers.size(); ++first) {
    for (const int32_t second : followers[first]) ++counts[second];
    for (const int32_t second : followers[first]) {
      const int32_t count = std::exchange(counts[second], 0);
      if (count > 1) pairs.push_back({static_cast<int32_t>(first), second, count});
    }
  }
  return pairs;
}

// The count that a term needs, so that no more than `most` have it.
int32_t least_count(std::vector<int32_t> counts, const std::vector<WordPair>& pairs, size_t most) {
  for (const WordPair& pair : pairs) counts.push_back(pair.count);
  std::sort(counts.begin(), counts.end(), std::greater());
  return counts.size() > most ? counts[most] + 1 : 2;
}

}  // namespace

Vocabulary learn_vocabulary(Context& context, Alphabet alphabet, Span<const char* const> texts, size_t most) {
  Vocabulary vocabulary{std::move(alphabet)};
  vocabulary.texts = static_cast<int32_t>(texts.size());
  const NumberedTexts found = number_words(context, WordSplitter(vocabulary.alphabet), texts);
  const std::vector<WordPair> pairs = shared_pairs(context, found);
  const int32_t least = least_count(found.counts, pairs, most);

  std::map<std::string_view, int32_t> kept_words;
  for (const auto& [word, number] : found.numbers) {
    if (found.counts[number] >= least) kept_words.emplace(word, number);
  }
  std::vector<int32_t> terms(found.counts.size());
  for (const auto& [word, number] : kept_words) {
    terms[number] = static_cast<int32_t>(vocabulary.words.size());
    vocabulary.words.emplace_back(word);
    vocabulary.counts.push_back(found.counts[number]);
  }
  // Each word of a pair is at least as common as the pair, and so has been kept.
  std::map<std::pair<int32_t, int32_t>, int32_t> kept_pairs;
  for (const auto& [first, second, count] : pairs) {
    if (count >= least) kept_pairs[{terms[first], terms[second]}] = count;
  }
  for (const auto& [words, count] : kept_pairs) {
    vocabulary.firsts.push_back(words.first);
    vocabulary.seconds.push_back(words.second);
    vocabulary.counts.push_back(count);
  }
  return vocabulary;
}

float TermBag::score(Span<const double> values) const {
  double sum = 0;
  for (const int32_t term : terms) sum += values[term];
  return static_cast<float>(sum / norm);
}

Lexicon::Lexicon(Vocabulary vocabulary) : vocabulary_(std::move(vocabulary)), splitter_(vocabulary_.alphabet) {
  const auto require = [](bool condition) {
    if (!condition) fail("The model is damaged: a vocabulary is not whole.");
  };
  const auto& [alphabet, words, firsts, seconds, counts, texts] = vocabulary_;
  require(seconds.size() == firsts.size() && counts.size() == words.size() + firsts.size());
  terms_of_words_.reserve(words.size());
  for (size_t term = 0; term < words.size(); ++term) terms_of_words_.emplace(words[term], term);
  pair_starts_.resize(words.size() + 1);
  for (size_t i = 0; i < firsts.size(); ++i) {
    require(static_cast<size_t>(firsts[i]) < words.size() && static_cast<size_t>(seconds[i]) < words.size());
    require(i == 0 || std::pair(firsts[i - 1], seconds[i - 1]) < std::pair(firsts[i], seconds[i]));
    ++pair_starts_[firsts[i] + 1];
  }
  std::partial_sum(pair_starts_.begin(), pair_starts_.end(), pair_starts_.begin());
  for (const int32_t count : counts) {
    require(count > 0 && count <= texts);
    rarities_.push_back(1 + math::log(static_cast<double>(texts) / count));
  }
}

// The pair's term, or -1. So is a word that is not known.
int32_t Lexicon::find_pair(int32_t first, int32_t second) const {
  if (first < 0 || second < 0) return -1;
  const auto all = vocabulary_.seconds.begin(), end = all + pair_starts_[first + 1];
  const auto found = std::lower_bound(all + pair_starts_[first], end, second);
  return found != end && *found == second ? static_cast<int32_t>(vocabulary_.words.size() + (found - all)) : -1;
}

TermBag Lexicon::read(const char* text) const {
  if (text == nullptr) return {};
  std::vector<int32_t> terms;
  double words = 0;
  int32_t last = -1;
  const size_t characters = splitter_.split(text, [&](const std::string& word) {
    const auto found = terms_of_words_.find(word);
    const int32_t own = found == terms_of_words_.end() ? -1 : found->second;
    for (const int32_t term : {own, find_pair(last, own)}) {
      if (term >= 0) terms.push_back(term);
    }
    last = own;
    ++words;
  });
  sort_distinct(terms);
  terms.shrink_to_fit();
  double squares = 0;
  for (const int32_t term : terms) squares += rarities_[term] * rarities_[term];
  return {std::move(terms), words, static_cast<double>(characters), std::sqrt(std::max(squares, 1.0))};
}

Span<const TermBag> TextColumn::bags(Context& context, const Lexicon& lexicon) const {
  const std::lock_guard lock(mutex_);
  if (bags_.empty()) {
    std::vector<TermBag> all(texts_.size());  // kept only once it is whole, in case of an interrupt
    context.parallel_blocks(all.size(), 256, [&](size_t begin, size_t end, int) {
      for (size_t row = begin; row < end; ++row) all[row] = lexicon.read(texts_[row]);
    });
    bags_ = std::move(all);
  }
  return bags_;
}

double derive_from_text(const DerivedFeature& feature, const TermBag& bag) {
  if (std::isnan(bag.norm)) return kNaN;
  if (feature.kind == Derivation::words) return bag.words;
  if (feature.kind == Derivation::characters) return bag.characters;
  if (feature.kind == Derivation::statistic) return bag.score(feature.values);
  return std::binary_search(bag.terms.begin(), bag.terms.end(), feature.keys[0]) ? 1 : 0;
}

}  // namespace histboost
