// The GPU's BatchLearner. wave.cuh says how it grows trees.

#include <map>
#include <set>

#include "core/gpu/batch/scratch.cuh"

namespace histboost::gpu::batch {
namespace {

// Copies of the host's arrays, of which each is sent only once.
template <class T>
class Uploads {
 public:
  const T* find(Device& device, Span<const T> values) {
    const auto [found, is_new] = arrays_.try_emplace({values.data(), values.size()});
    if (is_new) found->second = device.upload(values);
    return found->second.data();
  }

 private:
  std::map<std::pair<const T*, size_t>, DeviceArray<T>> arrays_;
};

bool is_batchable(const BatchModel& model) {
  const TreeScalars& params = *model.params;
  return params.max_depth > 0 && params.max_depth < kMostDepth && params.max_leaves == 0 && !params.loss_guided &&
         (!params.samples_by_gradient || model.objective == nullptr);
}

// Growing one tree at a time takes more launches, but subtracts histograms, which halves the cost of each row. So that
// is quicker for a lone tree, or for one model of a large table. It never is for folds, which the host would score.
bool is_quicker_alone(const BatchModel& model, TableLimits limits) {
  constexpr size_t kBreakEven = size_t{1} << 21;
  // A tree that is not uniform costs a wait for each level, and so counts as one more.
  const size_t trees =
      model.start.size() / limits.rows * model.params->num_parallel_tree + (model.params->is_uniform() ? 0 : 1);
  return size_t{limits.rows} * (limits.tiles + 2) > kBreakEven / trees * (trees - 1);
}

class GpuBatch final : public BatchLearner {
 public:
  GpuBatch(Context& context, Span<const BatchModel> models)
      : device_(context, context.placement()),
        models_(models.begin(), models.end()),
        cells_(models[0].start.size()),
        trees_an_output_(models[0].params->num_parallel_tree),
        trees_a_round_(cells_ / models[0].info->rows * trees_an_output_),
        slots_now_(models.size()),
        first_roots_(models.size()) {}

  // Takes the device's memory, and returns whether there was enough.
  bool start(const std::map<const BinnedMatrix*, Tiling>& tilings, TableLimits limits) {
    const Stream& stream = device_.stream;
    const size_t slot_bytes = models_.size() * cells_ * sizeof(double);
    size_t least = Scratch::fixed_bytes(stream) + 6 * slot_bytes;  // with the gradients, weights and scored rows
    for (const auto& [bins, tiling] : tilings) least += bins->rows() * (tiling.row_bytes() + 4 * tiling.places.size());
    const size_t free = stream.free_bytes();
    if (stream.shared_bytes() < kSearchBytes || least > free / 2) return false;
    limits_ = limits;
    room_ = std::min({free / 8, size_t{2} << 30, device_.placement.page_bytes});
    slots_ = std::clamp<size_t>(room_ / 2 / slot_bytes, 2, 65);
    if (most_rounds() == 0) return false;

    for (const auto& [bins, tiling] : tilings) {
      if (!tables_.try_emplace(bins, device_, *bins, tiling).first->second.is_resident()) return false;
    }
    scratch_.emplace(stream, limits);
    gradients_ = DeviceArray<Gradient>(models_.size() * cells_);
    if (is_assisted()) {
      leaves_ = DeviceArray<int32_t>(gradients_.size());
      host_gradients_ = PinnedArray<Gradient>(gradients_.size());
      host_leaves_ = PinnedArray<int32_t>(gradients_.size());
      return true;
    }
    margins_ = DeviceArray<double>(models_.size() * (slots_ + 1) * cells_);
    for (size_t i = 0; i < models_.size(); ++i) device_.uploader.copy(slot(i, 0), models_[i].start);
    device_.uploader.stream().wait();
    return true;
  }

  size_t most_rounds() const override {
    size_t kept_bytes = 1;
    for (const BatchModel& model : models_) {
      if (!is_batchable(model) || limits_.growing_bytes(model.params->max_depth) > room_) return 0;
      if (model.keeps_trees) kept_bytes += trees_a_round_ * limits_.tree_bytes(model.params->max_depth);
    }
    // The trees come back through pinned memory, which is slow to get unless it is small enough to have been kept.
    const size_t a_call = smaller(room_ / 16, PinnedPool::kLargestKept * 2 / 3);
    return kept_bytes > room_ ? 0 : std::clamp<size_t>(a_call / kept_bytes, 1, slots_ - 1);
  }

  void boost(Span<const BatchTurn> given) override {
    // With the longest turns first, those that have a given round are the first so many.
    std::vector<BatchTurn> turns(given.begin(), given.end());
    std::stable_sort(turns.begin(), turns.end(), [](const auto& a, const auto& b) { return a.rounds > b.rounds; });
    device_.stream.make_current();
    size_t kept_leaves = 0;
    size_t roots = 0;
    std::vector<int> depths;  // the most among the turns so far
    for (const BatchTurn& turn : turns) {
      const BatchModel& model = models_[turn.model];
      const size_t kept = model.keeps_trees ? turn.rounds * trees_a_round_ : 0;
      first_roots_[turn.model] = std::exchange(roots, roots + kept);
      kept_leaves += kept * limits_.most_leaves(model.params->max_depth);
      depths.push_back(larger(depths.empty() ? 0 : depths.back(), model.params->max_depth));
    }
    constexpr size_t kMostTrees = 4096;
    const size_t most_trees =
        std::min({turns.size() * trees_a_round_, room_ / limits_.growing_bytes(depths.back()), kMostTrees});

    Wave wave{};
    wave.trees_a_round = trees_a_round_;
    wave.trees_an_output = trees_an_output_;
    wave.cells = cells_;
    wave.slots = slots_;
    scratch_->prepare(wave, most_trees, depths.back(), kept_leaves);
    device_roots_.reserve(roots);
    const std::function<void(const Wave&, size_t)> find_gradients = send_models(turns, wave);
    if (is_assisted()) copy_parts(turns, gradients_.data(), host_gradients_.data());
    size_t queued = 0;
    for (size_t active = turns.size(); turns[0].rounds > wave.round; ++wave.round) {
      while (turns[active - 1].rounds <= wave.round) --active;
      if (find_gradients) find_gradients(wave, active);
      for (wave.first_tree = 0; wave.first_tree < active * trees_a_round_; wave.first_tree += wave.trees) {
        wave.trees = smaller(most_trees, active * trees_a_round_ - wave.first_tree);
        scratch_->grow(wave, depths[active - 1]);
        limit_queue(queued += size_t{wave.trees} * wave.rows * limits_.tiles);
      }
    }
    for (const BatchTurn& turn : turns) slots_now_[turn.model] = (slots_now_[turn.model] + turn.rounds) % slots_;
    if (is_assisted()) copy_parts(turns, host_leaves_.data(), leaves_.data());
    fetch_trees(wave, roots);
  }

  Span<Gradient> gradients(size_t model) override { return {host_gradients_.data() + model * cells_, cells_}; }
  Span<const int32_t> leaves(size_t model) const override { return {host_leaves_.data() + model * cells_, cells_}; }

  int32_t root(size_t model, size_t tree) const override { return roots_[first_roots_[model] + tree]; }

  BatchNode node(int32_t id) const override {
    const NodeState& found = nodes_.data()[id];
    const Rule& rule = found.binned.rule;
    return {found.split,       rule.is_categorical() ? &sets_[rule.set] : nullptr,
            found.binned.left, found.gain,
            found.cover,       found.binned.value};
  }

  std::vector<double> sum_losses(Span<const LossSum> sums, Span<const double> weights) override {
    if (sums.empty()) return {};
    device_.stream.clear(totals_.reserve(sums.size()), sums.size());
    ScoredRows all{limits_.rows, numbers_.find(device_, models_[0].info->labels), numbers_.find(device_, weights), {}};
    if (const auto* classes = std::get_if<Softmax>(models_[0].objective)) all.classes = *classes;
    std::set<size_t> kinds;
    for (const LossSum& sum : sums) {
      if (!kinds.insert(sum.mean.loss.index()).second) continue;
      std::visit([&](auto loss) { queue_sums<decltype(loss)>(sums, all); }, sum.mean.loss);
    }
    const Span<summing::Totals> totals(host_totals_.reserve(sums.size()), sums.size());
    device_.stream.download(totals, totals_.data());
    std::vector<double> values(sums.size());
    device_.context.parallel_blocks(sums.size(), 2048, [&](size_t begin, size_t end, int) {
      for (size_t i = begin; i < end; ++i) values[i] = totals[i].value();
    });
    return values;
  }

  void fetch(Moment moment, Span<double> margins) override {
    device_.stream.make_current();
    device_.stream.download(margins, at(moment));
  }

  void keep(Span<const Moment> moments) override {
    std::vector<MarginCopy> copies;
    for (const Moment moment : moments) copies.push_back({slot(moment.model, slots_), at(moment)});
    device_.stream.launch(copy_margins, {across(copies.size(), cells_), kThreads}, send<MarginCopy>(copies), cells_);
  }

  void fetch_kept(size_t model, Span<double> margins) override {
    device_.stream.download(margins, slot(model, slots_));
  }

 private:
  bool is_assisted() const { return models_[0].objective == nullptr; }

  // Copies the turns' parts of an array that has cells for every model, and neighbouring parts together.
  template <class T>
  void copy_parts(Span<const BatchTurn> turns, T* to, const T* from) const {
    for (size_t first = 0, end = 1; first < turns.size(); first = end++) {
      while (end < turns.size() && turns[end].model == turns[end - 1].model + 1) ++end;
      const size_t offset = turns[first].model * cells_;
      device_.stream.copy(to + offset, from + offset, (end - first) * cells_);
    }
  }

  // The slot after a model's ring has the margins that were kept.
  double* slot(size_t model, size_t number) const { return margins_.data() + (model * (slots_ + 1) + number) * cells_; }
  const double* at(Moment moment) const {
    return slot(moment.model, (slots_now_[moment.model] + slots_ - moment.rounds_ago) % slots_);
  }

  // A grid with a column for each of some tasks, and enough rows of blocks to keep the device busy.
  dim3 across(size_t tasks, size_t items) const {
    return dim3(tasks, smaller(divide_up(items, kThreads),
                               divide_up(16 * device_.stream.processors(), larger<size_t>(tasks, 1))));
  }

  // The array lasts until the next is sent.
  template <class T>
  const T* send(Span<const T> values) {
    tasks_.clear();
    tasks_.add(values);
    tasks_.send(device_.stream);
    return tasks_.at<T>(0);
  }

  // Keeps the host near enough to the device for an interrupt to take effect.
  void limit_queue(size_t& queued_rows) {
    if (queued_rows > size_t{1} << 28) device_.stream.wait(), queued_rows = 0;
    device_.context.checkpoint();
  }

  // Describes the turns' models to the device. Returns a function that queues the gradients of the first so many.
  std::function<void(const Wave&, size_t)> send_models(Span<const BatchTurn> turns, Wave& wave) {
    std::vector<ModelView> views = describe_constraints(turns);
    std::function<void(const Wave&, size_t)> find_gradients;
    std::vector<uint8_t> passes;
    for (uint32_t i = 0; i < turns.size(); ++i) {
      const size_t number = turns[i].model;
      const BatchModel& model = models_[number];
      ModelView& view = views[i];
      view.table = tables_.at(model.bins).view();
      view.params = *model.params;
      view.random = turns[i].random;
      view.first_round = turns[i].first_round;
      view.has_idle_rows = model.has_idle_rows || view.params.samples_by_gradient;
      if (view.params.samples_by_gradient) view.params.subsample = 1;
      wave.samples_levels |= view.params.colsample_bylevel < 1;
      view.roots = model.keeps_trees ? device_roots_.data() + first_roots_[number] : nullptr;
      view.gradients = gradients_.data() + number * cells_;
      view.leaves = is_assisted() ? leaves_.data() + number * cells_ : nullptr;
      if (is_assisted()) continue;
      view.margins = slot(number, 0);
      view.first_slot = slots_now_[number];

      const auto find = [&](Span<const double> values) { return numbers_.find(device_, values); };
      const RowInfo& info = *model.info;
      const GradientArrays arrays{
          info.rows,          view.margins,  find(info.labels), find(info.lower_bounds), find(info.upper_bounds),
          find(info.weights), view.gradients};
      for_each_pass(
          *model.objective, arrays, cells_ / info.rows, [&](const auto& loss, GradientArrays own, size_t outputs) {
            using Loss = std::decay_t<decltype(loss)>;
            const GradientPass<Loss> pass{loss, own, outputs, i};
            const auto* bytes = reinterpret_cast<const uint8_t*>(&pass);
            passes.insert(passes.end(), bytes, bytes + sizeof pass);
            find_gradients = [this](const Wave& now, size_t count) {
              device_.stream.launch_early(batch::find_gradients<Loss>, {across(count, now.rows), kThreads}, now,
                                          static_cast<const GradientPass<Loss>*>(views_.at<GradientPass<Loss>>(0)));
            };
          });
    }
    views_.clear();
    views_.add<uint8_t>(passes);
    const size_t offset = views_.add<ModelView>(views);
    views_.send(device_.stream);
    wave.models = views_.at<ModelView>(offset);
    return find_gradients;
  }

  // Views that have only the parameters that are arrays.
  std::vector<ModelView> describe_constraints(Span<const BatchTurn> turns) {
    std::vector<std::array<size_t, 4>> offsets;
    constraints_.clear();
    for (const BatchTurn& turn : turns) {
      const TreeParams& params = *models_[turn.model].params;
      std::vector<int32_t> members;
      std::vector<uint32_t> ends;
      for (const std::vector<int32_t>& set : params.interaction_constraints) {
        members.insert(members.end(), set.begin(), set.end());
        ends.push_back(members.size());
      }
      offsets.push_back({constraints_.add<int32_t>(params.monotone_constraints),
                         constraints_.add<double>(params.feature_weights), constraints_.add<uint32_t>(ends),
                         constraints_.add<int32_t>(members)});
    }
    constraints_.send(device_.stream);
    std::vector<ModelView> views(turns.size());
    for (size_t i = 0; i < turns.size(); ++i) {
      const TreeParams& params = *models_[turns[i].model].params;
      views[i].monotone = {constraints_.at<int32_t>(offsets[i][0]), params.monotone_constraints.size()};
      views[i].feature_weights = {constraints_.at<double>(offsets[i][1]), params.feature_weights.size()};
      views[i].set_ends = {constraints_.at<uint32_t>(offsets[i][2]), params.interaction_constraints.size()};
      views[i].set_members = constraints_.at<int32_t>(offsets[i][3]);
    }
    return views;
  }

  void fetch_trees(const Wave& wave, size_t roots) {
    Tally tally;
    device_.stream.download<Tally>({&tally, 1}, wave.tally);
    tally.max_gradient.check_finite();
    roots_.resize(roots);
    sets_.resize(tally.kept.sets);
    device_.stream.copy(nodes_.reserve(tally.kept.nodes), wave.nodes, tally.kept.nodes);
    device_.stream.copy(sets_.data(), wave.sets, sets_.size());
    device_.stream.download<int32_t>(roots_, device_roots_.data());
  }

  // Those of the sums that are of this kind of loss.
  template <class Loss>
  void queue_sums(Span<const LossSum> sums, const ScoredRows& all) {
    std::vector<LossTask<Loss>> tasks;
    for (size_t i = 0; i < sums.size(); ++i) {
      const LossSum& sum = sums[i];
      if (!std::holds_alternative<Loss>(sum.mean.loss)) continue;
      const auto count = static_cast<uint32_t>(sum.rows.empty() ? all.rows : sum.rows.size());
      tasks.push_back({std::get<Loss>(sum.mean.loss), sum.link, at(sum.margins), rows_.find(device_, sum.rows), count,
                       totals_.data() + i});
    }
    device_.stream.launch(batch::sum_losses<Loss>, {across(tasks.size(), divide_up(all.rows, 8)), summing::kThreads},
                          send<LossTask<Loss>>(tasks), all);
  }

  Device device_;
  std::vector<BatchModel> models_;
  size_t cells_;  // of one model's margins
  size_t trees_an_output_;
  size_t trees_a_round_;
  TableLimits limits_;
  size_t room_ = 0;  // in bytes: for a wave, and again for a call's kept trees

  std::map<const BinnedMatrix*, Table> tables_;
  Uploads<double> numbers_;
  Uploads<int32_t> rows_;
  DeviceArray<Gradient> gradients_;
  DeviceArray<double> margins_;
  size_t slots_ = 0;
  std::vector<size_t> slots_now_;  // by model
  std::optional<Scratch> scratch_;
  StagedCopy constraints_;
  StagedCopy views_;
  StagedCopy tasks_;
  DeviceArray<summing::Totals> totals_;
  PinnedArray<summing::Totals> host_totals_;

  // For an assisted batch.
  DeviceArray<int32_t> leaves_;
  PinnedArray<Gradient> host_gradients_;
  PinnedArray<int32_t> host_leaves_;

  // The last call's kept trees.
  DeviceArray<int32_t> device_roots_;
  std::vector<size_t> first_roots_;  // by model
  std::vector<int32_t> roots_;
  PinnedArray<NodeState> nodes_;
  std::vector<uint32_t> sets_;
};

}  // namespace
}  // namespace histboost::gpu::batch

namespace histboost::gpu {

std::unique_ptr<BatchLearner> make_batch(Context& context, Span<const BatchModel> models) {
  using namespace batch;
  constexpr size_t kMostFeatures = 4096;  // since a draw compares each with every other
  constexpr size_t kMostSparse = 512;     // since the tiles have a cell for each of their rows
  std::map<const BinnedMatrix*, Tiling> tilings;
  TableLimits limits{static_cast<uint32_t>(models[0].info->rows)};
  for (const BatchModel& model : models) {
    if (!is_batchable(model)) return nullptr;
    const Layout& layout = model.bins->layout();
    const Tiling& tiling = tilings.try_emplace(model.bins, layout).first->second;
    if (tiling.tiles.empty() || tiling.places.size() > kMostFeatures) return nullptr;
    if (layout.columns(Storage::sparse).size() > kMostSparse) return nullptr;
    for (const Tile& tile : tiling.tiles) {
      if (2 * tile.slots > kTileCounters) return nullptr;
    }
    limits.features = larger<uint32_t>(limits.features, tiling.places.size());
    limits.tiles = larger<uint32_t>(limits.tiles, tiling.tiles.size());
    limits.categories = larger(limits.categories, tiling.most_categories);
  }

  if (models.size() == 1 && is_quicker_alone(models[0], limits)) return nullptr;
  auto learner = std::make_unique<GpuBatch>(context, models);
  return learner->start(tilings, limits) ? std::move(learner) : nullptr;
}

}  // namespace histboost::gpu
