#pragma once

// What a model keeps from one prediction to the next, behind the pointer in its `compiled` field.

#include <array>
#include <optional>

#include "core/predict/compiled_forest.h"
#include "core/predict/shap_forest.h"
#include "glue.h"
#include "shortcut.h"

namespace histboost::glue {

struct Compiled {
  using Key = std::array<int, 6>;

  Rcpp::RObject source;  // held, so that R must copy the trees to change them, and the copy has another address
  Key key;
  CompiledForest forest;

  // These are made when they are first needed.
  std::optional<ShapForest> shap;
  std::optional<Shortcut> shortcut;
};

// Null if there is none, as after readRDS().
inline Compiled* find_compiled(SEXP pointer) {
  return TYPEOF(pointer) == EXTPTRSXP ? static_cast<Compiled*>(R_ExternalPtrAddr(pointer)) : nullptr;
}

}  // namespace histboost::glue
