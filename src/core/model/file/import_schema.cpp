// What one of XGBoost's files says of its features.

#include "core/base/text.h"
#include "core/data/cuts.h"
#include "core/format/text.h"
#include "core/model/file/parts.h"

namespace histboost::model_file {
namespace {

using format::character_size, format::is_valid_utf8;

// UBJSON has no unsigned types of 16 and 32 bits, so the higher values of those come as negative ones.
std::vector<Label> import_integers(const Field& from) {
  std::vector<Label> labels;
  const std::vector<int32_t> type = from["type"].indices();
  const double wrap = type == std::vector{12} ? 0x1p16 : type == std::vector{14} ? 0x1p32 : 0;
  const auto add = [&](const Field& numbers) {
    for (const double x : numbers.numbers()) labels.emplace_back(number_text(x < 0 ? x + wrap : x, 20));
  };
  if (from["values"].get<Numbers>()) add(from["values"]);
  for (const Field& item : labels.empty() ? from["values"].items() : std::vector<Field>()) {
    item.get<std::string>() ? static_cast<void>(labels.emplace_back(import_text(item))) : add(item);
  }
  return labels;
}

// Labels that are text lie end to end. Before 3.4 the offsets count characters, and the bytes are cut to that number:
//
//   labels   Köln, Roma       offsets  0, 4, 8       bytes  K c3 b6 l n R o m
//
// Each character that is lost becomes U+FFFD, the replacement character, so that the label keeps its length.
std::vector<Label> import_labels(const Field& from, bool counts_characters) {
  const std::vector<int32_t> offsets = from["offsets"].indices();
  if (offsets.empty()) return import_integers(from);
  std::string bytes;
  for (const int32_t byte : from["values"].indices()) bytes += static_cast<char>(byte);
  if (offsets[0] < 0 || !std::is_sorted(offsets.begin(), offsets.end()) ||
      static_cast<size_t>(offsets.back()) > bytes.size() || bytes.find('\0') != std::string::npos) {
    fail("It is damaged: cats has a label out of place.");
  }
  std::vector<Label> labels;
  std::string_view rest = std::string_view(bytes).substr(offsets[0]);
  for (size_t i = 1; i < offsets.size(); ++i) {
    std::string& label = *labels.emplace_back("");
    for (int32_t left = offsets[i] - offsets[i - 1]; left > 0; --left) {
      const size_t size = counts_characters ? character_size(rest) : 1;
      label += size > 0 ? rest.substr(0, size) : "\xef\xbf\xbd";
      rest.remove_prefix(size);
    }
    // A later version keeps the offsets of a file that it saves again.
    if (!is_valid_utf8(label)) return import_labels(from, true);
  }
  return labels;
}

}  // namespace

std::string import_text(const Field& from) {
  if (!is_valid_utf8(from.text())) from.reject("is not text");
  return from.text();
}

Schema import_schema(const Field& learner, size_t features, const std::vector<Tree>& trees, const Field& labels,
                     bool counts_characters) {
  const auto by_feature = [&](const Field& array) {
    std::vector<Field> items = array.items();
    if (!items.empty() && items.size() != features) array.reject("does not have an entry for each feature");
    return items;
  };
  Schema schema{std::vector(features, FeatureKind::number)};
  schema.imported = true;
  for (const Field& name : by_feature(learner["feature_names"])) schema.names.emplace_back(import_text(name));
  for (const Field& type : by_feature(learner["feature_types"])) schema.types.push_back(import_text(type));
  if (learner["gradient_booster"]["name"].text() == "gblinear") return schema;

  // A feature is categorical if it is split as one, or if it is never split and is declared as one.
  std::vector<int32_t> last_codes(features, -1);
  std::vector<bool> has_thresholds(features);
  for (const Tree& tree : trees) {
    for (const Node& node : tree.nodes) {
      int32_t& last = last_codes[node.feature];
      if (node.categorical) last = std::max(last, node.categories.empty() ? 0 : node.categories.back() + 1);
      if (!node.categorical && !node.is_leaf()) has_thresholds[node.feature] = true;
    }
  }
  const std::vector<Field> encodings = by_feature(labels);
  for (size_t f = 0; f < features; ++f) {
    int32_t& last = last_codes[f];
    if (last >= 0 && has_thresholds[f]) fail("It splits a feature both as a number and as a factor.");
    if (last < 0 && (has_thresholds[f] || schema.types.empty() || schema.types[f] != "c")) continue;
    std::vector<Label> levels =
        encodings.empty() ? std::vector<Label>() : import_labels(encodings[f], counts_characters);
    schema.kinds[f] = levels.empty() ? FeatureKind::code : FeatureKind::factor;
    if (levels.empty()) {
      schema.last_codes.resize(features, -1);
      schema.last_codes[f] = std::max(last, 0);
      continue;
    }
    if (levels.size() > kMostBins)
      fail("Column `", schema.name(f), "` has ", levels.size(), " levels, and the most is ", kMostBins, ".");
    if (last > static_cast<int32_t>(levels.size())) fail("It is damaged: cats lacks a category that a split has.");
    schema.levels.resize(features);
    schema.levels[f] = std::move(levels);
  }
  return schema;
}

}  // namespace histboost::model_file
