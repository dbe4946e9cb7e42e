#pragma once

// Reads the caller's columns as a model's features and offsets, by the rules that R has for a data frame.

#include "core/api/level_index.h"
#include "core/api/sources.h"
#include "core/data/batch.h"

namespace histboost::api {

// What one call has read. It is kept for the next, to save allocating again.
struct ReadRows {
  std::vector<const histboost_column*> columns;
  std::vector<const LevelIndex*> placed;  // by feature, the labels from pandas that this table gives it, or empty
  std::vector<double> numbers;            // rows x features
  std::vector<int32_t> levels;            // the same, counted from 1
  std::vector<double> base_margins;       // rows x outputs, or empty
};

// It borrows the model, and changes only the ReadRows that it is given.
class TableReader {
 public:
  TableReader(const Model& model, const format::Field& host);

  std::vector<std::string> input_names() const { return sources_.input_names(); }
  // How the core is to read what read() returns, whatever the caller's columns were. It has no rows.
  Batch form() const;

  // Throws unless the table has all that the model needs.
  void match(const histboost_table& table, ReadRows& to) const;
  // Some of that table's rows, with a column for each feature. It fills in their base margins too.
  Table read(const histboost_table& table, size_t first, size_t rows, ReadRows& to) const;

 private:
  // Lists of labels in a model from LightGBM, whose file does not say which of some features had them in pandas.
  struct Unplaced {
    std::vector<LevelIndex> lists;
    std::vector<int32_t> features;
    bool is_used = false;
  };

  void read_unplaced(const format::Field& from);
  void place_labels(ReadRows& to) const;
  DenseColumn read_feature(size_t f, size_t first, size_t rows, ReadRows& to) const;
  std::shared_ptr<const TextColumn> read_texts(size_t f, size_t first, size_t rows, const ReadRows& read) const;
  double number_of(size_t f, Cell cell, const ReadRows& read) const;
  int32_t code_of_label(size_t f, const char* label) const;
  int32_t code_of_number(size_t f, double number) const;
  void read_offsets(const histboost_table& table, size_t first, size_t rows, ReadRows& to) const;

  const Model& model_;
  Sources sources_;
  std::vector<LevelIndex> levels_;  // by feature, or empty
  std::vector<int32_t> every_code_;
  Unplaced unplaced_;
  std::vector<bool> takes_offset_;      // by output, whether a row's one offset goes to it; empty if one will not do
  std::vector<double> without_offset_;  // by output, its base margin if that offset does not go to it
  bool has_later_outputs_ = false;      // see ObjectiveSpec::later_outputs
};

}  // namespace histboost::api
