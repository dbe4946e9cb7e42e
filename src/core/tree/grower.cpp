#include "core/tree/grower.h"

#include <algorithm>

namespace histboost {
namespace {

constexpr double kLeastGain = 1e-6;

}  // namespace

Grower::Grower(const BinnedMatrix& matrix, Span<const uint8_t> has_missing, SplitFinder& finder)
    : matrix_(matrix), has_missing_(has_missing), finder_(finder), all_features_(all_features(matrix.cuts().size())) {}

GrownTree Grower::grow(const TreeParams& params, size_t output, Random random) {
  params_ = params;
  plant(output, random);
  accept_splits();
  return harvest(output);
}

// Rounds the gradients, and searches the root.
void Grower::plant(size_t output, Random random) {
  const RowSample sample(random, params_.subsample);
  FixedPoint format(finder_.measure(output, sample));
  Tally tally = finder_.round(output, format);
  while (format.refine(tally)) tally = finder_.round(output, format);

  g_unit_ = format.g_unit();
  h_unit_ = format.h_unit();
  penalty_ = Penalty(params_, g_unit_, h_unit_);
  columns_.emplace(all_features_, params_, random);
  finder_.start_tree({penalty_, params_.max_cat_to_onehot, params_.max_cat_threshold, params_.monotone_constraints},
                     columns_->for_tree());

  drafts_.assign(1, Draft());
  drafts_[0].total = to_sums(tally.total);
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
  const auto left = static_cast<int32_t>(drafts_.size());
  drafts_.resize(left + 2);
  Draft& parent = drafts_[parent_number];
  parent.left = left;
  parent.rule = make_rule(parent.split);
  for (const int side : {0, 1}) {
    Draft& child = drafts_[left + side];
    child.total = side == 0 ? parent.split.left : parent.total - parent.split.left;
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
  const double rise = penalty.weight(right.total) - penalty.weight(left.total);
  const bool rises = rise == 0 ? params_.monotone_constraints[feature] > 0 : rise > 0;
  const double middle = (penalty.weight(left.total) + penalty.weight(right.total)) / 2;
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
  const double gain =
      (search.best.score - penalty_.constrained(draft.bounds).score(draft.total)) * g_unit_ * g_unit_ / h_unit_;
  if (!(gain > kLeastGain && gain >= params_.gamma)) return;
  draft.gain = gain;
  draft.split = std::move(search.best);
  unexpanded_.push(turn(search.node, search.node));
}

// Where training has no missing values to learn from, they go the way of zero, or of the first category.
Rule Grower::make_rule(Split& split) {
  const FeatureCuts& cuts = matrix_.cuts()[split.feature];
  if (!has_missing_[split.feature]) {
    split.missing_left = cuts.categorical() ? !has_bit(split.right_bins.data(), 1) : cuts.bin(0) <= split.bin;
  }
  if (!cuts.categorical()) return Rule::numeric(split.feature, split.bin, split.missing_left);
  const auto set = static_cast<int32_t>(sets_.size());
  sets_.insert(sets_.end(), split.right_bins.begin(), split.right_bins.end());
  if (!split.missing_left) set_bit(&sets_[set], kMissingBin);
  return {split.feature, set};
}

bool Grower::can_split(const Draft& draft) const {
  return (params_.max_depth == 0 || draft.depth < params_.max_depth) && draft.total.h >= 2 * penalty_.least_hessian();
}

Search Grower::search_for(int32_t number) {
  const Draft& draft = drafts_[number];
  Search search{number, draft.total, draft.bounds, nullptr, {}};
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
  grown.tree = {static_cast<int32_t>(output), 1, 1, std::vector<Node>(node_count_), std::vector<double>(node_count_)};
  grown.binned = {{{0, grown.tree.output}}, std::vector<BinnedNode>(node_count_), sets_, 1, {}};
  const auto is_split = [&](const Draft& draft) { return draft.left >= 0 && drafts_[draft.left].node >= 0; };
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
    grown.tree.value(draft.node) =
        penalty_.constrained(draft.bounds).weight(draft.total) * g_unit_ / h_unit_ * params_.eta;
    node.cover = draft.total.h * h_unit_;
    grown.binned.nodes[draft.node] = {draft.rule, node.left, node.right};
  }
  return grown;
}

Node Grower::describe_split(const Draft& draft) const {
  const Split& split = draft.split;
  const FeatureCuts& cuts = matrix_.cuts()[split.feature];
  Node node;
  node.left = drafts_[draft.left].node;
  node.right = drafts_[draft.left + 1].node;
  node.feature = split.feature;
  node.missing_left = split.missing_left;
  node.gain = draft.gain;
  node.categorical = cuts.categorical();
  if (!node.categorical) {
    node.threshold = split.bin > 0 ? cuts.values()[split.bin] : -kInfinity;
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
