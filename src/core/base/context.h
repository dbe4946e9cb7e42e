#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include "core/base/math.h"
#include "core/base/simd.h"
#include "core/base/thread_pool.h"

namespace histboost {

// How one piece of work may use the machine. Nothing here can change a result.
class Context {
 public:
  // `check_interrupt` throws to abandon the work. Only the thread that made the context calls it.
  Context(int threads, Simd simd, std::function<void()> check_interrupt);

  int threads() const { return pool_.size(); }
  Simd simd() const { return simd_; }

  // Throws if the work has been interrupted, or has failed on another thread. Cheap enough for every microsecond.
  void checkpoint();

  // Calls body(task, thread) for each task below `tasks`, starting them in order. Not to be nested.
  template <class Body>
  void parallel_for(size_t tasks, const Body& body) {
    pool_.run(tasks, [&](size_t task, int thread) {
      checkpoint();
      body(task, thread);
    });
  }

  // Calls body(begin, end, thread) for blocks of up to `block` that cover [0, count).
  template <class Body>
  void parallel_blocks(size_t count, size_t block, const Body& body) {
    parallel_for(divide_up(count, block),
                 [&](size_t task, int thread) { body(task * block, std::min(count, (task + 1) * block), thread); });
  }

 private:
  ThreadPool pool_;
  Simd simd_;
  std::function<void()> check_interrupt_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_check_ = std::chrono::steady_clock::now();
};

// The processors that this process is allowed to run on.
int available_processors();

}  // namespace histboost
