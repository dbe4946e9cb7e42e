#include "core/cpu/histogram/merge.h"

#include <gtest/gtest.h>

#include "core/base/context.h"

namespace histboost::cpu {

TEST(Merge, StartsEachSectionOnceAndLosesNoPart) {
  constexpr size_t kParts = 2000;
  Context context({7});
  Merge merge;
  std::vector<size_t> sums(Merge::kSections, 99);
  std::vector<size_t> sums_at_last;
  context.parallel_for(kParts, [&](size_t part, int) {
    const auto put = [&](size_t section, bool is_first) { sums[section] = part + (is_first ? 0 : sums[section]); };
    if (merge.add(put) == kParts) sums_at_last = sums;
  });
  EXPECT_EQ(sums_at_last, std::vector<size_t>(Merge::kSections, kParts * (kParts - 1) / 2));
}

}  // namespace histboost::cpu
