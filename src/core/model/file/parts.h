#pragma once

// What the files of this folder give each other.

#include "core/model/codes.h"
#include "core/model/file/model_file.h"

namespace histboost::model_file {

using format::Array, format::Document, format::Field, format::Numbers, format::NumberType, format::Object;

constexpr const char* kStateKey = "histboost_state";
constexpr const char* kChecksumKey = "histboost_checksum";
constexpr const char* kUnsetCount = "4294967295";  // how XGBoost writes a count that was not given
constexpr int32_t kHighestCode = 65533;            // which leaves one to stand for all that no split names

// native.cpp: the exact state, which is appended to a text.
void write_native(const Model& model, Document host, std::string& text);
ModelFile read_native(std::string_view text);

// host.cpp. Earlier files have some of a model's fields only among R's data.
void complete_from_host(Model& model, const Field& host);

// intercept.cpp. The same model with no `intercept`, for a program that starts from base margins alone.
Model fold_intercept(Model model);

// node_order.cpp. The nodes that the root leads to, a level at a time, so that each right child follows its sibling.
std::vector<int32_t> order_by_level(const std::vector<Node>& nodes);
// Keeps the nodes in `order`, and numbers them by their places in it.
void renumber(Tree& tree, const std::vector<int32_t>& order);
// Puts the `run` of values that each node has in that order.
template <class T>
void reorder(std::vector<T>& values, const std::vector<int32_t>& order, size_t run) {
  std::vector<T> moved;
  moved.reserve(values.size());
  for (const int32_t i : order) std::move(&values[i * run], &values[i * run] + run, std::back_inserter(moved));
  values = std::move(moved);
}

// export_model.cpp, restate_tree.cpp and export_tree.cpp: to XGBoost's terms.
Document export_model(const Model& model, bool is_barred);
Document export_attributes(const Model& model);
// If this is false, restate_tree() would change none of the forest's trees.
bool needs_restating(const Forest& forest, const Schema& schema);
void restate_tree(Tree& tree, const Schema& schema);
// The trees must have been checked, and restated if they need it.
Array export_trees(const Forest& forest, size_t features, double rate);
// The codes that a feature has, or 0 if they have no known end.
int32_t count_codes(const Schema& schema, size_t feature);
// Whether a feature is an ordered factor whose splits are written as sets.
bool is_ordered_as_sets(const Schema& schema, size_t feature);

// split_values.cpp. XGBoost keeps a split's weight as it was before the learning rate, which the file does not give.
struct Estimate {
  double value;
  bool is_sure;
};
Estimate infer_rate(const Tree& tree, const std::vector<double>& base_weights);
// Turns the splits' weights into values.
void apply_rates(std::vector<Tree>& trees, const std::vector<Estimate>& rates);
// Gives each split the mean of its children, for a tree whose weights say nothing of its outputs.
void average_children(Tree& tree);

// import_*.cpp: from XGBoost's terms. The trees that import_tree() gives still have weights at their splits, and
// sets of the codes that go right.
Model import_model(const Field& learner, const std::vector<double>& version);
void import_attributes(const Field& attributes, Model& model);
Tree import_tree(const Field& from, size_t leaf_size, size_t features, Estimate& rate);
Schema import_schema(const Field& learner, size_t features, const std::vector<Tree>& trees, const Field& labels,
                     bool counts_characters);
std::string import_text(const Field& from);

}  // namespace histboost::model_file
