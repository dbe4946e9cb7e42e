#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>

#include "core/base/communicator.h"
#include "core/base/math.h"
#include "core/base/simd.h"

namespace histboost {

// Worker threads that share lists of tasks with their owner.
//
// The owner waits for tasks, never for threads: a worker that the system has descheduled holds nobody up unless it
// is in the middle of a task. (An OpenMP barrier waits for every thread, which is ruinous when cores are shared.)
// Workers start each other when first needed, and end with the pool, so none is left over to confuse a forked child.
class ThreadPool {
 public:
  using Body = std::function<void(size_t task, int thread)>;

  explicit ThreadPool(int size) : size_(size) {}
  ~ThreadPool() { stop_workers(); }

  // The number of threads, counting the owner, which is thread 0.
  int size() const { return size_; }

  void shrink(int size);

  // Returns when all tasks have ended. Once one throws, the rest are skipped and its exception is rethrown here.
  void run(size_t tasks, const Body& body);

  // Whether a task of the present run has thrown.
  bool failed() const { return failed_.load(std::memory_order_relaxed); }

 private:
  void stop_workers();
  void recruit(int thread);
  void run_worker(int thread);
  void work(int thread);
  bool should_wake() const { return unclaimed_ > 0 || stopping_; }

  int size_;
  std::vector<std::thread> workers_;  // by thread, each written only by the one that starts it

  // The present run. Only a thread that holds one of its tasks may read these two.
  const Body* body_ = nullptr;
  size_t tasks_ = 0;

  // Idle workers poll the first and the owner the second, so each has a cache line.
  alignas(64) std::atomic<ptrdiff_t> unclaimed_{0};  // below zero if several threads reached for the last task
  alignas(64) std::atomic<size_t> unfinished_{0};
  alignas(64) std::atomic<bool> failed_{false};
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable wake_;
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
};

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
  explicit Context(Resources resources = {})
      : resources_(std::make_shared<Resources>(std::move(resources))), pool_(resources_->threads) {}
  // For a team of `threads` that does a part of the work. It is interrupted when the whole is.
  Context(Context& whole, size_t threads)
      : resources_(whole.resources_), pool_(static_cast<int>(threads)), whole_(&whole) {}

  int threads() const { return pool_.size(); }
  Simd simd() const { return resources_->simd; }
  Placement placement() const { return resources_->placement; }
  Communicator across_rows() const { return resources_->across_rows; }
  Communicator across_columns() const { return resources_->across_columns; }
  void warn(const std::string& message) const { resources_->warn(message); }

  // Uses no more threads than this from now on.
  void shrink(size_t threads) { pool_.shrink(static_cast<int>(threads)); }
  // The same for some `work`, of which this much is done in the time that it takes to start a thread.
  void shrink_for(size_t work, size_t worth_a_thread) {
    shrink(std::min<size_t>(work / worth_a_thread + 1, threads()));
  }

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

  // Calls body(team, job) for each of some jobs that can themselves use threads. Where the jobs are many, each has
  // one thread.
  void for_each_job(size_t jobs, const std::function<void(Context& team, size_t job)>& body);

 private:
  std::shared_ptr<const Resources> resources_;  // never copied, since only the caller's thread may touch its functions
  ThreadPool pool_;
  Context* whole_ = nullptr;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point last_check_ = std::chrono::steady_clock::now();
};

// Scratch objects, one for each thread that turns out to need one.
template <class T>
class PerThread {
 public:
  PerThread(const Context& context, std::function<T()> make) : make_(std::move(make)), slots_(context.threads()) {}

  T& operator[](int thread) {
    if (!slots_[thread]) slots_[thread].reset(new Slot{make_()});
    return slots_[thread]->object;
  }

 private:
  struct alignas(64) Slot {  // shares no cache line with another thread's
    T object;
  };

  std::function<T()> make_;
  std::vector<std::unique_ptr<Slot>> slots_;
};

}  // namespace histboost
