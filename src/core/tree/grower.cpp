#include "core/tree/grower.h"

#include <algorithm>
#include <functional>

namespace histboost {

Grower::Grower(const Cuts& cuts, Span<const uint8_t> has_missing, size_t leaf_size, SplitFinder& finder)
    : cuts_(cuts),
      raw_splits_(cuts, has_missing),
      leaf_size_(leaf_size),
      finder_(finder),
      all_features_(all_features(cuts.size())) {}

GrownTree Grower::grow(const TreeParams& params, size_t output, const RowSample& sample, Random random) {
  params_ = params;
  init_root(output, sample, random);
  accept_splits();
  if (params_.prunes) prune();
  return finish_tree(output);
}

// Rounds the gradients, and searches the root.
void Grower::init_root(size_t output, const RowSample& sample, Random random) {
  finder_.expect_format(params_.leaf_hessian());
  const MaxGradient max_gradient = finder_.sample_root(output, sample);
  max_gradient.check_finite();
  FixedPoint format(max_gradient, params_.leaf_hessian());
  std::vector<RoundingStats> output_stats = finder_.round(output, format);
  while (format.refine(output_stats)) output_stats = finder_.round(output, format);
  rules_ = NodeRules(params_, params_.monotone_constraints, format);
  threshold_draws_ = stream(random, Draw::thresholds);
  columns_.emplace(all_features_, params_, random);
  finder_.start_tree(rules_.search(), columns_->for_tree());

  nodes_.assign(1, GrowingNode());
  totals_.clear();
  for (const RoundingStats& stats : output_stats) totals_.push_back(to_sums(stats.total));
  sets_.clear();
  while (!unexpanded_.empty()) unexpanded_.pop();  // which keeps its memory
  free_histograms_.clear();
  histograms_made_ = 0;
  expansion_.clear();
  if (!can_split(0) || params_.max_leaves == 1) return;
  expansion_.pairs.push_back({{search_for(0)}, acquire_histogram()});
  run_expansion();
}

void Grower::accept_splits() {
  std::vector<ExpandEntry> room;
  room.reserve(64);
  std::priority_queue open(std::less<ExpandEntry>(), std::move(room));
  const auto accept = [&](int32_t id) {
    nodes_[id].tree_id = node_count_++;
    if (nodes_[id].gain > 0) open.push(entry_for(id, nodes_[id].tree_id));
  };
  node_count_ = 0;
  accept(0);
  for (size_t allowed = params_.max_leaves > 0 ? params_.max_leaves - 1 : INT32_MAX; allowed > 0 && !open.empty();
       --allowed) {
    const int32_t id = open.top().id;
    open.pop();
    if (nodes_[id].left < 0) {
      const size_t ahead = params_.loss_guided ? 0 : (nodes_.size() - node_count_) / 2;
      expand(id, allowed - std::min(allowed, ahead), params_.loss_guided ? min_speculative_gain(allowed) : 0);
    }
    accept(nodes_[id].left);
    accept(nodes_[id].left + 1);
  }
}

// Removes each split that gains too little and has none below it, and numbers the nodes again.
void Grower::prune() {
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    const auto keeps_a_split = [&] { return nodes_[node->left].gain > 0 || nodes_[node->left + 1].gain > 0; };
    if (!is_split(*node) || (node->gain < params_.gamma && !keeps_a_split())) node->gain = 0;
  }
  for (GrowingNode& node : nodes_) node.tree_id = -1;
  accept_splits();
}

// Loss-guided growth may never accept a speculative split. So a node is expanded early only if its gain ranks high
// enough, among the known ones, to be accepted even if a quarter of the remaining splits go to nodes found later.
double Grower::min_speculative_gain(size_t allowed) const {
  const size_t rank = allowed - allowed / 4;
  if (rank >= nodes_.size()) return 0;
  std::vector<double> gains;
  for (const GrowingNode& node : nodes_) {
    if (node.gain > 0 && !is_split(node)) gains.push_back(node.gain);
  }
  if (rank >= gains.size()) return 0;
  std::nth_element(gains.begin(), gains.begin() + rank, gains.end(), std::greater());
  return gains[rank];
}

// Expands the node that is needed now, and those likeliest to be needed next, up to `most` in all.
void Grower::expand(int32_t needed, size_t most, double min_gain) {
  // Searches point into the totals, which must therefore stay where they are.
  const size_t room = totals_.size() + 2 * leaf_size_ * std::min(most + 1, unexpanded_.size() + 1);
  if (room > totals_.capacity()) totals_.reserve(2 * room);
  plan_children(needed);
  const auto has_room = [&] { return histograms_in_use() + 2 <= finder_.histogram_capacity(); };
  for (size_t count = 1; count < most && !unexpanded_.empty() && has_room(); unexpanded_.pop()) {
    const int32_t id = unexpanded_.top().id;
    if (nodes_[id].left >= 0) continue;
    if (nodes_[id].gain <= min_gain) break;
    plan_children(id);
    ++count;
  }
  if (!expansion_.pairs.empty()) run_expansion();
}

void Grower::plan_children(int32_t parent_id) {
  const auto left = static_cast<int32_t>(nodes_.size());
  nodes_.resize(left + 2);
  GrowingNode& parent = nodes_[parent_id];
  parent.left = left;
  parent.rule = make_rule(parent.split);
  for (const int side : {0, 1}) {
    GrowingNode& child = nodes_[left + side];
    for (size_t k = 0; k < leaf_size_; ++k) {
      const GradientSum sums = leaf_size_ == 1 ? parent.split.left : parent.split.lefts[k];
      totals_.push_back(side == 0 ? sums : totals(parent_id)[k] - sums);
    }
    child.depth = parent.depth + 1;
    child.path = child_path(parent.path, side);
  }

  inherit_constraints(parent);

  const int32_t histogram = std::exchange(parent.histogram, -1);
  parent.partitioned = can_split(left) || can_split(left + 1);
  if (!parent.partitioned) {
    if (histogram >= 0) free_histograms_.push_back(histogram);
    return;
  }
  expansion_.partitions.push_back({parent_id, left, parent.rule});
  const bool keep = params_.max_depth == 0 || parent.depth + 2 < params_.max_depth;
  if (histogram >= 0) {
    expansion_.pairs.push_back({{search_for(left), search_for(left + 1)}, acquire_histogram(), histogram, keep});
    return;
  }
  for (const int32_t child : {left, left + 1}) {
    if (can_split(child)) expansion_.pairs.push_back({{search_for(child)}, acquire_histogram(), -1, keep});
  }
}

void Grower::inherit_constraints(const GrowingNode& parent) {
  GrowingNode& left = nodes_[parent.left];
  GrowingNode& right = nodes_[parent.left + 1];
  const int32_t feature = parent.split.feature;
  if (!params_.interaction_constraints.empty()) {
    left.used = parent.used;
    left.used.push_back(feature);
    right.used = left.used;
  }
  for (const int side : {0, 1}) {
    nodes_[parent.left + side].bounds =
        rules_.child_bounds(parent.bounds, feature, totals(parent.left)[0], totals(parent.left + 1)[0], side);
  }
}

void Grower::run_expansion() {
  finder_.expand(expansion_, sets_);
  for (SiblingPair& pair : expansion_.pairs) {
    for (int sibling = 0; sibling < pair.size(); ++sibling) {
      SplitSearch& search = pair.searches[sibling];
      record(search);
      // Half the pool stays free for the next expansion. Without its histogram, a node has both children built.
      const int32_t histogram = sibling == pair.built ? pair.histogram : pair.parent_histogram;
      GrowingNode& node = nodes_[search.node];
      if (pair.keep && node.gain > 0 && histograms_in_use() <= finder_.histogram_capacity() / 2) {
        node.histogram = histogram;
      } else {
        free_histograms_.push_back(histogram);
      }
    }
  }
  expansion_.clear();
}

void Grower::record(SplitSearch& search) {
  GrowingNode& node = nodes_[search.node];
  node.gain = rules_.gain(search.best, totals(search.node), node.bounds);
  if (node.gain == 0) return;
  node.split = std::move(search.best);
  __builtin_prefetch(cuts_[node.split.feature].values().data() + node.split.bin);  // the threshold, for make_rule()
  unexpanded_.push(entry_for(search.node, search.node));
}

Rule Grower::make_rule(Split& split) {
  raw_splits_.settle_missing(split);
  if (!cuts_[split.feature].categorical()) return Rule::numeric(split.feature, split.bin, split.missing_left);
  const auto set = static_cast<int32_t>(sets_.size());
  sets_.insert(sets_.end(), split.right_bins.begin(), split.right_bins.end());
  if (!split.missing_left) set_bit(&sets_[set], kMissingBin);
  return {split.feature, set};
}

SplitSearch Grower::search_for(int32_t id) {
  const GrowingNode& node = nodes_[id];
  SplitSearch search{id, totals(id), node.bounds, nullptr, {}, threshold_draws_.fork(node.path)};
  if (!can_split(id)) return search;
  search.features =
      allowed_below(columns_->for_node(node.depth, node.path), node.used, params_.interaction_constraints);
  return search;
}

Grower::ExpandEntry Grower::entry_for(int32_t id, int32_t order) const {
  return {params_.loss_guided ? nodes_[id].gain : -nodes_[id].depth, order, id};
}

int32_t Grower::acquire_histogram() {
  if (free_histograms_.empty()) return static_cast<int32_t>(histograms_made_++);
  const int32_t histogram = free_histograms_.back();
  free_histograms_.pop_back();
  return histogram;
}

GrownTree Grower::finish_tree(size_t output) const {
  GrownTree grown;
  grown.tree = {static_cast<int32_t>(output), leaf_size_, 1, std::vector<Node>(node_count_),
                std::vector<double>(node_count_ * leaf_size_)};
  grown.binned = {{{0, grown.tree.output}}, {}, sets_, 1, {}};
  grown.binned.nodes.resize(node_count_);

  const auto note_rows = [&](int32_t id) {
    const GrowingNode& node = nodes_[id];
    if (!(is_split(node) && node.partitioned)) grown.rows_at.emplace_back(id, node.tree_id);
  };
  grown.rows_at.reserve(node_count_ / 2 + 1);
  note_rows(0);
  for (int32_t id = 0; id < static_cast<int32_t>(nodes_.size()); ++id) {
    const GrowingNode& node = nodes_[id];
    if (node.tree_id < 0) continue;
    Node& out = grown.tree.nodes[node.tree_id];
    if (is_split(node)) {
      raw_splits_.describe(node.split, out);
      out.left = nodes_[node.left].tree_id;
      out.right = nodes_[node.left + 1].tree_id;
      out.gain = node.gain;
      if (node.partitioned) note_rows(node.left);
      if (node.partitioned) note_rows(node.left + 1);
    }
    for (size_t k = 0; k < leaf_size_; ++k) {
      grown.tree.value(node.tree_id, k) = rules_.value(totals(id)[k], node.bounds);
      out.cover += rules_.cover(totals(id)[k]);
    }
    grown.binned.nodes[node.tree_id] = {node.rule, out.left, out.right};
  }
  return grown;
}

}  // namespace histboost
