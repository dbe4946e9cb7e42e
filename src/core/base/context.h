#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>
#include <vector>

#include "core/base/communicator.h"
#include "core/base/math.h"
#include "core/base/simd.h"
#include "core/base/thread_pool.h"

namespace histboost {

// Which device does the work.
struct Placement {
  int ordinal = -1;              // a GPU's, or negative for the CPU
  size_t page_bytes = SIZE_MAX;  // the most device memory for one matrix's bins, besides the limit of what is free
};

// What one piece of work may use, and how it reaches its caller. Nothing here can change a result.
struct Resources {
  int threads = 1;
  Simd simd = best_simd();
  Placement placement{};
  // The ranks among which the data's rows are split, or else its columns. By default there is one process.
  Communicator across_rows{};
  Communicator across_columns{};
  // Only the thread that made the context calls these. The first throws to abandon the work.
  std::function<void()> check_interrupt = [] {};
  std::function<void(const std::string&)> warn = [](const std::string& /*message*/) {};
};

// Those resources while the work lasts, with its threads.
class Context {
 public:
  explicit Context(Resources resources = {}) : resources_(std::move(resources)), pool_(resources_.threads) {}

  int threads() const { return pool_.size(); }
  Simd simd() const { return resources_.simd; }
  Placement placement() const { return resources_.placement; }
  Communicator across_rows() const { return resources_.across_rows; }
  Communicator across_columns() const { return resources_.across_columns; }
  void warn(const std::string& message) const { resources_.warn(message); }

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
  Resources resources_;
  ThreadPool pool_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_check_ = std::chrono::steady_clock::now();
};

// The processors that this process is allowed to run on.
int available_processors();

}  // namespace histboost
