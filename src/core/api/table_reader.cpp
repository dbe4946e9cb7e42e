#include "core/api/table_reader.h"

#include <numeric>

#include "core/api/host_texts.h"
#include "core/api/times.h"
#include "core/data/cuts.h"
#include "core/data/lexicon.h"
#include "core/objective/objective.h"

namespace histboost::api {
namespace {

using model_file::host_entry;

// Calls take(i, cell) for some rows of a source, and names the source in any error.
template <class Take>
void for_each_cell(const Source& source, Columns columns, size_t first, size_t rows, const Take& take) {
  try {
    for (size_t i = 0; i < rows; ++i) take(i, source.cell(columns, first + i));
  } catch (const Error& fault) {
    if (columns[source.column] != nullptr) fail("Cannot read the column `", source.name, "`: ", fault.what(), ".");
    fail("Cannot compute the term `", source.name, "`: ", fault.what(), ". It can be given as a column of that name.");
  }
}

[[noreturn]] void refuse_label(const char* label) { fail("it has the label \"", label, "\", but must be numbers"); }

}  // namespace

TableReader::TableReader(const Model& model, const format::Field& host) : model_(model), sources_(model, host) {
  const Schema& schema = model.schema;
  for (size_t f = 0; f < schema.size(); ++f) {
    if (!schema.has_labels(f)) continue;
    levels_.resize(schema.size());
    if (schema.count_levels(f) > 0) levels_[f] = LevelIndex(schema.levels[f]);
    every_code_.resize(std::max(every_code_.size(), schema.count_levels(f)));
  }
  std::iota(every_code_.begin(), every_code_.end(), 0);
  read_unplaced(host_entry(host_entry(host_entry(host, "schema"), "lightgbm"), "unplaced"));

  // The same offset for each class would change nothing. Later expectiles are gaps above the first, so move with it.
  const ObjectiveKind& objective = objective_kind(model.params.text("objective"));
  has_later_outputs_ = !objective.later_outputs.empty();
  for (size_t k = 0; k < model.outputs() && objective.margins != "softmax"; ++k) {
    const bool is_later = k > 0 && has_later_outputs_;
    takes_offset_.push_back(!is_later && objective.links[std::min(k, objective.links.size() - 1)] != "gap");
    // A spread or a cut point has no offset to take the place of its start.
    without_offset_.push_back(is_later && model.intercept.empty() ? model.start[k] : 0);
  }
}

void TableReader::read_unplaced(const format::Field& from) {
  for (const format::Field& list : host_entry(from, "labels")["values"].items()) {
    std::vector<Label> labels;
    if (list["type"].text() == "character") {
      for (std::string& text : host_texts(list)) labels.emplace_back(std::move(text));
    } else {
      for (const double number : list["values"].numbers()) labels.emplace_back(number_text(number, 17));
    }
    unplaced_.lists.emplace_back(labels);
  }
  for (const int32_t feature : host_entry(from, "features")["values"].indices()) {
    if (feature < 1 || static_cast<size_t>(feature) > model_.schema.size()) from.reject("names no feature");
    unplaced_.features.push_back(feature - 1);
  }
  for (const int32_t is_used : host_entry(from, "is_used")["values"].indices()) unplaced_.is_used |= is_used != 0;
}

Batch TableReader::form() const {
  Batch batch;
  const size_t width = model_.schema.size();
  std::vector<DenseColumn> columns(width);
  for (size_t f = 0; f < width; ++f) {
    batch.features.push_back({static_cast<int32_t>(f), model_.schema.has_labels(f), {}});
    if (!model_.schema.has_labels(f)) continue;
    batch.features[f].codes = {every_code_.data(), model_.schema.count_levels(f)};
    columns[f].emplace<const int32_t*>();
  }
  batch.table = {0, width, std::move(columns)};
  return batch;
}

void TableReader::match(const histboost_table& table, ReadRows& to) const {
  sources_.match(table, to.columns);
  if (!unplaced_.lists.empty() && table.rows > 0) place_labels(to);

  const size_t outputs = model_.outputs(), count = table.offset_count;
  if (table.offsets == nullptr && count > 0) fail("`offsets` is NULL, but `offset_count` is not 0.");
  const bool has_one_each = count == table.rows || (count == 0 && !sources_.offsets().empty());
  if (count == table.rows * outputs || (has_one_each ? !takes_offset_.empty() : count == 0)) return;
  fail("`offsets` must have ", outputs, " value(s) for each of the ", table.rows, " rows, but has ", count, " in all.");
}

// As in LightGBM, the columns that have labels take the lists in turn.
void TableReader::place_labels(ReadRows& to) const {
  static const LevelIndex kNoLevels;
  const std::vector<LevelIndex>& lists = unplaced_.lists;
  to.placed.assign(model_.schema.size(), nullptr);
  size_t count = 0;
  for (const int32_t f : unplaced_.features) {
    const histboost_column* column = to.columns[sources_.features()[f].column];
    if (column == nullptr || column->labels == nullptr) continue;
    to.placed[f] = count < lists.size() ? &lists[count] : &kNoLevels;
    ++count;
  }
  const bool are_codes = count == 0 && std::all_of(lists.begin(), lists.end(), std::mem_fn(&LevelIndex::has_own_codes));
  if (count == lists.size() || are_codes || !unplaced_.is_used) return;
  const auto is_doubtful = [&](size_t f) {
    return std::count(unplaced_.features.begin(), unplaced_.features.end(), f);
  };
  fail("In pandas, ", lists.size(), " of ", model_.schema.list_names(is_doubtful),
       " had categories, and the model's file does not say which. Give just those as labels.");
}

Table TableReader::read(const histboost_table& table, size_t first, size_t rows, ReadRows& to) const {
  const size_t width = model_.schema.size();
  to.numbers.resize(rows * width);
  to.levels.resize(rows * levels_.size());
  std::vector<DenseColumn> columns(width);
  for (size_t f = 0; f < width; ++f) columns[f] = read_feature(f, first, rows, to);
  TextColumns texts(model_.schema.lexicons.size());
  for (size_t f = 0; f < texts.size(); ++f) {
    if (model_.schema.is_text(f)) texts[f] = read_texts(f, first, rows, to);
  }
  read_offsets(table, first, rows, to);
  return {rows, width, std::move(columns), std::move(texts)};
}

std::shared_ptr<const TextColumn> TableReader::read_texts(size_t f, size_t first, size_t rows,
                                                          const ReadRows& read) const {
  std::vector<const char*> texts(rows);
  for_each_cell(sources_.features()[f], read.columns, first, rows, [&](size_t i, Cell cell) {
    if (!std::isnan(cell.number) && cell.label == nullptr) fail("it has numbers, but must be text");
    texts[i] = cell.label;
  });
  return std::make_shared<TextColumn>(std::move(texts));
}

DenseColumn TableReader::read_feature(size_t f, size_t first, size_t rows, ReadRows& to) const {
  const Source& source = sources_.features()[f];
  if (model_.schema.has_labels(f)) {
    int32_t* levels = &to.levels[f * rows];
    for_each_cell(source, to.columns, first, rows, [&](size_t i, Cell cell) {
      levels[i] = 1 + (cell.label != nullptr ? code_of_label(f, cell.label) : code_of_number(f, cell.number));
    });
    return levels;
  }
  const histboost_column* own = to.columns[source.column];
  if (own != nullptr && own->numbers != nullptr) return own->numbers + first;
  double* numbers = &to.numbers[f * rows];
  for_each_cell(source, to.columns, first, rows, [&](size_t i, Cell cell) { numbers[i] = number_of(f, cell, to); });
  return numbers;
}

double TableReader::number_of(size_t f, Cell cell, const ReadRows& read) const {
  if (cell.label == nullptr) return cell.number;
  if (model_.schema.is_text(f)) return kNaN;
  if (const LevelIndex* index = read.placed.empty() ? nullptr : read.placed[f]) {
    const int32_t exact = index->find(cell);
    const int32_t code = exact >= 0 ? exact : index->find_by_value(cell.label);
    return code < 0 ? kNaN : code;
  }
  const Schema& schema = model_.schema;
  if (schema.kinds[f] == FeatureKind::code) fail("the model has no labels for it, so it must be codes from 0");
  if (schema.kinds[f] == FeatureKind::number) refuse_label(cell.label);
  return parse_time(cell.label, schema.kinds[f], schema.units.empty() ? Label() : schema.units[f]);
}

int32_t TableReader::code_of_label(size_t f, const char* label) const {
  const int32_t code = levels_[f].find({kNaN, label});
  if (code >= 0) return code;
  if (model_.lightgbm && model_.lightgbm->has_number_labels[f]) return levels_[f].find_by_value(label);
  return model_.schema.imported ? levels_[f].find_cut(label) : -1;
}

// A number could be a label or a code, so it is taken only where the model settles which.
int32_t TableReader::code_of_number(size_t f, double number) const {
  const LevelIndex& index = levels_[f];
  if (std::isnan(number)) return index.find({});
  if (model_.lightgbm && model_.lightgbm->has_large_codes[f]) return index.find({std::trunc(number)});
  if (index.has_only_words()) {
    if (model_.schema.imported || model_.lightgbm) return is_category_code(number) ? static_cast<int32_t>(number) : -1;
  } else if (model_.lightgbm || sources_.features()[f].makes_factor) {
    return index.find({number});
  }
  fail("it has numbers, but must be labels");
}

// The formula's offsets are added up in order, and then the caller's, as in R.
void TableReader::read_offsets(const histboost_table& table, size_t first, size_t rows, ReadRows& to) const {
  const size_t outputs = model_.outputs();
  std::vector<double>& margins = to.base_margins;
  margins.assign(sources_.offsets().empty() && table.offset_count == 0 ? 0 : rows * outputs, 0);
  if (margins.empty()) return;
  for (const Source& source : sources_.offsets()) {
    for_each_cell(source, to.columns, first, rows, [&](size_t i, Cell cell) {
      if (cell.label != nullptr) refuse_label(cell.label);
      margins[i] += cell.number;
    });
  }
  const bool has_each_output = table.offset_count == table.rows * outputs;
  for (size_t i = 0; i < rows; ++i) {
    const double shared = margins[i] + (table.offset_count == 0 || has_each_output ? 0 : table.offsets[first + i]);
    for (size_t k = 0; k < outputs; ++k) {
      double& margin = margins[k * rows + i];
      if (has_each_output) {
        margin = (k > 0 && has_later_outputs_ ? 0 : shared) + table.offsets[(first + i) * outputs + k];
      } else {
        margin = takes_offset_[k] ? shared : without_offset_[k];
      }
    }
  }
}

}  // namespace histboost::api
