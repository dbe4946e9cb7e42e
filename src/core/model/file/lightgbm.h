#pragma once

// The trees of LightGBM's text models. The caller reads the lines before and after them. See docs/formats.md.

#include <optional>
#include <string_view>

#include "core/base/context.h"
#include "core/model/forest.h"
#include "core/model/recoder.h"

namespace histboost::model_file {

// By feature, whether any of its splits is of a kind.
struct LightGbmSplits {
  std::vector<bool> is_split, has_sets;
  std::vector<bool> has_fractions;       // has a threshold that cannot lie halfway between two whole numbers
  std::vector<bool> needs_zero_missing;  // sends zeros with missing values, against its threshold
  std::vector<bool> needs_zero_present;  // sends zeros the other way from missing values
};

struct LightGbmTrees : LightGbmSplits {
  Forest forest;   // unchecked, since its sets may have higher codes than a model's can
  size_t end = 0;  // the place in the text that follows them
};

LightGbmTrees read_lightgbm_trees(Context& context, std::string_view text, size_t features, size_t outputs);

// Trees that send the zeros of some features with missing values by means of more splits, for a program that takes
// zero for a number. Nothing, if they would be too large.
std::optional<Forest> split_off_zeros(const Forest& forest, const std::vector<bool>& zero_is_missing, size_t outputs);

}  // namespace histboost::model_file
