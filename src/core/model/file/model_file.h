#pragma once

// Model files: XGBoost's document, with the exact model in two of its attributes. See docs/formats.md.

#include "core/format/field.h"
#include "core/model/model.h"

namespace histboost::model_file {

struct ModelFile {
  Model model;
  format::Document host{};  // whatever the caller keeps beside the model, which the core only carries
  std::shared_ptr<const std::string> bytes{};  // from which that borrows its numbers
};

// What XGBoost is to see of a model, where only the caller knows all that the model does.
struct ForXgboost {
  const Model* model = nullptr;  // one that predicts the same there, if the model itself would not
  bool is_barred = false;        // whether there is no such model, so that XGBoost must refuse the document
};

// The model must have passed check_whole(). A document can be written as UBJSON or as JSON. Given two threads, this and
// read_file() leave the exact state to the second.
format::Document write_document(const Model& model, format::Document host = {}, const ForXgboost& restated = {},
                                int threads = 1);
// Nothing in the document is trusted. One that histboost wrote gives back the same bits, unless it has been changed.
// An exact state of format 1 is passed over.
ModelFile read_document(format::Document document);
// The same, from JSON or UBJSON. It gives nothing for format 1, which only R reads.
std::optional<ModelFile> read_file(std::string_view bytes, int threads = 1);
// The encoding is told by the bytes, since files are often misnamed. The document may borrow from them.
format::Document decode_document(std::string_view bytes);

// A model alone, as UBJSON.
std::string save_model(const Model& model);
Model load_model(std::string_view bytes);

// The earliest files hold a model with its intercept folded in as XGBoost sees it, beside the `start` and the `values`
// of Model::for_each_constant() that it had before. This puts those back. read_document() does so itself.
void unfold_intercept(Model& model, const std::vector<double>& start, const std::vector<double>& values);

// Whether XGBoost can compute what a model with this schema does. If not, the document is one that it refuses.
bool suits_xgboost(const Schema& schema);

// The data's features that have a numeric split of each kind that XGBoost may read otherwise.
struct Differences {
  std::vector<int32_t> with_fine_splits;    // its threshold lies between values that are the same in float32
  std::vector<int32_t> with_missing_apart;  // it sends the number for `missing` the other way from missing values
  std::vector<int32_t> with_zero_apart;     // the same, for zero
};
Differences find_differences(const Model& model);

}  // namespace histboost::model_file
