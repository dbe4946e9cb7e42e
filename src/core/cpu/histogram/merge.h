#pragma once

#include <atomic>
#include <thread>

namespace histboost::cpu {

// Lets several threads add their parts to one histogram at once. It is cut into sections, each of which one thread
// holds at a time, and a thread that finds a section held goes on to another.
class alignas(64) Merge {
 public:
  static constexpr uint32_t kSections = 16;

  // Calls put(section, is_first) once for each section, which must not throw. Returns how many parts are then complete.
  template <class Put>
  size_t add(const Put& put) {
    for (uint32_t left = (1U << kSections) - 1; left != 0;) {
      const uint32_t free = left & ~held_.load(std::memory_order_relaxed);
      const uint32_t bit = free & -free;
      if (bit == 0) std::this_thread::yield();
      if (bit == 0 || (held_.fetch_or(bit) & bit) != 0) continue;
      put(__builtin_ctz(bit), (started_.fetch_or(bit) & bit) == 0);
      held_ &= ~bit;
      left &= ~bit;
    }
    return ++parts_;
  }

 private:
  // A bit for each section.
  std::atomic<uint32_t> held_{0};
  std::atomic<uint32_t> started_{0};
  std::atomic<size_t> parts_{0};
};

}  // namespace histboost::cpu
