#include "core/api/scorer.h"

#include "core/api/host_texts.h"
#include "core/format/ubjson.h"
#include "core/model/file/model_file.h"

namespace histboost::api {
namespace {

using Kind = PredictRequest::Kind;

// By HISTBOOST_RESPONSE, HISTBOOST_MARGIN and HISTBOOST_SHAP.
constexpr std::array<Kind, 3> kKinds{Kind::responses, Kind::margins, Kind::contributions};

// Only R reads JSON, LightGBM's text and format 1. The last would pass for a file of XGBoost's, without its labels.
model_file::ModelFile read_file(std::string_view bytes) {
  const char* const advice = " In R, xgb.load() it and then xgb.save() it under a name that ends in .ubj.";
  if (!format::is_ubjson_object(bytes)) {
    fail("It is not a model in UBJSON.", bytes.empty() ? "" : advice);
  }
  std::optional<model_file::ModelFile> file = model_file::read_file(bytes);
  if (!file) fail("It is in histboost's first format.", advice);
  return std::move(*file);
}

}  // namespace

Scorer::Scorer(std::string_view bytes) : Scorer(read_file(bytes)) {}

Scorer::Scorer(model_file::ModelFile file) : model_(std::move(file.model)), reader_(model_, format::Field(&file.host)) {
  const format::Field response = model_file::host_entry(format::Field(&file.host), "response");
  names_[HISTBOOST_INPUTS] = reader_.input_names();
  for (size_t f = 0; f < model_.schema.size(); ++f) names_[HISTBOOST_FEATURES].push_back(model_.schema.name(f));
  names_[HISTBOOST_CLASSES] = host_texts(model_file::host_entry(response, "levels"));
  std::vector<std::string>& outputs = names_[HISTBOOST_OUTPUTS];
  outputs = host_texts(model_file::host_entry(response, "names"));
  if (outputs.empty()) outputs = objective_kind(model_.params.text("objective")).output_names;
  if (outputs.size() != model_.outputs()) outputs.clear();
  while (outputs.size() < model_.outputs()) outputs.push_back(std::to_string(outputs.size() + 1));

  std::unique_ptr<Worker> worker = borrow_worker();
  for (const Kind kind : kKinds) widths_.push_back(worker->predictor.columns({kind}));
  give_back(std::move(worker));
}

Span<const std::string> Scorer::names(int list) const {
  return static_cast<size_t>(list) < names_.size() ? Span<const std::string>(names_[list]) : Span<const std::string>();
}

size_t Scorer::width(int kind) const { return static_cast<size_t>(kind) < widths_.size() ? widths_[kind] : 0; }

void Scorer::predict(int kind, const histboost_table& table, Span<double> result) const {
  const size_t width = this->width(kind), outputs = kind == HISTBOOST_SHAP ? model_.outputs() : 1;
  if (width == 0) fail("`kind` must be HISTBOOST_RESPONSE, HISTBOOST_MARGIN or HISTBOOST_SHAP, not ", kind, ".");
  if (table.rows > result.size() / width) {
    fail("`result` has room for ", result.size(), " number(s), but needs ", width, " for each of ", table.rows,
         " row(s).");
  }
  std::unique_ptr<Worker> worker = borrow_worker();
  const size_t block = DerivedBlock::rows_for(8 * (width + model_.schema.size()));  // so that a worker stays small
  try {
    reader_.match(table, worker->read);
    for (size_t first = 0; first < table.rows; first += block) {
      const size_t rows = std::min(block, table.rows - first), terms = width / outputs;
      worker->values.resize(rows * width);
      predict_block(*worker, kKinds[kind], reader_.read(table, first, rows, worker->read));
      // Among the core's columns of SHAP values, the output changes faster than the feature.
      double* out = &result[first * width];
      for (size_t row = 0; row < rows; ++row) {
        for (size_t k = 0; k < outputs; ++k) {
          for (size_t term = 0; term < terms; ++term) *out++ = worker->values[(term * outputs + k) * rows + row];
        }
      }
    }
  } catch (const Error&) {
    give_back(std::move(worker));  // or else each bad request would have the trees compiled again
    throw;
  }
  give_back(std::move(worker));
}

void Scorer::predict_block(Worker& worker, Kind kind, Table table) {
  Predictor& predictor = worker.predictor;
  PredictRequest request{kind};
  request.base_margins = worker.read.base_margins;
  worker.batch.table = std::move(table);
  if (kind != Kind::contributions && worker.batch.table.rows <= Predictor::kFewRows) {
    if (worker.walks_to != kind) predictor.set_few({kind}, worker.batch);
    worker.walks_to = kind;
    if (predictor.predict_few(worker.batch.table, worker.values, request.base_margins)) return;
  }
  Context context;
  predictor.predict(context, request, worker.batch, worker.values);
}

std::unique_ptr<Scorer::Worker> Scorer::borrow_worker() const {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    std::unique_ptr<Worker> worker = std::move(idle_.back());
    idle_.pop_back();
    return worker;
  }
  return std::make_unique<Worker>(Worker{Predictor(model_), reader_.form()});
}

void Scorer::give_back(std::unique_ptr<Worker> worker) const {
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(worker));
}

}  // namespace histboost::api
