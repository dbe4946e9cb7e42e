// How the CPU divides lists of rows, and shares out tasks.

#include "core/cpu/partition/partitioner.h"
#include "core/cpu/task_queues.h"
#include "support.h"

namespace histboost {
namespace {

// The lengths lie on all sides of a word of rows, and of the eight that one shuffle moves.
TEST(RowPartitioner, AgreesWithAStablePartitionAtEveryLength) {
  constexpr size_t kRows = 400;
  const Layout layout{Cuts()};
  for (int level = 0; level <= static_cast<int>(best_simd()); ++level) {
    cpu::RowPartitioner partitioner(layout, kRows, static_cast<Simd>(level));
    for (size_t seed = 0; seed < 600; ++seed) {
      const Random random(seed);
      std::vector<uint8_t> sides(kRows);
      for (size_t row = 0; row < kRows; ++row) sides[row] = random.uniform(row) < static_cast<double>(seed % 7) / 6;
      // Half of the lists are of consecutive rows. The two rows after a list must stay as they are.
      const size_t length = seed / 4;
      std::vector<PageRow> rows;
      for (size_t row = seed % 5; rows.size() < length + 2; row += 1 + seed % 2 * (random.bits(kRows + row) % 2)) {
        rows.push_back(static_cast<PageRow>(row));
      }
      std::vector<PageRow> expected = rows;
      const PageRow* middle =
          std::stable_partition(expected.data(), &expected[length], [&](PageRow row) { return sides[row] == 0; });
      ASSERT_EQ(partitioner.partition(sides.data(), {rows.data(), length}), static_cast<size_t>(middle - &expected[0]));
      ASSERT_EQ(rows, expected) << "Seed " << seed << ", vector instructions " << level;
    }
  }
}

TEST(TaskQueues, RunEachTaskOnceWhateverItsHome) {
  Context context({7});
  for (size_t count = 0; count < 200; ++count) {
    cpu::TaskQueues<size_t> queues(1 + count % 9);
    for (size_t task = 0; task < count; ++task) queues.add(Random(count).bits(task) % 11, task);
    std::vector<std::atomic<int>> runs(count);
    for (int pass = 0; pass < 2; ++pass) queues.run(context, [&](size_t task, int) { ++runs[task]; });
    ASSERT_EQ(std::vector<int>(runs.begin(), runs.end()), std::vector(count, 2));
  }
}

}  // namespace
}  // namespace histboost
