#pragma once

// What training learns from a column of free text: a score of all its terms, and which terms deserve a flag.

#include "core/data/batch.h"
#include "core/data/lexicon.h"
#include "core/data/row_info.h"
#include "core/objective/gradient.h"

namespace histboost {

// One feature's texts in all the rows of a source.
class TrainingTexts {
 public:
  TrainingTexts(Context& context, BatchSource& source, const Schema& schema, size_t feature, size_t rows);

  const Lexicon& lexicon() const { return *lexicon_; }
  const TermBag& operator[](size_t row) const { return *bags_[row]; }

 private:
  std::shared_ptr<const Lexicon> lexicon_;
  std::vector<std::shared_ptr<const TextColumn>> columns_;  // which hold the bags
  std::vector<const TermBag*> bags_;
};

// A text's target statistic. Trees find words one at a time, and so learn slowly from thousands that each say a little.
// This is a ridge regression of the rows' Newton steps, -g / h, on their TF-IDF vectors.
//
// It learns a row at a time, as a Kalman filter that keeps only the variances of its coefficients. One pass predicts
// about as well as the exact solution, and gives each row a score from the rows before it, as a level's statistic does.
class TermRegression {
 public:
  // A row whose hessian is `usual_hessian` counts as one.
  TermRegression(const Lexicon& lexicon, double usual_hessian);

  void learn(const TermBag& bag, Gradient gradient);
  // By term, for TermBag::score().
  const std::vector<double>& values() const { return values_; }

 private:
  double usual_hessian_;
  // The coefficients, with each term's rarity multiplied in.
  std::vector<double> values_;
  std::vector<double> variances_;
  // An offset can leave the steps off centre, which no term should be credited with.
  double intercept_ = 0;
  double intercept_variance_ = 1;
};

// The terms to have flags, by which a tree can join a word with another or with a column. They are the commonest few,
// and those whose rows have gradients of another mean or size than chance explains. `gradients` are rows x outputs.
std::vector<int32_t> terms_to_flag(const TrainingTexts& texts, const RowInfo& info, Span<const Gradient> gradients);

}  // namespace histboost
