#include "core/data/libsvm.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "core/base/error.h"

namespace histboost {
namespace {

using Text = std::string_view;

constexpr uint64_t kMostQueryId = uint64_t{1} << 53;  // Beyond this, doubles would merge neighbouring ids.
constexpr size_t kMostCount = std::numeric_limits<int32_t>::max();

bool take_prefix(Text& text, Text prefix) {
  const bool found = text.substr(0, prefix.size()) == prefix;
  if (found) text.remove_prefix(prefix.size());
  return found;
}

template <class Test>
Text take_until(Text& text, const Test& is_end) {
  const Text taken = text.substr(0, std::find_if(text.begin(), text.end(), is_end) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

Text take_line(Text& text) {
  const Text line = take_until(text, [](char c) { return c == '\n' || c == '\r'; });
  take_prefix(text, "\r");
  take_prefix(text, "\n");
  return line;
}

// Empty at the end of the line.
Text take_word(Text& line) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  take_until(line, [&](char c) { return !is_space(c); });
  return take_until(line, is_space);
}

std::pair<Text, std::optional<Text>> split_at_colon(Text word) {
  const size_t colon = word.find(':');
  if (colon == Text::npos) return {word, std::nullopt};
  return {word.substr(0, colon), word.substr(colon + 1)};
}

// Short and printable, since the file may not be text at all.
std::string excerpt(Text word) {
  constexpr size_t kLongest = 30;
  std::string shown(word.substr(0, kLongest));
  const auto is_unprintable = [](char c) { return c < ' ' || c > '~'; };
  std::replace_if(shown.begin(), shown.end(), is_unprintable, '?');
  return '"' + shown + (word.size() > kLongest ? "...\"" : "\"");
}

class Parser {
 public:
  explicit Parser(IndexBase base) : base_(base) {}

  void read_line(Text line) {
    ++line_number_;
    line = line.substr(0, line.find('#'));
    const Text first = take_word(line);
    if (first.empty()) return;
    read_label(first);

    Text word = take_word(line);
    if (check_consistent(has_query_ids_, take_prefix(word, "qid:"), "row must have a qid")) {
      rows_.query_ids.push_back(static_cast<double>(whole_number(word, "qid", kMostQueryId)));
      word = take_word(line);
    }

    entries_.clear();
    for (; !word.empty(); word = take_word(line)) read_entry(word);
    end_row();
  }

  LibsvmRows finish() && {
    if (rows_.columns.empty()) return std::move(rows_);
    const auto [lowest, highest] = std::minmax_element(rows_.columns.begin(), rows_.columns.end());
    const int32_t first = base_ == IndexBase::one || (base_ == IndexBase::detect && *lowest > 0) ? 1 : 0;
    rows_.n_features = *highest + 1 - first;
    for (int32_t& column : rows_.columns) column -= first;
    return std::move(rows_);
  }

 private:
  void read_label(Text word) {
    const auto [label, weight] = split_at_colon(word);
    rows_.labels.push_back(number(label, "label"));
    if (!std::isfinite(rows_.labels.back())) refuse("the label ", excerpt(label), " is not finite");
    check_consistent(has_weights_, weight.has_value(), "label must have a weight");
    if (!weight) return;
    rows_.weights.push_back(number(*weight, "weight"));
    if (!std::isfinite(rows_.weights.back()) || rows_.weights.back() < 0) {
      refuse("the weight ", excerpt(*weight), " is negative or not finite");
    }
  }

  void read_entry(Text word) {
    const auto [index, value] = split_at_colon(word);
    const auto column = static_cast<int32_t>(whole_number(index, "index", kMostLibsvmIndex));
    if (column == 0 && base_ == IndexBase::one) refuse("there is an index 0, but indexing_mode says to count from 1");
    check_consistent(has_values_, value.has_value(), "index must have a value");
    entries_.emplace_back(column, value ? number(*value, "value") : 1);
  }

  void end_row() {
    if (rows_.labels.size() > kMostCount || rows_.columns.size() + entries_.size() > kMostCount) {
      refuse("a sparse matrix holds at most ", kMostCount, " rows and entries");
    }
    std::sort(entries_.begin(), entries_.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    int32_t previous = -1;
    for (const auto& [column, value] : entries_) {
      if (column == std::exchange(previous, column)) refuse("the index ", column, " appears twice");
      rows_.columns.push_back(column);
      rows_.values.push_back(value);
    }
    rows_.starts.push_back(static_cast<int32_t>(rows_.columns.size()));
  }

  // The first use or omission of an optional part settles it for the rest of the text. Returns `present`.
  bool check_consistent(std::optional<bool>& so_far, bool present, const char* rule) const {
    if (so_far.value_or(present) != present) refuse("every ", rule, ", or none");
    so_far = present;
    return present;
  }

  // Not every standard library has from_chars() for doubles, and strtod() needs a terminated copy.
  double number(Text word, const char* noun) const {
    if (word == "NA") return std::numeric_limits<double>::quiet_NaN();
    const std::string copy(word);
    char* end = nullptr;
    const double value = std::strtod(copy.c_str(), &end);
    if (copy.empty() || end != copy.c_str() + copy.size()) refuse("the ", noun, " ", excerpt(word), " is not a number");
    return value;
  }

  uint64_t whole_number(Text word, const char* noun, uint64_t most) const {
    uint64_t value = 0;
    const auto [end, fault] = std::from_chars(word.data(), word.data() + word.size(), value);
    if (fault != std::errc() || end != word.data() + word.size() || value > most) {
      refuse("the ", noun, " ", excerpt(word), " is not a whole number from 0 to ", most);
    }
    return value;
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... cause) const {
    fail("On line ", line_number_, ", ", cause..., ".");
  }

  IndexBase base_;
  size_t line_number_ = 0;
  std::optional<bool> has_weights_;
  std::optional<bool> has_query_ids_;
  std::optional<bool> has_values_;
  std::vector<std::pair<int32_t, double>> entries_;  // Of the current row.
  LibsvmRows rows_;
};

}  // namespace

LibsvmRows parse_libsvm(Span<const char> text, IndexBase base) {
  Text rest(text.data(), text.size());
  take_prefix(rest, "\xEF\xBB\xBF");  // A byte order mark.
  Parser parser(base);
  while (!rest.empty()) parser.read_line(take_line(rest));
  return std::move(parser).finish();
}

}  // namespace histboost
