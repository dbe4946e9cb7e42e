#include "core/inspect/dump.h"

#include <array>
#include <cmath>
#include <cstdio>

#include "core/data/cuts.h"
#include "core/format/text.h"

namespace histboost::inspect {
namespace {

using Layout = DumpStyle::Layout;

constexpr int kDigits = 9;  // enough for a float32

class TreeDump {
 public:
  TreeDump(const Tree& tree, const DumpStyle& style, std::string& text) : tree_(tree), style_(style), text_(text) {}

  void write(size_t number) {
    if (style_.layout == Layout::json) {
      walk([&](const Visit& visit) { open_object(visit); }, [&](const Visit& visit) { close_object(visit); });
    } else if (style_.layout == Layout::dot) {
      put("digraph {\n    graph [ rankdir=TB ]\n");
      walk([&](const Visit& visit) { write_vertex(visit.id); }, [](const Visit& /*split*/) {});
      put("}");
    } else {
      put("booster[", number, "]");
      walk([&](const Visit& visit) { write_line(visit); }, [](const Visit& /*split*/) {});
    }
  }

 private:
  struct Visit {
    int32_t id;
    size_t depth;
    bool is_left;
    bool is_over = false;  // whether the subtree has been walked
  };

  // A question, as it is written.
  struct Split : Question {
    const Node& node;
    DumpStyle::Feature feature;
    bool is_flag = false;  // whether it is only the feature's name
  };

  // Takes a node before its left subtree and then its right. It does not recurse, since a tree may be very deep.
  template <class Enter, class Leave>
  void walk(const Enter& enter, const Leave& leave) {
    for (std::vector<Visit> stack{{0, 0, false}}; !stack.empty();) {
      const Visit visit = stack.back();
      const Node& node = tree_.nodes[visit.id];
      visit.is_over ? leave(visit) : enter(visit);
      if (visit.is_over || node.is_leaf()) {
        stack.pop_back();
        continue;
      }
      stack.back().is_over = true;
      stack.push_back({node.right, visit.depth + 1, false});
      stack.push_back({node.left, visit.depth + 1, true});
    }
  }

  Split split_at(const Node& node) const {
    Split split{question_at(node, style_.level_counts), node, style_.feature(node.feature)};
    // An indicator's "no" is the way of missing values. That would mislead if they went with TRUE, or away from both
    // TRUE and FALSE. A feature map's indicators have no FALSE: they are missing where they do not hold.
    const bool go_with_true = node.threshold > 0 && node.threshold <= 1 && !node.missing_left;
    const bool are_apart = node.threshold == -HUGE_VAL && !style_.is_mapped;
    split.is_flag = split.feature.type == "i" && !node.categorical && !go_with_true && !are_apart;
    if (split.is_flag) split.yes = node.missing_left ? node.right : node.left, split.no = split.missing;
    return split;
  }

  template <class... Parts>
  void put(const Parts&... parts) {
    const auto put_one = [this](const auto& part) {
      using Part = std::decay_t<decltype(part)>;
      if constexpr (std::is_floating_point_v<Part>) {
        format::append_rounded(text_, part, kDigits);
      } else if constexpr (std::is_integral_v<Part>) {
        format::append_integer(text_, static_cast<int64_t>(part));
      } else {
        text_ += std::string_view(part);
      }
    };
    (put_one(parts), ...);
  }

  // A threshold that stands for a float32 is shown as that. Any other is shown exactly.
  void put_bound(const Split& split) {
    const double bound = split.node.threshold;
    if (split.feature.type == "int" && std::isfinite(bound)) {
      std::array<char, 320> digits;
      text_.append(digits.data(), std::snprintf(digits.data(), digits.size(), "%.0f", std::ceil(bound) + 0.0));
      return;
    }
    const double nominal = nominal_value(bound) + 0.0;  // adding 0 turns -0 to 0
    nominal != bound ? put(nominal) : style_.append_exact(text_, bound);
  }

  void put_codes(const Split& split, std::string_view separator) {
    for (size_t i = 0; i < split.codes.size(); ++i) i > 0 ? put(separator, split.codes[i]) : put(split.codes[i]);
  }

  void put_test(const Split& split) {
    put(split.feature.name);
    if (split.node.categorical) {
      put(":{"), put_codes(split, ","), put("}");
    } else if (!split.is_flag) {
      put("<"), put_bound(split);
    }
  }

  void put_leaf(int32_t id, size_t most) {
    append_leaf(text_, {&tree_.values[id * tree_.leaf_size], tree_.leaf_size}, most, kDigits);
  }

  void put_stats(const Node& node, std::string_view gain, std::string_view cover) {
    if (style_.with_stats && !node.is_leaf()) put(gain, node.gain);
    if (style_.with_stats) put(cover, node.cover);
  }

  void write_line(const Visit& visit) {
    const Node& node = tree_.nodes[visit.id];
    put("\n");
    if (style_.layout == Layout::text) text_.append(visit.depth, '\t');
    if (node.is_leaf()) {
      put(visit.id, ":leaf="), put_leaf(visit.id, 3);
    } else {
      const Split split = split_at(node);
      put(visit.id, ":["), put_test(split), put("] yes=", split.yes, ",no=", split.no);
      if (!split.is_flag) put(",missing=", split.missing);
    }
    put_stats(node, ",gain=", ",cover=");
  }

  void write_vertex(int32_t id) {
    const Node& node = tree_.nodes[id];
    const auto end_label = [&] { put_stats(node, "\ngain=", "\ncover="), put("\" ]\n"); };
    put("\n    ", id, " [ label=\"");
    if (node.is_leaf()) return put("leaf="), put_leaf(id, 3), end_label();
    const Split split = split_at(node);
    put_test(split), end_label();
    for (const int32_t child : {node.left, node.right}) {
      put("    ", id, " -> ", child, " [label=\"", child == split.yes ? "yes" : "no",
          child == split.missing ? ", missing\" color=\"#0000FF\"]\n" : "\" color=\"#FF0000\"]\n");
    }
  }

  void start_json_line(const Visit& visit) {
    if (visit.id != 0 || visit.is_over) put("\n");
    text_.append(2 * (visit.depth + 1), ' ');
  }

  void open_object(const Visit& visit) {
    const Node& node = tree_.nodes[visit.id];
    start_json_line(visit);
    put("{ \"nodeid\": ", visit.id, ", ");
    if (node.is_leaf()) {
      const size_t start = text_.size();
      put("\"leaf\": "), put_leaf(visit.id, SIZE_MAX), replace_infinity(text_, start);
    } else {
      put_members(split_at(node), visit.depth);
    }
    put(" "), put_stats(node, ", \"gain\": ", ", \"cover\": ");
    if (!node.is_leaf()) return put(", \"children\": [");
    put(style_.with_stats ? " }" : "}", visit.is_left ? ", " : "");
  }

  void put_members(const Split& split, size_t depth) {
    put("\"depth\": ", depth, ", \"split\": \"", split.feature.name, "\", ");
    if (split.node.categorical) {
      put("\"split_condition\": ["), put_codes(split, ", "), put("], ");
    } else if (!split.is_flag) {
      const size_t start = text_.size();
      put("\"split_condition\": "), put_bound(split), put(", "), replace_infinity(text_, start);
    }
    put("\"yes\": ", split.yes, ", \"no\": ", split.no);
    if (!split.is_flag) put(", \"missing\": ", split.missing);
  }

  void close_object(const Visit& visit) { start_json_line(visit), put("]}", visit.is_left ? ", " : ""); }

  const Tree& tree_;
  const DumpStyle& style_;
  std::string& text_;
};

}  // namespace

void dump_tree(const Tree& tree, size_t number, const DumpStyle& style, std::string& text) {
  TreeDump(tree, style, text).write(number);
}

void append_leaf(std::string& text, Span<const double> values, size_t most, int digits) {
  if (values.size() == 1) return format::append_rounded(text, values[0], digits);
  text += '[';
  for (size_t k = 0; k < values.size(); ++k) {
    if (values.size() > most && k + 1 == most) text += "..., ", k = values.size() - 1;
    format::append_rounded(text, values[k], digits);
    if (k + 1 < values.size()) text += ", ";
  }
  text += ']';
}

void replace_infinity(std::string& text, size_t start) {
  while ((start = text.find("Inf", start)) != std::string::npos) text.replace(start, 3, "1.79769313e+308");
}

}  // namespace histboost::inspect
