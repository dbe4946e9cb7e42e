#pragma once

#include "core/data/lexicon.h"
#include "glue.h"

namespace histboost::glue {

// A schema's `vocabularies`.
Lexicons read_lexicons(SEXP vocabularies);
Rcpp::List write_vocabularies(const Lexicons& lexicons);

// It borrows the texts, which must be in UTF-8.
std::shared_ptr<const TextColumn> view_text_column(SEXP texts, size_t rows);

}  // namespace histboost::glue
