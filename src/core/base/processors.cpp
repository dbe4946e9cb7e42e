#include "core/base/processors.h"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#ifdef __linux__
#include <sched.h>
#endif

namespace histboost {
namespace {

// Version 2 has "150000 100000" in one file, for 1.5 processors, and "max" for no limit. Version 1 has two files, and
// -1. The result is positive only if there is a limit.
double quota_in(const std::string& folder) {
  double time = 0;
  double period = 0;
  if (!(std::ifstream(folder + "/cpu.max") >> time >> period)) {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> time;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return period > 0 ? time / period : 0;
}

}  // namespace

// A line is "0::/path" in version 2, and "4:cpu,cpuacct:/path" in version 1. Each group above the process's own limits
// it too, and a container may see only the one at its root.
std::optional<int> processor_quota(const std::string& membership, const std::string& root) {
  std::optional<int> least;
  std::ifstream lines(membership);
  for (std::string number, controllers, path;
       std::getline(lines, number, ':') && std::getline(lines, controllers, ':') && std::getline(lines, path);) {
    if (!controllers.empty() && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    const std::string mount = controllers.empty() ? root : root + "/cpu";
    for (path += '/'; path.find('/') != std::string::npos;) {
      path.erase(path.rfind('/'));
      const double quota = std::min(std::ceil(quota_in(mount + path)), 1e6);
      if (quota > 0) least = std::min(static_cast<int>(quota), least.value_or(static_cast<int>(quota)));
    }
  }
  return least;
}

int available_processors() {
  int count = std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) count = CPU_COUNT(&allowed);
  // Read once, since this is asked before each prediction.
  static const std::optional<int> quota = processor_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  count = std::min(count, quota.value_or(count));
#endif
  return count;
}

}  // namespace histboost
