#pragma once

// What is done to a cohort before trees can be grown for it.

#include "core/boost/cohort.h"

namespace histboost {

// Checks the method, derives any features, sets the margins to their start, and bins the datasets.
void prepare_trees(Context& context, Cohort& cohort);

// Fits the tables of any derived features, and has every dataset read through a DerivedSource.
void derive_features(Context& context, Cohort& cohort);

// The `max_bin` of some parameters, or else the usual one.
size_t most_bins(const Params& params);

// Replaces the bins of the training rows. The cuts balance the `weights`, if there are any.
void bin_training_rows(Context& context, Cohort& cohort, Span<const double> weights = {});

// Makes all that follows from those bins: the trees' parameters, and the other datasets' bins.
void follow_training_bins(Context& context, Cohort& cohort);

// The cells of the binned datasets, as a measure of the work that one tree takes.
inline double tree_cells(const Cohort& cohort) {
  size_t rows = 0;
  for (const Dataset& set : cohort.sets) rows += set.info.rows;
  return static_cast<double>(rows) *
         static_cast<double>(cohort.sets[0].binned().cuts().size() * cohort.model().leaf_size());
}

}  // namespace histboost
