// Columns of free text, and their vocabularies as plain R data. See docs/formats.md.

#include "text.h"

using namespace histboost;
using Rcpp::Named;

namespace {

std::vector<const char*> view_texts(SEXP from) {
  if (TYPEOF(from) != STRSXP) fail("The object is damaged: a field should hold text.");
  std::vector<const char*> texts;
  for (SEXP text : Span(STRING_PTR_RO(from), Rf_xlength(from)))
    texts.push_back(text == NA_STRING ? nullptr : CHAR(text));
  return texts;
}

std::vector<std::string> strings_in(SEXP list, const char* name) {
  std::vector<std::string> strings;
  for (const char* text : view_texts(glue::field(list, name))) strings.emplace_back(text == nullptr ? "" : text);
  return strings;
}

std::vector<int32_t> integers_in(SEXP list, const char* name) {
  const Span<const int32_t> values = glue::integers(glue::field(list, name));
  return {values.begin(), values.end()};
}

Alphabet read_alphabet(SEXP from) {
  return {integers_in(from, "starts"), integers_in(from, "roles"), integers_in(from, "capitals"),
          strings_in(from, "spellings")};
}

Rcpp::RObject write_strings(const std::vector<std::string>& strings) {
  Rcpp::RObject to = glue::allocate(STRSXP, strings.size());
  return Rcpp::unwindProtect([&] {
    for (R_xlen_t i = 0; i < Rf_xlength(to); ++i) SET_STRING_ELT(to, i, Rf_mkCharCE(strings[i].c_str(), CE_UTF8));
    return SEXP(to);
  });
}

Rcpp::List write_vocabulary(const Vocabulary& from) {
  const auto& [starts, roles, capitals, spellings] = from.alphabet;
  const Rcpp::List alphabet =
      Rcpp::List::create(Named("starts") = starts, Named("roles") = roles, Named("capitals") = capitals,
                         Named("spellings") = write_strings(spellings));
  return Rcpp::List::create(Named("alphabet") = alphabet, Named("words") = write_strings(from.words),
                            Named("firsts") = from.firsts, Named("seconds") = from.seconds,
                            Named("counts") = from.counts, Named("texts") = from.texts);
}

}  // namespace

Lexicons glue::read_lexicons(SEXP vocabularies) {
  Lexicons lexicons;
  for (SEXP from : Rcpp::List(vocabularies)) {
    lexicons.emplace_back();
    if (Rf_isNull(from)) continue;
    lexicons.back() = std::make_shared<Lexicon>(Vocabulary{
        read_alphabet(field(from, "alphabet")), strings_in(from, "words"), integers_in(from, "firsts"),
        integers_in(from, "seconds"), integers_in(from, "counts"), static_cast<int32_t>(count(field(from, "texts")))});
  }
  return lexicons;
}

Rcpp::List glue::write_vocabularies(const Lexicons& lexicons) {
  Rcpp::List to(lexicons.size());
  for (R_xlen_t f = 0; f < to.size(); ++f) {
    if (lexicons[f]) to[f] = write_vocabulary(lexicons[f]->vocabulary());
  }
  return to;
}

std::shared_ptr<const TextColumn> glue::view_text_column(SEXP texts, size_t rows) {
  if (static_cast<size_t>(Rf_xlength(texts)) != rows) fail("The table is damaged: a column is too short.");
  return std::make_shared<TextColumn>(view_texts(texts));
}

// None of the texts may be NA.
// [[Rcpp::export(rng = false)]]
Rcpp::List core_learn_vocabulary(SEXP alphabet, SEXP texts, SEXP most, const Rcpp::List& machine) {
  Context context(glue::read_resources(machine));
  const std::vector<const char*> views = view_texts(texts);
  return write_vocabulary(learn_vocabulary(context, read_alphabet(alphabet), views, glue::count(most)));
}
