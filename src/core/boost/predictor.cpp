#include "core/boost/predictor.h"

#include "core/boost/dart.h"
#include "core/boost/margins.h"
#include "core/cpu/cpu.h"
#include "core/cpu/predict/margins.h"
#include "core/gpu/gpu.h"
#include "core/linear/linear.h"
#include "core/predict/raw_walk.h"
#include "core/predict/shap_task.h"

namespace histboost {
namespace {

using Kind = PredictRequest::Kind;

bool explains(const PredictRequest& request) {
  return request.kind == Kind::contributions || request.kind == Kind::interactions;
}

double missing_for(const PredictRequest& request, const Model& model) {
  return request.missing.value_or(model.missing.value_or(kNaN));
}

bool is_on_cpu(const Context& context, const Batch& batch) {
  return context.placement().ordinal < 0 && device_table(batch) == nullptr;
}

Model checked(Model model) {
  model.check();
  return model;
}

}  // namespace

Predictor::Predictor(Model model)
    : model_(checked(std::move(model))),
      objective_(make_objective(model_.params)),
      recoder_(model_.schema, model_.lightgbm),
      finisher_(model_.params, model_.outputs(), model_.sorts_quantiles) {}

size_t Predictor::columns(const PredictRequest& request) const {
  if (request.kind == Kind::leaves) {
    if (!model_.has_trees()) fail("`predleaf` must be FALSE for a linear model, which has no leaves.");
    return tree_range(request).second - tree_range(request).first;
  }
  if (request.kind == Kind::responses && finisher_.picks_class()) return 1;
  const size_t terms = explains(request) ? model_.schema.size() + 1 : 1;
  const size_t slices = request.kind == Kind::interactions ? terms * terms : terms;
  if (slices > INT32_MAX / model_.outputs()) fail("There are too many columns for their interactions to fit an array.");
  return slices * model_.outputs();
}

void Predictor::predict(Context& context, const PredictRequest& request, const Batch& given, Span<double> result) {
  const Batch& batch = recode(request, given);
  complete(context, request, batch.table.rows, result, [&](const PredictRequest& sums, Span<double> to) {
    if (!model_.has_trees()) {
      begin(context, sums, batch.table.rows, to);
    } else if (model_.schema.derived.empty()) {
      predict_trees(context, sums, batch, to);
    } else {
      predict_derived(context, sums, batch, to);
    }
    if (model_.has_coefficients() && sums.kind != Kind::leaves && !to.empty())
      add_linear_terms(context, sums, batch, to);
  });
  recoder_.release();
}

const Batch& Predictor::recode(const PredictRequest& request, Batch batch) {
  batch.missing = missing_for(request, model_);
  return recoder_.read(std::move(batch));
}

void Predictor::complete(Context& context, const PredictRequest& request, size_t rows, Span<double> result,
                         const std::function<void(const PredictRequest&, Span<double>)>& add_up) const {
  PredictRequest sums = request;
  std::vector<double> starts;
  if (!model_.intercept.empty() && !request.base_margins.empty() && request.kind != Kind::leaves) {
    starts.resize(rows * model_.outputs());
    start_with_intercept(context, request.base_margins, starts);
    sums.base_margins = starts;
  }
  if (request.kind != Kind::responses) {
    add_up(sums, result);
    if (explains(request)) finisher_.sort_quantiles(rows, result);
    return;
  }
  sums.kind = Kind::margins;
  std::vector<double> scores(finisher_.picks_class() ? rows * model_.outputs() : 0);
  const Span<double> margins = finisher_.picks_class() ? Span<double>(scores) : result;
  add_up(sums, margins);
  finish(context, margins, request.base_margins, result);
}

void Predictor::start_with_intercept(Context& context, Span<const double> base_margins, Span<double> margins) const {
  start_margins(context, model_.start, base_margins, margins);
  if (model_.intercept.empty()) return;
  const size_t rows = margins.size() / model_.outputs();
  for (size_t i = 0; i < base_margins.size(); ++i) margins[i] += model_.intercept[i / rows];
}

void Predictor::finish(Context& context, Span<double> margins, Span<const double> base_margins,
                       Span<double> result) const {
  if (finisher_.picks_class()) return finisher_.pick_classes(margins, result);
  to_responses(context, objective_, result);
  // Most links pass a missing margin on, but the hinge would make a class of it.
  for (size_t i = 0; i < base_margins.size(); ++i) {
    if (std::isnan(base_margins[i])) result[i] = kNaN;
  }
  finisher_.sort_quantiles(result.size() / model_.outputs(), result);
}

void Predictor::begin(Context& context, const PredictRequest& request, size_t rows, Span<double> result) const {
  // The margins are the last slice of SHAP values, which is the intercept's.
  const size_t zeros = result.size() - (request.kind == Kind::leaves ? 0 : rows * model_.outputs());
  context.parallel_blocks(zeros, kHugePageBytes / sizeof(double),
                          [&](size_t first, size_t end, int) { std::fill_n(&result[first], end - first, 0.0); });
  if (request.kind == Kind::leaves) return;
  start_margins(context, model_.start, request.base_margins, result.subspan(zeros, result.size() - zeros));
}

// A block of rows at a time, since a bagged model may derive hundreds of features.
void Predictor::predict_derived(Context& context, const PredictRequest& request, const Batch& batch,
                                Span<double> result) {
  const Schema& schema = model_.schema;
  const size_t rows = batch.table.rows;
  const size_t outputs = model_.outputs();
  const size_t terms = schema.size_with_derived() + 1;
  const size_t ways = request.kind == Kind::interactions ? terms : 1;
  const size_t width = explains(request) ? outputs * terms * ways : columns(request);
  std::vector<double> starts(rows * outputs), own_starts, part;
  start_margins(context, model_.start, request.base_margins, starts);
  DerivedBlock block(schema);
  const Credit* credit = explains(request) ? &credit_for(request) : nullptr;
  for (size_t first = 0, size = 0; first < rows; first += size) {
    size = std::min(rows - first, DerivedBlock::rows_for(terms + width));
    own_starts.resize(size * outputs);
    for (size_t k = 0; k < outputs; ++k) std::copy_n(&starts[k * rows + first], size, &own_starts[k * size]);
    PredictRequest own = request;
    own.base_margins = own_starts;
    own.report = [&](double share) { request.report((first + share * size) / rows); };
    part.resize(size * width);
    predict_trees(context, own, block.fill(context, Window(batch, first, first + size)), part);
    if (credit != nullptr) credit->pass_to_inputs(context, block, request.kind == Kind::interactions, part);
    for (size_t j = 0; j < part.size() / size; ++j) std::copy_n(&part[j * size], size, &result[j * rows + first]);
  }
}

void Predictor::predict_trees(Context& context, const PredictRequest& request, const Batch& batch,
                              Span<double> result) {
  choose_compiled(context, request, batch);
  const bool is_first_use = !std::exchange(compiled_->is_used, true);
  if (explains(request)) {
    const CompiledForest& forest = compiled_forest(context);
    if (!compiled_->shap) compiled_->shap = shap_forest(context, request, forest.binning().cuts, forest.matches());
    HeapStore store;
    return explain(context, request, *compiled_->shap, forest.bin(context, forest.narrow(batch), store), result);
  }
  begin(context, request, batch.table.rows, result);
  if (result.empty() || !is_on_cpu(context, batch)) {
    const CompiledForest& forest = compiled_forest(context);  // which finds any damage
    if (!result.empty()) add_trees(context, forest, forest.narrow(batch), result);
    return;
  }
  // A second call is likely to be followed by more, which repay compiling however short they are.
  const auto [first, end] = tree_range(request);
  if (is_first_use && has_plain_trees() && is_quicker_to_walk(model_.forest, first, end, batch))
    return walk_raw_rows(context, FlatTrees(context, model_.forest, first, end), batch, result);
  const cpu::TreeRange range = compiled_range(request);
  if (!RowWalker::suits(batch.table)) return add_planned_trees(context, range, batch, result);
  RowWalker walker = walker_for(context, batch);
  walker.add_trees(compiled_roots(range), batch.table, result.data());
}

void Predictor::add_planned_trees(Context& context, cpu::TreeRange range, const Batch& batch, Span<double> margins) {
  Compiled& own = *compiled_;
  if (!own.flat_plan && !own.plan) {
    const auto [first, end] = own.trees;
    if (has_plain_trees() && cpu::FlatPlan::suits(model_.forest, first, end)) {
      own.flat_plan.emplace(context, FlatTrees(context, model_.forest, first, end), model_.schema.size_with_derived(),
                            own.absent_value);
    } else {
      const CompiledForest& forest = compiled_forest(context);
      own.plan.emplace(context, forest.forest(), forest.binning().layout);
    }
  }
  const CompiledForest& forest = own.plan ? *own.forest : own.flat_plan->splits();
  cpu::add_forest(context, forest, own.plan ? *own.plan : own.flat_plan->plan(), range, forest.narrow(batch), margins);
}

void Predictor::predict(Context& context, const PredictRequest& request, const BinnedMatrix& matrix,
                        Span<const FeatureMatch> matches, Span<double> result) {
  if (model_.has_coefficients()) {
    fail_for_lack_of_values(model_.has_trees() ? "A model with a trend" : "A linear model", "`newdata`");
  }
  if (!model_.schema.derived.empty()) fail_for_lack_of_values("A model with derived features", "`newdata`");
  bool is_exact = true;
  complete(context, request, matrix.rows(), result, [&](const PredictRequest& sums, Span<double> to) {
    if (explains(sums)) {
      const ShapForest forest = shap_forest(context, sums, matrix.cuts(), matches);
      is_exact = forest.exact;
      return explain(context, sums, forest, matrix, to);
    }
    BinnedForest forest;
    chosen_trees(sums, 1).trees[0](
        [&](const Tree& tree) { is_exact &= bin_tree(tree, matrix.cuts(), matches, forest); });
    begin(context, sums, matrix.rows(), to);
    add_trees(context, forest, matrix, to);
  });
  if (!is_exact) warn_of_other_cuts(context, "`newdata`");
}

void Predictor::set_few(const PredictRequest& request, const Batch& batch, Simd simd) {
  Context context({1, simd});
  const Batch& read = recode(request, batch);
  Few few{request.kind, simd, recoder_.changes_cells() ? batch : read};
  few.batch.missing = missing_for(request, model_);
  if (model_.has_trees()) {
    DerivedBlock block(model_.schema);
    const Batch& walked = model_.schema.derived.empty() ? read : block.fill(context, Window(read, 0, 0));
    choose_compiled(context, request, walked);
    few.range = compiled_range(request);
  }
  few_.emplace(std::move(few));
}

bool Predictor::predict_few(Table table, Span<double> result, Span<const double> base_margins) {
  if (!few_) return false;
  const size_t rows = table.rows;
  const bool finishes = few_->kind == Kind::responses;
  std::vector<double> scores(finishes && finisher_.picks_class() ? rows * model_.outputs() : 0);
  const Span<double> margins = scores.empty() ? result : Span<double>(scores);
  Context context({1, few_->simd});
  start_with_intercept(context, base_margins, margins);
  few_->batch.table = std::move(table);
  const Batch& read = recoder_.changes_cells() ? recoder_.read(few_->batch) : few_->batch;
  if (model_.has_trees()) {
    DerivedBlock block(model_.schema);
    const Batch& walked = model_.schema.derived.empty() ? read : block.fill(context, Window(read, 0, rows));
    if (RowWalker::suits(walked.table)) {
      if (!few_->walker) few_->walker.emplace(walker_for(context, walked));
      few_->walker->add_trees(compiled_roots(few_->range), walked.table, margins.data());
    } else {
      add_planned_trees(context, few_->range, walked, margins);
    }
  }
  if (model_.has_coefficients()) add_linear_terms(context, {Kind::margins}, read, margins);
  if (finishes) finish(context, margins, base_margins, result);
  return true;
}

std::pair<size_t, size_t> Predictor::tree_range(const PredictRequest& request) const {
  const size_t end = request.end_round.value_or(model_.best_round.value_or(model_.rounds));
  if (request.first_round > end || end > model_.rounds) fail("The model is damaged: trees are absent.");
  return {request.first_round * model_.trees_per_round(), end * model_.trees_per_round()};
}

// Leaves are predicted as values, by trees whose leaves hold their numbers.
TreeRuns Predictor::chosen_trees(const PredictRequest& request, size_t threads) const {
  const std::vector<int32_t> dropped =
      request.drops_trees && model_.params.text("booster") == "dart" ? dropped_trees(model_) : std::vector<int32_t>();
  const Forest& forest = model_.forest;
  const size_t first = tree_range(request).first;
  const size_t end = tree_range(request).second;
  if (end > forest.size()) fail("The model is damaged: trees are absent.");
  // The trees that are taken from a random forest are averaged among themselves.
  const size_t averaged_end = std::min(model_.averaged_rounds * model_.trees_per_round(), end);
  const bool is_part =
      first > 0 || averaged_end < std::min(model_.averaged_rounds, model_.rounds) * model_.trees_per_round();
  const size_t scaled_end = is_part && first < averaged_end ? averaged_end : 0;
  const size_t taken = scaled_end > 0 ? (scaled_end - first) / model_.trees_per_round() : 1;
  const double scale = static_cast<double>(model_.averaged_rounds) / static_cast<double>(taken);
  // A run must have enough nodes to repay its thread, and its own list of the features.
  const size_t nodes = forest.first_node(end) - forest.first_node(first);
  const size_t count = std::min(threads, nodes / (8192 + model_.schema.size_with_derived()) + 1);
  TreeRuns runs{{}, {0}, request.kind == Kind::leaves ? 1 : forest.leaf_size()};
  for (size_t run = 0; run < count; ++run) {
    const size_t from = first + (end - first) * run / count;
    const size_t to = first + (end - first) * (run + 1) / count;
    runs.first_nodes.push_back(forest.first_node(to) - forest.first_node(first));
    runs.trees.emplace_back(
        [&forest, dropped, first, from, to, scaled_end, scale, kind = request.kind](const auto& visit) {
          auto index = static_cast<int32_t>(from);
          forest.for_each(from, to, [&](Tree& tree) {
            if (std::binary_search(dropped.begin(), dropped.end(), index)) tree.weight = 0;
            if (static_cast<size_t>(index) < scaled_end) {
              for (double& value : tree.values) value *= scale;
            }
            if (kind == Kind::leaves) number_leaves(tree, index - static_cast<int32_t>(first));
            visit(tree);
            ++index;
          });
        });
  }
  return runs;
}

void Predictor::choose_compiled(const Context& context, const PredictRequest& request, const Batch& batch) {
  const std::optional<double> absent = absent_value(batch);
  const std::tuple form{request.kind == Kind::leaves, request.drops_trees, absent ? 1 + (*absent == 0) : 0};
  PredictRequest wanted{request.kind, request.first_round, request.end_round, false, request.drops_trees};
  if (compiled_ && compiled_->form == form) {
    const auto [first, end] = tree_range(request);
    if (compiled_->trees == std::pair(first, end)) return;
    // The CPU can add a part of a forest, unless the trees' values depend on which part that is. Someone who asks for a
    // second range is likely to ask for more, so all the rounds are then compiled.
    if (is_on_cpu(context, batch) && !explains(request) && request.kind != Kind::leaves &&
        model_.averaged_rounds == 0) {
      if (compiled_->trees.first <= first && end <= compiled_->trees.second) return;
      wanted.first_round = 0;
      wanted.end_round = model_.rounds;
    }
  }
  if (tree_range(wanted).second > model_.forest.size()) fail("The model is damaged: trees are absent.");
  few_.reset();
  compiled_.reset(new Compiled{wanted, absent, form, tree_range(wanted)});
}

const CompiledForest& Predictor::compiled_forest(Context& context) {
  if (compiled_->forest) return *compiled_->forest;
  return compiled_->forest.emplace(context, chosen_trees(compiled_->request, context.threads()),
                                   model_.schema.size_with_derived(), compiled_->absent_value);
}

RowWalker Predictor::walker_for(Context& context, const Batch& batch) {
  const CompiledForest& forest = compiled_forest(context);
  if (!compiled_->packed) compiled_->packed.emplace(forest);
  return {forest, *compiled_->packed, batch};
}

bool Predictor::has_plain_trees() const {
  return compiled_->request.kind != Kind::leaves && !compiled_->request.drops_trees && model_.averaged_rounds == 0;
}

cpu::TreeRange Predictor::compiled_range(const PredictRequest& request) const {
  const auto [first, end] = tree_range(request);
  return {first - compiled_->trees.first, end - compiled_->trees.first};
}

Span<const TreeRoot> Predictor::compiled_roots(cpu::TreeRange range) const {
  return {compiled_->forest->forest().trees.data() + range.first, range.end - range.first};
}

const Credit& Predictor::credit_for(const PredictRequest& request) {
  const std::tuple key{tree_range(request), request.drops_trees};
  if (!credit_ || credit_key_ != key)
    credit_.emplace(model_.schema, model_.outputs(), chosen_trees(request, 1).trees[0]);
  credit_key_ = key;
  return *credit_;
}

ShapForest Predictor::shap_forest(Context& context, const PredictRequest& request, const Cuts& cuts,
                                  Span<const FeatureMatch> matches) const {
  return {context, chosen_trees(request, context.threads()), model_.outputs(), cuts, matches};
}

void Predictor::explain(Context& context, const PredictRequest& request, const ShapForest& forest,
                        const BinnedMatrix& matrix, Span<double> result) const {
  const size_t rows = matrix.rows();
  begin(context, request, rows, result);
  const size_t cells = rows * model_.outputs();
  for (size_t i = 0; i < cells; ++i) result[result.size() - cells + i] += forest.expected[i / rows];
  const ShapMethod method{request.approximate, request.kind == Kind::interactions};
  const ShapTask task{forest, matrix, method, result, model_.schema.size_with_derived(), request.report};
  if (rows > 0 && !forest.features.empty()) {
    context.placement().ordinal < 0 ? cpu::explain(context, task) : gpu::explain(context, task);
  }
  request.report(1);
}

// Linear terms have no interactions with each other, so they go on the diagonal.
void Predictor::add_linear_terms(Context& context, const PredictRequest& request, const Batch& batch,
                                 Span<double> result) const {
  if (!explains(request)) return linear::add_terms(context, batch, model_.coefficients, result, model_.centres);
  const size_t cells = batch.table.rows * model_.outputs();
  const size_t features = model_.schema.size();
  const Span<double> intercepts = result.subspan(result.size() - cells, cells);
  std::vector<double> terms(cells * (features + 1));
  linear::list_terms(context, batch, model_.coefficients, intercepts, terms, model_.centres);
  const size_t stride = request.kind == Kind::interactions ? features + 2 : 1;
  for (size_t f = 0; f < features; ++f) {
    for (size_t i = 0; i < cells; ++i) result[f * stride * cells + i] += terms[f * cells + i];
  }
  std::copy_n(&terms[features * cells], cells, intercepts.begin());
}

}  // namespace histboost
