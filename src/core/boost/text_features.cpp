#include "core/boost/text_features.h"

#include <cmath>
#include <numeric>

#include "core/data/derived.h"

namespace histboost {
namespace {

// The places of up to `most` of the merits that are above `least`, the highest first.
std::vector<int32_t> best_terms(const std::vector<double>& merits, double least, size_t most) {
  std::vector<int32_t> terms;
  for (size_t term = 0; term < merits.size(); ++term) {
    if (merits[term] > least) terms.push_back(static_cast<int32_t>(term));
  }
  std::stable_sort(terms.begin(), terms.end(), [&](int32_t a, int32_t b) { return merits[a] > merits[b]; });
  terms.resize(std::min(terms.size(), most));
  return terms;
}

// Takes from each row's value its share of their total, by hessian.
void centre_on_hessians(std::vector<double>& values, const std::vector<size_t>& rows, const Gradient* gradients) {
  double hessians = kLeastHessian;
  for (const size_t row : rows) hessians += gradients[row].h;
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / hessians;
  for (size_t i = 0; i < rows.size(); ++i) values[i] -= mean * gradients[rows[i]].h;
}

// Raises each term's merit to the squared z-score of the total of its rows' values, which are centred. Its variance is
// no less than those rows show, so that a rare word does not stand out for one or two rare labels.
void raise_merits(const TrainingTexts& texts, const std::vector<size_t>& rows, const std::vector<double>& values,
                  const std::vector<double>& shares, std::vector<double>& merits) {
  struct Totals {
    double sum = 0;
    double squares = 0;
  };
  std::vector<Totals> totals(merits.size());
  double all_squares = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    const double value = values[i], square = value * value;
    all_squares += square;
    for (const int32_t term : texts[rows[i]].terms)
      totals[term] = {totals[term].sum + value, totals[term].squares + square};
  }
  for (size_t term = 0; term < merits.size(); ++term) {
    const double variance = std::max(totals[term].squares, shares[term] * all_squares) * (1 - shares[term]);
    if (variance > 0) merits[term] = std::max(merits[term], totals[term].sum * totals[term].sum / variance);
  }
}

}  // namespace

TrainingTexts::TrainingTexts(Context& context, BatchSource& source, const Schema& schema, size_t feature, size_t rows)
    : lexicon_(schema.lexicons[feature]) {
  if (!context.across_rows().is_alone()) fail("A model that reads text can be trained only in one process.");
  for (source.reset(); const Batch* batch = source.next();) {
    columns_.push_back(text_column(*batch, feature));
    for (const TermBag& bag : columns_.back()->bags(context, *lexicon_)) bags_.push_back(&bag);
  }
  if (bags_.size() != rows) fail("The matrix is damaged: rows are absent.");
}

TermRegression::TermRegression(const Lexicon& lexicon, double usual_hessian)
    : usual_hessian_(usual_hessian), values_(lexicon.size()), variances_(lexicon.size()) {
  constexpr double kPenalty = 1.5;  // in rows
  for (size_t term = 0; term < lexicon.size(); ++term) {
    variances_[term] = lexicon.rarity(term) * lexicon.rarity(term) / kPenalty;
  }
}

// The filter's usual step has a row's noise, 1 / weight, in its denominator. Here it is multiplied through by the
// weight, which may be zero.
void TermRegression::learn(const TermBag& bag, Gradient gradient) {
  if (std::isnan(bag.norm)) return;
  const double entry = 1 / bag.norm;
  double sum = 0, variance = 0;
  for (const int32_t term : bag.terms) sum += values_[term], variance += variances_[term];
  const double weight = gradient.h / usual_hessian_;
  const double denominator = 1 + weight * (intercept_variance_ + variance * entry * entry);
  const double step = (-gradient.g / usual_hessian_ - weight * (intercept_ + sum * entry)) / denominator;
  const auto update = [step, shrinkage = weight / denominator](double& value, double& own_variance, double x) {
    const double covariance = own_variance * x;
    value += covariance * step;
    own_variance -= covariance * covariance * shrinkage;
  };
  update(intercept_, intercept_variance_, 1);
  for (const int32_t term : bag.terms) update(values_[term], variances_[term], entry);
}

std::vector<int32_t> terms_to_flag(const TrainingTexts& texts, const RowInfo& info, Span<const Gradient> gradients) {
  constexpr size_t kCommon = 8, kTelling = 30;
  const size_t terms = texts.lexicon().size(), outputs = gradients.size() / info.rows;
  std::vector<size_t> rows;
  std::vector<double> shares(terms), merits(terms);
  for (size_t row = 0; row < info.rows; ++row) {
    if (info.weight(row) == 0 || std::isnan(texts[row].norm)) continue;
    rows.push_back(row);
    for (const int32_t term : texts[row].terms) ++shares[term];
  }
  if (rows.empty() || terms == 0) return {};
  for (double& share : shares) share /= static_cast<double>(rows.size());

  std::vector<double> values(rows.size());
  for (size_t k = 0; k < outputs; ++k) {
    const Gradient* own = &gradients[k * info.rows];
    for (size_t i = 0; i < rows.size(); ++i) values[i] = own[rows[i]].g;
    centre_on_hessians(values, rows, own);
    raise_merits(texts, rows, values, shares, merits);
    if (outputs > 1) continue;  // since the size of a class's gradient says no more than its sign
    for (double& value : values) value = std::abs(value);
    centre_on_hessians(values, rows, own);
    raise_merits(texts, rows, values, shares, merits);
  }
  // The largest of n squared z-scores of noise is about 2 log(n).
  const double by_chance = 2 * math::log(static_cast<double>(terms * outputs));
  std::vector<int32_t> flagged = best_terms(merits, by_chance, kTelling + 2 * outputs);

  // A word may matter only together with another, which neither test shows.
  for (size_t term = 0; term < terms; ++term) merits[term] = shares[term] * (1 - shares[term]);
  for (const int32_t term : flagged) merits[term] = 0;
  for (const int32_t term : best_terms(merits, 0, kCommon)) flagged.push_back(term);
  return flagged;
}

}  // namespace histboost
