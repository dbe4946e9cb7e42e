#include "core/base/processors.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>

namespace histboost {
namespace {

// The quota of a process that is in these groups, under a mount that has these files.
std::optional<int> quota_with(const std::string& groups, const std::map<std::string, std::string>& files) {
  const std::filesystem::path root = std::filesystem::path(testing::TempDir()) / "histboost-cgroup";
  std::filesystem::create_directories(root);
  std::ofstream(root / "membership") << groups;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text << "\n";
  }
  const std::optional<int> quota = processor_quota((root / "membership").string(), root.string());
  std::filesystem::remove_all(root);
  return quota;
}

TEST(ProcessorQuota, IsRoundedUp) {
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "150000 100000"}}), 2);
  EXPECT_EQ(quota_with("0::/\n", {{"cpu.max", "1000 100000"}}), 1);
}

TEST(ProcessorQuota, IsTheLeastOfAGroupAndThoseAboveIt) {
  const std::map<std::string, std::string> files{
      {"pod/job/cpu.max", "800000 100000"}, {"pod/cpu.max", "300000 100000"}, {"other/cpu.max", "100000 100000"}};
  EXPECT_EQ(quota_with("0::/pod/job\n", files), 3);
}

TEST(ProcessorQuota, IsReadFromVersionOneEvenIfOnlyTheRootIsMounted) {
  const std::string groups = "5:cpuset:/a\n4:cpu,cpuacct:/docker/1f\n0::/\n";
  EXPECT_EQ(quota_with(groups, {{"cpu/cpu.cfs_quota_us", "400000"}, {"cpu/cpu.cfs_period_us", "100000"}}), 4);
  EXPECT_EQ(quota_with(groups, {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}), std::nullopt);
}

TEST(ProcessorQuota, IsAbsentWithoutALimit) {
  EXPECT_EQ(quota_with("0::/job\n", {{"job/cpu.max", "max 100000"}}), std::nullopt);
  EXPECT_EQ(quota_with("", {}), std::nullopt);
}

}  // namespace
}  // namespace histboost
