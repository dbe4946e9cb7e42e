#pragma once

// Trees in XGBoost's three layouts, down to the spaces.

#include <functional>
#include <string>
#include <string_view>

#include "core/inspect/nodes.h"

namespace histboost::inspect {

struct DumpStyle {
  enum class Layout { text, flush_text, json, dot };  // the second is the first without its indentation

  struct Feature {
    std::string_view name;  // escaped as the layout needs
    std::string_view type;  // in XGBoost's words
  };

  Layout layout;
  bool with_stats;
  std::function<Feature(size_t)> feature;
  Span<const int32_t> level_counts;
  bool is_mapped;  // whether the types come from a feature map
  // Appends a number with all the digits that it needs.
  std::function<void(std::string&, double)> append_exact;
};

// Appends a tree's lines, with no line break after the last.
void dump_tree(const Tree& tree, size_t number, const DumpStyle& style, std::string& text);

// One value, or a list in brackets. Of more than `most`, the middle is left out.
void append_leaf(std::string& text, Span<const double> values, size_t most, int digits);

// JSON has no infinity, so this puts the largest double for any that the text has from `start` on.
void replace_infinity(std::string& text, size_t start);

}  // namespace histboost::inspect
