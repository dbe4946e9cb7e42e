// Each rank has some rows, and sums them by bin. The tree's features are dealt out, and each rank is sent the sums of
// its own, which it adds up and searches on the host. So a sum crosses the network once, and is searched once.

#include "core/ranks/by_rows.h"

#include "core/cpu/sum_search.h"
#include "core/ranks/histogram_post.h"
#include "core/ranks/rank_learner.h"

namespace histboost::ranks {
namespace {

class RowLearner final : public RankLearner {
 public:
  RowLearner(Context& context, Group group, std::unique_ptr<BinLearner> local, const Layout& layout,
             Span<const uint8_t> has_missing, size_t width)
      : RankLearner(group, std::move(local)),
        histogram_bytes_(layout.slots() * width * sizeof(Units)),
        post_(group, layout, width, context.simd()),
        search_(context, layout, has_missing, width) {}

  Margins& margins() override { return local().margins(); }
  void add(const GrownTree& grown) override { local().add(grown); }

  Extent measure(size_t output, const RowSample& sample) override {
    return group().fold("measuring gradients", local().measure(output, sample));
  }

  std::vector<Tally> round(size_t output, const FixedPoint& format) override {
    planes_ = format.planes();
    std::vector<Tally> tallies = local().round(output, format);
    group().fold_each<Tally>("rounding gradients", tallies);
    return tallies;
  }

  void start_tree(const SearchRules& rules, const FeatureSet& features) override {
    local().start_tree(rules, features);
    search_.start_tree(rules, post_.deal_out(features));
  }

  // It bounds a step's messages, and must be the same on every rank.
  size_t histogram_capacity() const override {
    return std::clamp<size_t>((size_t{256} << 20) / histogram_bytes_, 4, 4096);
  }

  void run(Step& step, Span<const uint32_t> sets) override {
    local().divide(step, sets);
    const std::vector<int32_t> nodes = choose_built(step.families);
    local().sum_bins(nodes, [&](auto... sums) { post_.put(sums...); });
    post_.exchange();
    search_.run(step.families, [&](auto... slots) { post_.add_up(slots...); });
    choose_splits(step.families);
  }

 private:
  // Picks the members with fewer rows over all the ranks, and readies the post for them.
  std::vector<int32_t> choose_built(Span<Family> families) {
    std::vector<std::array<uint32_t, 2>> own(families.size());
    for (size_t i = 0; i < families.size(); ++i) {
      for (int member = 0; member < families[i].size(); ++member) {
        own[i][member] = static_cast<uint32_t>(local().count_rows(families[i].members[member].node));
      }
    }
    const auto counts = group().join<std::array<uint32_t, 2>>("counting nodes' rows", own);

    std::vector<int32_t> nodes;
    std::vector<uint8_t> packs(counts.size());
    for (size_t i = 0; i < families.size(); ++i) {
      int64_t excess = 0;
      for (size_t at = i; at < counts.size(); at += families.size()) excess += int64_t{counts[at][0]} - counts[at][1];
      const int built = families[i].built = families[i].size() == 2 && excess > 0 ? 1 : 0;
      nodes.push_back(families[i].members[built].node);
      for (size_t at = i; at < counts.size(); at += families.size()) {
        packs[at] = planes_ == 1 && counts[at][built] <= kPackedRows;
      }
    }
    post_.start_step(std::move(packs));
    return nodes;
  }

  size_t histogram_bytes_;
  HistogramPost post_;
  cpu::SumSearch search_;
  int planes_ = 1;
};

}  // namespace

std::unique_ptr<Learner> learn_by_rows(Context& context, Group group, std::unique_ptr<BinLearner> local,
                                       const Layout& layout, Span<const uint8_t> has_missing, size_t width) {
  return std::make_unique<RowLearner>(context, group, std::move(local), layout, has_missing, width);
}

}  // namespace histboost::ranks
