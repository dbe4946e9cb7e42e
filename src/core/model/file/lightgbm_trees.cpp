// Each tree is a block of `key=value` lines, where a value is a list of numbers with spaces between them.

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/format/text.h"
#include "core/model/file/lightgbm.h"

namespace histboost::model_file {
namespace {

// Without its end, or any spaces before that.
std::string_view take_line(std::string_view& text) {
  std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

class TreeBlock {
 public:
  explicit TreeBlock(std::string_view text) {
    lines_.reserve(24);
    while (!text.empty()) {
      const std::string_view line = take_line(text);
      const size_t sign = line.find('=');
      if (sign != line.npos) lines_.emplace_back(line.substr(0, sign), line.substr(sign + 1));
    }
  }

  // Empty if the key is absent.
  std::string_view text(std::string_view key) const {
    const auto found = std::find_if(lines_.begin(), lines_.end(), [&](const auto& line) { return line.first == key; });
    return found == lines_.end() ? std::string_view() : found->second;
  }

  std::vector<double> numbers(const char* key, size_t count) const {
    const std::string_view list = text(key);
    std::vector<double> values;
    values.reserve(std::min(count, list.size()));
    for (const char *first = list.data(), *last = first + list.size(); first < last; ++first) {
      const char* end = format::scan_number(first, last, values.emplace_back());
      if (end == first || std::isnan(values.back()) || (end != last && *end != ' ')) reject(key);
      first = end;
    }
    if (values.size() != count) reject(key);
    return values;
  }

  std::vector<int64_t> integers(const char* key, size_t count, double lowest, double highest) const {
    const std::vector<double> values = numbers(key, count);
    for (const double x : values) {
      if (x < lowest || x > highest || x != static_cast<double>(static_cast<int64_t>(x)))
        fail("It is damaged: ", key, " is out of range.");
    }
    return {values.begin(), values.end()};
  }

 private:
  [[noreturn]] static void reject(const char* key) { fail("It is damaged: ", key, " is absent or cut short."); }

  std::vector<std::pair<std::string_view, std::string_view>> lines_;
};

// Each set is a run of 32-bit words, with a bit for each code that goes left.
std::vector<std::vector<int32_t>> read_bit_sets(const TreeBlock& block) {
  const size_t count = block.integers("num_cat", 1, 0, 0x1p30)[0];
  if (count == 0) return {};
  const std::vector<int64_t> starts = block.integers("cat_boundaries", count + 1, 0, 0x1p26);
  if (!std::is_sorted(starts.begin(), starts.end())) fail("It is damaged: a set is absent.");
  const std::vector<int64_t> words = block.integers("cat_threshold", starts.back(), 0, UINT32_MAX);
  std::vector<std::vector<int32_t>> sets(count);
  for (size_t set = 0; set < count; ++set) {
    for (int64_t word = starts[set]; word < starts[set + 1]; ++word) {
      for (uint64_t bits = words[word]; bits != 0; bits &= bits - 1)
        sets[set].push_back(static_cast<int32_t>(32 * (word - starts[set]) + __builtin_ctzll(bits)));
    }
  }
  return sets;
}

// A split's type has a bit for sets, a bit for missing values going left, and two for what is missing: none, 0 or NaN.
// Where that is none, NaN is read as zero.
void set_threshold(Node& node, double threshold, int64_t type, LightGbmSplits& found) {
  const bool zero_goes_left = threshold >= 0;
  node.missing_left = type >> 2 == 0 ? zero_goes_left : (type & 2) != 0;
  if (node.missing_left != zero_goes_left)
    (type >> 2 == 1 ? found.needs_zero_missing : found.needs_zero_present)[node.feature] = true;
  if (!found.has_fractions[node.feature] && std::fabs(std::remainder(threshold, 0.5)) > 1e-9)
    found.has_fractions[node.feature] = true;

  // There a value goes left if it is at most the threshold, and here if it is below it.
  node.threshold = std::nextafter(threshold, HUGE_VAL);
  if (std::fabs(threshold) <= kLightGbmZero)
    node.threshold = zero_goes_left ? std::nextafter(kLightGbmZero, 1.0) : -kLightGbmZero;
  if (threshold != HUGE_VAL) return;
  // No threshold is above infinity, so all values are sent right instead.
  std::swap(node.left, node.right);
  node.missing_left = !node.missing_left;
  node.threshold = -HUGE_VAL;
}

// Its splits keep their numbers, and its leaves follow them.
Tree read_tree_block(const TreeBlock& block, LightGbmSplits& found) {
  if (block.text("is_linear") == "1") fail("It has linear leaves (linear_tree), which histboost lacks.");
  const int64_t leaves = block.integers("num_leaves", 1, 1, 0x1p30)[0], splits = leaves - 1;
  const auto by_node = [&](const char* of_splits, const char* of_leaves) {
    std::vector<double> values = block.numbers(of_splits, splits);
    for (const double x : block.numbers(of_leaves, leaves)) values.push_back(x);
    return values;
  };
  Tree tree{0, 1, 1, {}, by_node("internal_value", "leaf_value")};
  tree.nodes.resize(splits + leaves);
  const std::vector<double> covers = splits > 0 ? by_node("internal_count", "leaf_count") : std::vector{1.0};
  for (size_t i = 0; i < covers.size(); ++i) tree.nodes[i].cover = covers[i];

  // A leaf's number is written with its bits inverted.
  const auto children = [&](const char* key) {
    std::vector<int64_t> ids = block.integers(key, splits, -leaves, splits - 1);
    for (int64_t& id : ids) id = id < 0 ? splits + ~id : id;
    return ids;
  };
  const std::vector<int64_t> left = children("left_child"), right = children("right_child");
  const std::vector<int64_t> features = block.integers("split_feature", splits, 0, found.is_split.size() - 1);
  const std::vector<int64_t> types = block.integers("decision_type", splits, 0, 11);
  const std::vector<double> thresholds = block.numbers("threshold", splits);
  const std::vector<double> gains = block.numbers("split_gain", splits);
  std::vector<std::vector<int32_t>> sets = read_bit_sets(block);
  std::vector<bool> is_taken(sets.size());
  for (int64_t i = 0; i < splits; ++i) {
    Node& node = tree.nodes[i];
    node.left = static_cast<int32_t>(left[i]);
    node.right = static_cast<int32_t>(right[i]);
    node.feature = static_cast<int32_t>(features[i]);
    node.gain = gains[i];
    node.categorical = (types[i] & 1) != 0;
    found.is_split[node.feature] = true;
    if (!node.categorical) {
      set_threshold(node, thresholds[i], types[i], found);
      continue;
    }
    // In place of a threshold it has the number of its set.
    const auto set = static_cast<size_t>(std::clamp<double>(thresholds[i], 0, sets.size()));
    if (set == sets.size() || is_taken[set]) fail("It is damaged: a set is absent.");
    is_taken[set] = found.has_sets[node.feature] = true;
    node.categories = std::move(sets[set]);
  }
  return tree;
}

// The text of each tree. This leaves `text` with what follows them all.
std::vector<std::string_view> take_tree_texts(std::string_view& text) {
  std::vector<std::string_view> texts;
  const char* start = nullptr;
  for (std::string_view line; line != "end of trees";) {
    if (text.empty()) fail("It is cut short or damaged: it lacks the line \"end of trees\".");
    line = take_line(text);
    if (line.substr(0, 5) != "Tree=" && line != "end of trees") continue;
    if (start != nullptr) texts.emplace_back(start, line.data() - start);
    start = line.data();
  }
  return texts;
}

void add_flags(const LightGbmSplits& from, LightGbmSplits& to) {
  using Splits = LightGbmSplits;
  for (const auto kind : {&Splits::is_split, &Splits::has_sets, &Splits::has_fractions, &Splits::needs_zero_missing,
                          &Splits::needs_zero_present}) {
    std::transform((from.*kind).begin(), (from.*kind).end(), (to.*kind).begin(), (to.*kind).begin(), std::logical_or());
  }
}

}  // namespace

LightGbmTrees read_lightgbm_trees(Context& context, std::string_view text, size_t features, size_t outputs) {
  std::string_view rest = text;
  const std::vector<std::string_view> texts = take_tree_texts(rest);
  const std::vector<bool> none(features);
  LightGbmTrees trees{{none, none, none, none, none}, Forest(features, outputs), text.size() - rest.size()};
  constexpr size_t kBytesForNode = 40;  // a little less than is usual
  constexpr size_t kBytesForThread = 1 << 17;
  trees.forest.reserve(trees.end / kBytesForNode);
  context.shrink_for(trees.end, kBytesForThread + features);
  std::vector<LightGbmSplits> found(context.threads(), trees);
  // The threads read a wave of trees while the one before is added to the forest.
  const size_t wave = 64 * found.size();
  std::vector<Tree> read, ready;
  for (size_t first = 0; first < texts.size() + wave; first += wave, ready.swap(read)) {
    read.resize(std::min(wave, texts.size() - std::min(first, texts.size())));
    context.parallel_for(1 + read.size(), [&](size_t task, int thread) {
      if (task == 0) {
        for (const Tree& tree : ready) trees.forest.append(tree);
        return;
      }
      read[task - 1] = read_tree_block(TreeBlock(texts[first + task - 1]), found[thread]);
      read[task - 1].output = static_cast<int32_t>((first + task - 1) % outputs);
    });
  }
  for (const LightGbmSplits& own : found) add_flags(own, trees);
  if (trees.forest.size() == 0 || trees.forest.size() % outputs != 0)
    fail("It is damaged: its trees do not match its classes.");
  return trees;
}

}  // namespace histboost::model_file
