#pragma once

// JSON as XGBoost has it, with NaN and Infinity among its numbers. A model is nearly all arrays of numbers, of each of
// which a general library would make an object.

#include <string_view>

#include "core/format/document.h"

namespace histboost::format {

// A real number has the digits that its float32 needs, and an exponent even if it is whole, since XGBoost tells
// integers from floats by their looks.
std::string write_json(const Document& document);

// An array of nothing but numbers is read as Numbers. NaN is read as null.
Document read_json(std::string_view text);

}  // namespace histboost::format
