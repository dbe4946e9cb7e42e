#pragma once

// Ordered target statistics (Prokhorenkova et al., 2018), and counts.
//
// A level's statistic is the value of a leaf that held its rows before any tree: -G / (H + prior). So it suits every
// objective, and takes account of weights and offsets. For squared error it is the level's mean residual, shrunk
// towards zero as if the level had a few more rows.
//
// A tree would read a row's label from a statistic that included it. So the training rows are shuffled, and each is
// given the statistic of the rows before it. With a prior of one row:
//
//   level      a    b    a    a    b         new rows:  a     b
//   residual   4   -2    2    0   -4                    6/4  -6/3
//   statistic  0    0   4/2  6/3 -2/2
//
// The running statistic of a common level would give trees only noise to split. All that level's new rows would then
// fall in the one small leaf that holds its last value, and share that leaf's error. So the training rows of a level
// that has a tenth of the rows, and at least a hundred, get that last value too. It is the same in all of them, so it
// tells a tree no more than a split on the level would.
//
// Where rows come in `units`, such as the visits of one patient, a new row has none of its own unit in training. So a
// training row's statistic leaves out its whole unit.
//
// A level's count is one less than its rows, so a level with one row looks like one that training has not seen.
//
// A column of numbers may have a statistic, in which each value is a level. That is for values that mean something of
// their own, as a list price does. It has only what sets a value apart from those around it. So trees must learn the
// rest from the column itself, and a new value, whose statistic is zero, is taken to be like its neighbours.
//
// A column of free text has a statistic too, which is learnt in the same order: see boost/text_features.h.
//
// The statistic of a single row would give its label away. So a table has no entry for levels that only one row has.

#include "core/boost/dataset.h"
#include "core/data/derived.h"
#include "core/model/model.h"

namespace histboost {

// Fills in the tables of a model's statistics and counts, from the gradients at its start, and returns the rows' own
// values. `info` is the dataset's, or a fold's with its weights. If ranks split the rows, each is sent the factors and
// gradients of all.
TrainingValues fit_tables(Context& context, const Dataset& data, const RowInfo& info, Model& model);

// Gives a new model the features of each of its columns of text: lengths, flags for the terms that these rows call for,
// and statistics that fit_tables() is to fill in.
void add_text_features(Context& context, const Dataset& data, const RowInfo& info, Model& model);

}  // namespace histboost
