#include "core/tree/grower.h"

#include <algorithm>
#include <functional>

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
  totals_.clear();
  for (const Tally& tally : tallies) totals_.push_back(to_sums(tally.total));
  sets_.clear();
  unexpanded_ = {};
  free_histograms_.clear();
  histograms_made_ = 0;
  step_.clear();
  if (!can_split(0)) return;
  step_.families.push_back({{search_for(0)}, take_histogram()});
  run_step();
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
      const size_t ahead = params_.loss_guided ? 0 : (drafts_.size() - node_count_) / 2;
      expand(draft, allowed - std::min(allowed, ahead), params_.loss_guided ? least_likely_gain(allowed) : 0);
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

// Running ahead is a gamble when splits are rationed by gain. It is taken only on those that rank high enough, among
// all that are known and not yet in the tree, to be accepted even if a quarter of the places go to later finds.
double Grower::least_likely_gain(size_t allowed) const {
  const size_t rank = allowed - allowed / 4;
  if (rank >= drafts_.size()) return 0;
  std::vector<double> gains;
  for (const Draft& draft : drafts_) {
    if (draft.gain > 0 && !is_split(draft)) gains.push_back(draft.gain);
  }
  if (rank >= gains.size()) return 0;
  std::nth_element(gains.begin(), gains.begin() + rank, gains.end(), std::greater());
  return gains[rank];
}

// Expands the draft that is needed now, and those likeliest to be needed next, up to `most` in all.
void Grower::expand(int32_t needed, size_t most, double least_gain) {
  // Searches point into the totals, which must therefore stay where they are.
  const size_t room = totals_.size() + 2 * width_ * std::min(most + 1, unexpanded_.size() + 1);
  if (room > totals_.capacity()) totals_.reserve(2 * room);
  plan_children(needed);
  const auto has_room = [&] { return histograms_in_use() + 2 <= finder_.histogram_capacity(); };
  for (size_t count = 1; count < most && !unexpanded_.empty() && has_room(); unexpanded_.pop()) {
    const int32_t draft = unexpanded_.top().draft;
    if (drafts_[draft].left >= 0) continue;
    if (drafts_[draft].gain <= least_gain) break;
    plan_children(draft);
    ++count;
  }
  if (!step_.families.empty()) run_step();
}

void Grower::plan_children(int32_t parent_number) {
  const auto left = static_cast<int32_t>(drafts_.size());
  drafts_.resize(left + 2);
  Draft& parent = drafts_[parent_number];
  parent.left = left;
  parent.rule = make_rule(parent.split);
  for (const int side : {0, 1}) {
    Draft& child = drafts_[left + side];
    for (size_t k = 0; k < width_; ++k) {
      const Sums sums = width_ == 1 ? parent.split.left : parent.split.lefts[k];
      totals_.push_back(side == 0 ? sums : totals(parent_number)[k] - sums);
    }
    child.depth = parent.depth + 1;
    child.path = Random(parent.path).bits(side);
  }

  pass_on_constraints(parent);

  const int32_t histogram = std::exchange(parent.histogram, -1);
  parent.divided = can_split(left) || can_split(left + 1);
  if (!parent.divided) {
    if (histogram >= 0) free_histograms_.push_back(histogram);
    return;
  }
  step_.divisions.push_back({parent_number, left, parent.rule});
  const bool keep = params_.max_depth == 0 || parent.depth + 2 < params_.max_depth;
  if (histogram >= 0) {
    step_.families.push_back({{search_for(left), search_for(left + 1)}, take_histogram(), histogram, keep});
    return;
  }
  for (const int32_t child : {left, left + 1}) {
    if (can_split(child)) step_.families.push_back({{search_for(child)}, take_histogram(), -1, keep});
  }
}

void Grower::pass_on_constraints(const Draft& parent) {
  Draft& left = drafts_[parent.left];
  Draft& right = drafts_[parent.left + 1];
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
  const double left_weight = penalty.weight(totals(parent.left)[0]);
  const double right_weight = penalty.weight(totals(parent.left + 1)[0]);
  const bool rises =
      right_weight == left_weight ? params_.monotone_constraints[feature] > 0 : right_weight > left_weight;
  const double middle = (left_weight + right_weight) / 2;
  (rises ? left : right).bounds.upper = middle;
  (rises ? right : left).bounds.lower = middle;
}

void Grower::run_step() {
  finder_.run(step_, sets_);
  for (Family& family : step_.families) {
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
  step_.clear();
}

void Grower::record(Search& search) {
  if (search.best.feature < 0) return;
  Draft& draft = drafts_[search.node];
  double score = 0;
  for (const Sums total : totals(search.node)) score += penalty_.constrained(draft.bounds).score(total);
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

bool Grower::can_split(int32_t draft) const {
  const Span<const Sums> own = totals(draft);
  const double least = (width_ == 1 ? 2 : 1) * penalty_.least_hessian();
  return (params_.max_depth == 0 || drafts_[draft].depth < params_.max_depth) &&
         std::any_of(own.begin(), own.end(), [&](Sums total) { return total.h >= least; });
}

Search Grower::search_for(int32_t number) {
  const Draft& draft = drafts_[number];
  Search search{number, totals(number), draft.bounds, nullptr, {}};
  if (!can_split(number)) return search;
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
  for (int32_t number = 0; number < static_cast<int32_t>(drafts_.size()); ++number) {
    const Draft& draft = drafts_[number];
    if (draft.node < 0) continue;
    Node& node = grown.tree.nodes[draft.node];
    if (is_split(draft)) {
      node = describe_split(draft);
      if (draft.divided) note_rows(draft.left);
      if (draft.divided) note_rows(draft.left + 1);
    }
    for (size_t k = 0; k < width_; ++k) {
      const double weight = penalty_.constrained(draft.bounds).weight(totals(number)[k]);
      grown.tree.value(draft.node, k) = weight * g_unit_ / h_unit_ * params_.eta;
      node.cover += totals(number)[k].h * h_unit_;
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
