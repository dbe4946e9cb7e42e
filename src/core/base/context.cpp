#include "core/base/context.h"

#include <utility>

#include "core/base/error.h"

#ifdef __linux__
#include <sched.h>
#endif

namespace histboost {

void Context::checkpoint() {
  if (pool_.failed()) fail("Abandoned after a fault on another thread.");  // the first fault is the one reported
  if (std::this_thread::get_id() != owner_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_check_ < std::chrono::milliseconds(50)) return;
  last_check_ = now;
  resources_.check_interrupt();
}

int available_processors() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace histboost
