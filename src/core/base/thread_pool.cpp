#include "core/base/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

namespace histboost {
namespace {

// Polls for up to a millisecond, which bridges the gaps between the steps of a tree. After the first microsecond or
// so it yields, so that a shared core goes to whoever has work.
template <class Condition>
bool wait_briefly(const Condition& condition) {
  for (int spin = 0; spin < 2000; ++spin) {
    if (condition()) return true;
  }
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

ThreadPool::~ThreadPool() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  news_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::run(size_t tasks, const Body& body) {
  if (size_ == 1 || tasks <= 1) {
    for (size_t task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  try {
    while (helpers_.size() + 1 < std::min<size_t>(size_, tasks)) {
      helpers_.emplace_back(&ThreadPool::help, this, static_cast<int>(helpers_.size()) + 1);
    }
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that there are do the same work
  }
  body_ = &body;
  tasks_ = tasks;
  unfinished_ = tasks;
  unclaimed_ = tasks;
  if (sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    news_.notify_all();
  }
  work(0);
  while (!wait_briefly([this] { return unfinished_ == 0; })) std::this_thread::sleep_for(std::chrono::microseconds(50));
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void ThreadPool::help(int thread) {
  while (!stopping_) {
    work(thread);
    if (wait_briefly([this] { return has_news(); })) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    news_.wait(lock, [this] { return has_news(); });
    --sleepers_;
  }
}

void ThreadPool::work(int thread) {
  for (size_t left = unclaimed_; left > 0;) {
    if (!unclaimed_.compare_exchange_weak(left, left - 1)) continue;
    try {
      if (!failed()) (*body_)(tasks_ - left, thread);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    --unfinished_;
    left = unclaimed_;
  }
}

}  // namespace histboost
