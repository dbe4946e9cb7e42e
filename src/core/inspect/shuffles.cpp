#include "core/inspect/shuffles.h"

#include <numeric>

#include "core/data/derived.h"

namespace histboost::inspect {
namespace {

int32_t child_for(const Node& split, double value) {
  bool goes_left = split.missing_left;
  if (split.categorical) {
    goes_left ^= !std::isnan(value) && std::binary_search(split.categories.begin(), split.categories.end(), value);
  } else if (!std::isnan(value)) {
    goes_left = value < split.threshold;
  }
  return goes_left ? split.left : split.right;
}

class Shuffler {
 public:
  Shuffler(const Model& model, const Batch& batch, const Shuffles& shuffles, Span<double> changes)
      : model_(model),
        shuffles_(shuffles),
        changes_(changes),
        rows_(batch.table.rows),
        count_(shuffles.lenders.size() / rows_),
        batch_(batch),
        schema_(model.schema),
        places_(shuffles.column_of.size()),
        whole_(places_.size()) {
    const auto is_shuffled = [&](const Node& node) { return !node.is_leaf() && shuffles.column_of[node.feature] >= 0; };
    model.forest.for_each(0, model.forest.size(), [&](const Tree& tree) {
      if (std::any_of(tree.nodes.begin(), tree.nodes.end(), is_shuffled)) trees_.push_back(tree);
    });
    std::iota(places_.begin(), places_.end(), 0);
    if (schema_.derived.empty()) keep_needed_features();
  }

  void run(Context& context) {
    DerivedBlock block(schema_);
    const auto for_each_block = [&](const auto& use) {
      for (size_t first = 0; first < rows_; first += block.rows()) {
        const size_t end = std::min(rows_, first + DerivedBlock::rows_for(schema_.size_with_derived()));
        block.fill(context, Window(batch_, first, end));
        use(first);
      }
    };
    for_each_block([&](size_t /*first*/) {
      for (size_t f = 0; f < whole_.size(); ++f) {
        if (shuffles_.column_of[f] < 0) continue;
        const Span<double> values = block.column(places_[f]);
        whole_[f].insert(whole_[f].end(), values.begin(), values.end());
      }
    });
    if (!model_.has_trees()) return add_linear_terms();
    for_each_block([&](size_t first) {
      context.parallel_blocks(block.rows(), 64,
                              [&](size_t begin, size_t end, int) { add_trees(block, first, begin, end); });
    });
  }

 private:
  // A block is dense, and a sparse table may have far more columns than the trees use.
  void keep_needed_features() {
    std::vector<bool> is_split(places_.size());
    for (const Tree& tree : trees_) {
      for (const Node& node : tree.nodes) {
        if (!node.is_leaf()) is_split[node.feature] = true;
      }
    }
    std::vector<FeatureSource> kept;
    for (size_t f = 0; f < places_.size(); ++f) {
      places_[f] = kept.size();
      if (is_split[f] || shuffles_.column_of[f] >= 0) kept.push_back(batch_.features[f]);
    }
    schema_ = Schema{std::vector(kept.size(), FeatureKind::number)};
    batch_.features = std::move(kept);
  }

  double lent(size_t feature, size_t shuffle, size_t row) const {
    return whole_[feature][shuffles_.lenders[shuffle * rows_ + row]];
  }

  double& change(size_t column, size_t shuffle, size_t output, size_t row) const {
    return changes_[((column * count_ + shuffle) * model_.outputs() + output) * rows_ + row];
  }

  void add_linear_terms() const {
    const auto known = [](double value) { return std::isnan(value) ? 0 : value; };
    for (size_t f = 0; f < model_.schema.size(); ++f) {
      for (size_t k = 0; shuffles_.column_of[f] >= 0 && k < model_.outputs(); ++k) {
        const double coefficient = model_.coefficients[k * (model_.schema.size() + 1) + f];
        for (size_t i = 0; i < count_ * rows_; ++i) {
          const size_t shuffle = i / rows_, row = i % rows_;
          change(shuffles_.column_of[f], shuffle, k, row) +=
              coefficient * (known(lent(f, shuffle, row)) - known(whole_[f][row]));
        }
      }
    }
  }

  // For the rows from `begin` to `end` of a block that starts at row `first`.
  void add_trees(DerivedBlock& block, size_t first, size_t begin, size_t end) const {
    std::vector<size_t> last_walks(shuffles_.columns);  // for each column, the last walk that met it
    std::vector<int32_t> path;
    size_t walk = 0;
    for (const Tree& tree : trees_) {
      for (size_t i = begin; i < end; ++i) {
        const auto own = [&](size_t feature) { return block.column(places_[feature])[i]; };
        int32_t leaf = 0;
        for (path.clear(), ++walk; !tree.nodes[leaf].is_leaf();) {
          const Node& split = tree.nodes[leaf];
          const int32_t column = shuffles_.column_of[split.feature];
          if (column >= 0 && std::exchange(last_walks[column], walk) != walk) path.push_back(leaf);
          leaf = child_for(split, own(split.feature));
        }
        for (const int32_t start : path) add_detours(tree, start, leaf, first + i, own);
      }
    }
  }

  // For the column of the split at `start`.
  template <class Own>
  void add_detours(const Tree& tree, int32_t start, int32_t leaf, size_t row, const Own& own) const {
    const int32_t column = shuffles_.column_of[tree.nodes[start].feature];
    for (size_t shuffle = 0; shuffle < count_; ++shuffle) {
      int32_t at = start;
      while (!tree.nodes[at].is_leaf()) {
        const size_t f = tree.nodes[at].feature;
        at = child_for(tree.nodes[at], shuffles_.column_of[f] == column ? lent(f, shuffle, row) : own(f));
      }
      for (size_t k = 0; at != leaf && k < tree.leaf_size; ++k)
        change(column, shuffle, tree.output + k, row) += tree.weight * (tree.value(at, k) - tree.value(leaf, k));
    }
  }

  const Model& model_;
  const Shuffles& shuffles_;
  Span<double> changes_;
  size_t rows_, count_;  // the second is of shuffles
  Batch batch_;          // these two have the features that are read
  Schema schema_;
  std::vector<size_t> places_;              // of each of the model's features among those
  std::vector<std::vector<double>> whole_;  // for each feature that is shuffled, all its values
  std::vector<Tree> trees_;                 // those that split on any of them
};

}  // namespace

void add_shuffled_changes(Context& context, const Model& model, const Batch& batch, const Shuffles& shuffles,
                          Span<double> changes) {
  Recoder recoder(model.schema, model.lightgbm);
  Shuffler(model, recoder.read(batch), shuffles, changes).run(context);
}

}  // namespace histboost::inspect
