#include "core/tree/grower.h"

#include <algorithm>

namespace histboost {
namespace {

constexpr double kLeastGain = 1e-6;

}  // namespace

Grower::Grower(const Cuts& cuts, Span<const uint8_t> has_missing, size_t width, SplitFinder& finder)
    : cuts_(cuts),
      has_missing_(has_missing),
      width_(width),
      finder_(finder),
      all_features_(all_features(cuts.size())) {}

GrownTree Grower::grow(const TreeParams& params, size_t output, const RowSample& sample, Random random) {
  params_ = params;
  plant(output, sample, random);
  accept_splits();
  if (params_.prunes) prune();
  return harvest(output);
}

// Rounds the gradients, and searches the root.
void Grower::plant(size_t output, const RowSample& sample, Random random) {
  FixedPoint format(finder_.measure(output, sample));
  std::vector<Tally> tallies = finder_.round(output, format);
  while (format.refine(tallies)) tallies = finder_.round(output, format);
  g_unit_ = format.g_unit();
  h_unit_ = format.h_unit();
  penalty_ = Penalty(params_, g_unit_, h_unit_);
  columns_.emplace(all_features_, params_, random);
  finder_.start_tree({penalty_, params_.max_cat_to_onehot, params_.max_cat_threshold, params_.monotone_constraints},
                     columns_->for_tree());

  drafts_.assign(1, Draft());
  for (const Tally& tally : tallies) drafts_[0].totals.push_back(to_sums(tally.total));
  sets_.clear();
  unexpanded_ = {};
  free_histograms_.clear();
  histograms_made_ = 0;
  if (!can_split(drafts_[0])) return;
  Step step;
  step.families.push_back({{search_for(0)}, take_histogram()});
  run(step);
}

void Grower::accept_splits() {
  std::priority_queue<Turn> open;
  const auto join_tree = [&](int32_t draft) {
    drafts_[draft].node = node_count_++;
    if (drafts_[draft].gain > 0) open.push(turn(draft, drafts_[draft].node));
  };
  node_count_ = 0;
  join_tree(0);
  for (size_t allowed = params_.max_leaves > 0 ? params_.max_leaves - 1 : INT32_MAX; allowed > 0 && !open.empty();
       --allowed) {
    const int32_t draft = open.top().draft;
    open.pop();
    if (drafts_[draft].left < 0) {
      // Running ahead is a gamble when leaves are rationed by gain, so only half of those left are staked.
      const size_t stake = params_.loss_guided ? allowed / 2 : allowed;
      const size_t ahead = (drafts_.size() - node_count_) / 2;
      expand(draft, stake - std::min(stake, ahead));
    }
    join_tree(drafts_[draft].left);
    join_tree(drafts_[draft].left + 1);
  }
}

// Takes back each split that gains too little and has none below it, and numbers the nodes again.
void Grower::prune() {
  for (auto draft = drafts_.rbegin(); draft != drafts_.rend(); ++draft) {
    const auto keeps_a_split = [&] { return drafts_[draft->left].gain > 0 || drafts_[draft->left + 1].gain > 0; };
    if (!is_split(*draft) || (draft->gain < params_.gamma && !keeps_a_split())) draft->gain = 0;
  }
  for (Draft& draft : drafts_) draft.node = -1;
  accept_splits();
}

// Expands the draft that is needed now, and those likeliest to be needed next, up to `most` in all.
void Grower::expand(int32_t needed, size_t most) {
  Step step;
  plan_children(needed, step);
  const auto has_room = [&] { return histograms_in_use() + 2 <= finder_.histogram_capacity(); };
  for (size_t count = 1; count < most && !unexpanded_.empty() && has_room(); unexpanded_.pop()) {
    const int32_t draft = unexpanded_.top().draft;
    if (drafts_[draft].left >= 0) continue;
    plan_children(draft, step);
    ++count;
  }
  if (!step.families.empty()) run(step);
}

void Grower::plan_children(int32_t parent_number, Step& step) {
  static_assert(std::is_nothrow_move_constructible_v<Draft>, "Searches point to the drafts' totals");
  const auto left = static_cast<int32_t>(drafts_.size());
  drafts_.resize(left + 2);
  Draft& parent = drafts_[parent_number];
  parent.left = left;
  parent.rule = make_rule(parent.split);
  for (const int side : {0, 1}) {
    Draft& child = drafts_[left + side];
    child.totals = parent.totals;
    for (size_t k = 0; k < width_; ++k) {
      const Sums sums = width_ == 1 ? parent.split.left : parent.split.lefts[k];
      child.totals[k] = side == 0 ? sums : parent.totals[k] - sums;
    }
    child.depth = parent.depth + 1;
    child.path = Random(parent.path).bits(side);
  }

  pass_on_constraints(parent, drafts_[left], drafts_[left + 1]);

  const int32_t histogram = std::exchange(parent.histogram, -1);
  parent.divided = can_split(drafts_[left]) || can_split(drafts_[left + 1]);
  if (!parent.divided) {
    if (histogram >= 0) free_histograms_.push_back(histogram);
    return;
  }
  step.divisions.push_back({parent_number, left, parent.rule});
  const bool keep = params_.max_depth == 0 || parent.depth + 2 < params_.max_depth;
  if (histogram >= 0) {
    step.families.push_back({{search_for(left), search_for(left + 1)}, take_histogram(), histogram, keep});
    return;
  }
  for (const int32_t child : {left, left + 1}) {
    if (can_split(drafts_[child])) step.families.push_back({{search_for(child)}, take_histogram(), -1, keep});
  }
}

void Grower::pass_on_constraints(const Draft& parent, Draft& left, Draft& right) const {
  const int32_t feature = parent.split.feature;
  if (!params_.interaction_constraints.empty()) {
    left.used = parent.used;
    left.used.push_back(feature);
    right.used = left.used;
  }
  left.bounds = right.bounds = parent.bounds;
  if (params_.monotone_constraints.empty() || params_.monotone_constraints[feature] == 0) return;

  // All the leaves on one side must stay below all those on the other, so the range is divided between them.
  const Penalty penalty = penalty_.constrained(parent.bounds);
  const double rise = penalty.weight(right.totals[0]) - penalty.weight(left.totals[0]);
  const bool rises = rise == 0 ? params_.monotone_constraints[feature] > 0 : rise > 0;
  const double middle = (penalty.weight(left.totals[0]) + penalty.weight(right.totals[0])) / 2;
  (rises ? left : right).bounds.upper = middle;
  (rises ? right : left).bounds.lower = middle;
}

void Grower::run(Step& step) {
  finder_.run(step, sets_);
  for (Family& family : step.families) {
    for (int member = 0; member < family.size(); ++member) {
      Search& search = family.members[member];
      record(search);
      // Half the room stays free for the next step. A draft that loses its histogram has both children built.
      const int32_t histogram = member == family.built ? family.histogram : family.parent_histogram;
      Draft& draft = drafts_[search.node];
      if (family.keep && draft.gain > 0 && histograms_in_use() <= finder_.histogram_capacity() / 2) {
        draft.histogram = histogram;
      } else {
        free_histograms_.push_back(histogram);
      }
    }
  }
}

void Grower::record(Search& search) {
  if (search.best.feature < 0) return;
  Draft& draft = drafts_[search.node];
  double score = 0;
  for (const Sums total : draft.totals) score += penalty_.constrained(draft.bounds).score(total);
  const double gain = (search.best.score - score) * g_unit_ * g_unit_ / h_unit_;
  if (!(gain > kLeastGain && (params_.prunes || gain >= params_.gamma))) return;
  draft.gain = gain;
  draft.split = std::move(search.best);
  unexpanded_.push(turn(search.node, search.node));
}

// Where training has no missing values to learn from, they go the way of zero, or of the first category.
Rule Grower::make_rule(Split& split) {
  const FeatureCuts& cuts = cuts_[split.feature];
  if (!has_missing_[split.feature]) {
    split.missing_left = cuts.categorical() ? !has_bit(split.right_bins.data(), 1) : 0 < threshold_of(split);
  }
  if (!cuts.categorical()) return Rule::numeric(split.feature, split.bin, split.missing_left);
  const auto set = static_cast<int32_t>(sets_.size());
  sets_.insert(sets_.end(), split.right_bins.begin(), split.right_bins.end());
  if (!split.missing_left) set_bit(&sets_[set], kMissingBin);
  return {split.feature, set};
}

double Grower::threshold_of(const Split& split) const {
  return split.threshold.value_or(split.bin > 0 ? cuts_[split.feature].values()[split.bin] : -kInfinity);
}

bool Grower::can_split(const Draft& draft) const {
  const double least = (width_ == 1 ? 2 : 1) * penalty_.least_hessian();
  return (params_.max_depth == 0 || draft.depth < params_.max_depth) &&
         std::any_of(draft.totals.begin(), draft.totals.end(), [&](Sums total) { return total.h >= least; });
}

Search Grower::search_for(int32_t number) {
  const Draft& draft = drafts_[number];
  Search search{number, draft.totals, draft.bounds, nullptr, {}};
  if (!can_split(draft)) return search;
  search.features =
      allowed_below(columns_->for_node(draft.depth, draft.path), draft.used, params_.interaction_constraints);
  return search;
}

Grower::Turn Grower::turn(int32_t draft, int32_t order) const {
  return {params_.loss_guided ? drafts_[draft].gain : -drafts_[draft].depth, order, draft};
}

int32_t Grower::take_histogram() {
  if (free_histograms_.empty()) return static_cast<int32_t>(histograms_made_++);
  const int32_t histogram = free_histograms_.back();
  free_histograms_.pop_back();
  return histogram;
}

GrownTree Grower::harvest(size_t output) const {
  GrownTree grown;
  grown.tree = {static_cast<int32_t>(output), width_, 1, std::vector<Node>(node_count_),
                std::vector<double>(node_count_ * width_)};
  grown.binned = {{{0, grown.tree.output}}, std::vector<BinnedNode>(node_count_), sets_, 1, {}};

  const auto note_rows = [&](int32_t number) {
    const Draft& draft = drafts_[number];
    if (!(is_split(draft) && draft.divided)) grown.rows_at.emplace_back(number, draft.node);
  };
  note_rows(0);
  for (const Draft& draft : drafts_) {
    if (draft.node < 0) continue;
    Node& node = grown.tree.nodes[draft.node];
    if (is_split(draft)) {
      node = describe_split(draft);
      if (draft.divided) note_rows(draft.left);
      if (draft.divided) note_rows(draft.left + 1);
    }
    for (size_t k = 0; k < width_; ++k) {
      const double weight = penalty_.constrained(draft.bounds).weight(draft.totals[k]);
      grown.tree.value(draft.node, k) = weight * g_unit_ / h_unit_ * params_.eta;
      node.cover += draft.totals[k].h * h_unit_;
    }
    grown.binned.nodes[draft.node] = {draft.rule, node.left, node.right};
  }
  return grown;
}

Node Grower::describe_split(const Draft& draft) const {
  const Split& split = draft.split;
  const FeatureCuts& cuts = cuts_[split.feature];
  Node node;
  node.left = drafts_[draft.left].node;
  node.right = drafts_[draft.left + 1].node;
  node.feature = split.feature;
  node.missing_left = split.missing_left;
  node.gain = draft.gain;
  node.categorical = cuts.categorical();
  if (!node.categorical) {
    node.threshold = threshold_of(split);
    return node;
  }
  for (uint32_t bin = 1; bin <= cuts.bins(); ++bin) {
    if (has_bit(split.right_bins.data(), bin) != split.missing_left) continue;
    node.categories.push_back(static_cast<int32_t>(cuts.values()[bin - 1]));
  }
  std::sort(node.categories.begin(), node.categories.end());
  return node;
}

}  // namespace histboost
