#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace histboost {

// Threads that help their owner through lists of tasks.
//
// The owner waits for tasks, never for threads: a helper that the system has descheduled holds nobody up unless it
// is in the middle of a task. (An OpenMP barrier waits for every thread, which is ruinous when cores are shared.)
// Helpers start when first needed and end with the pool, so none is left over to confuse a forked child.
class ThreadPool {
 public:
  using Body = std::function<void(size_t task, int thread)>;

  explicit ThreadPool(int size) : size_(size) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // The number of threads, counting the owner, which is thread 0.
  int size() const { return size_; }

  // Returns when all tasks have ended. Once one throws, the rest are skipped and its exception is rethrown here.
  void run(size_t tasks, const Body& body);

  // Whether a task of the present run has thrown.
  bool failed() const { return failed_.load(std::memory_order_relaxed); }

 private:
  void help(int thread);
  void work(int thread);
  bool has_news() const { return unclaimed_ > 0 || stopping_; }

  int size_;
  std::vector<std::thread> helpers_;

  // The present run. Only a thread that holds one of its tasks may read these two.
  const Body* body_ = nullptr;
  size_t tasks_ = 0;

  alignas(64) std::atomic<size_t> unclaimed_{0};
  std::atomic<size_t> unfinished_{0};
  alignas(64) std::atomic<bool> failed_{false};
  std::exception_ptr failure_;

  std::mutex mutex_;
  std::condition_variable news_;
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
};

}  // namespace histboost
