#pragma once

#include <optional>
#include <string>

namespace histboost {

// How many processors' worth of time Linux's control groups, as a container has, allow a process, rounded up.
// `membership` is the path of its list of groups, and `root` is where they are mounted. Nothing if there is no limit.
std::optional<int> processor_quota(const std::string& membership, const std::string& root);

// The processors that this process is allowed to run on, or its quota if that is less.
int available_processors();

}  // namespace histboost
