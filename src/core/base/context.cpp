#include "core/base/context.h"

#include <system_error>

namespace histboost {
namespace {

// Lets another thread of the same core have its execution units for a moment.
void relax() {
#ifdef HISTBOOST_X86
  __builtin_ia32_pause();
#endif
}

// Polls for up to a millisecond, which bridges the gaps between the steps of a tree. It yields every microsecond or
// two, so that a shared core goes to whoever has work.
template <class Condition>
bool wait_briefly(const Condition& condition) {
  const auto poll = [&] {
    for (int spin = 0; spin < 64; ++spin, relax()) {
      if (condition()) return true;
    }
    return false;
  };
  if (poll()) return true;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  while (!poll()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

}  // namespace

void ThreadPool::stop_workers() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& worker : workers_) {
    if (worker.joinable()) worker.join();
  }
  workers_.clear();
  stopping_ = false;
}

void ThreadPool::shrink(int size) {
  if (workers_.size() > static_cast<size_t>(size)) stop_workers();
  size_ = std::min(size_, size);
}

void ThreadPool::run(size_t tasks, const Body& body) {
  if (size_ == 1 || tasks <= 1) {
    for (size_t task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  workers_.resize(size_);
  body_ = &body;
  tasks_ = tasks;
  unfinished_ = tasks;
  unclaimed_ = static_cast<ptrdiff_t>(tasks);
  if (sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    wake_.notify_all();
  }
  work(0);
  while (!wait_briefly([this] { return unfinished_ == 0; })) std::this_thread::sleep_for(std::chrono::microseconds(50));
  if (failed_.exchange(false)) std::rethrow_exception(std::exchange(failure_, nullptr));
}

// Starting a thread takes as long as many tasks do. So each that has taken a task starts two more, if tasks are left.
void ThreadPool::recruit(int thread) {
  for (int other = std::max(2 * thread, 1); other < std::min(2 * thread + 2, size_); ++other) {
    if (workers_[other].joinable() || static_cast<size_t>(other) >= tasks_) continue;
    try {
      workers_[other] = std::thread(&ThreadPool::run_worker, this, other);
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the threads that there are do the same work
    }
  }
}

void ThreadPool::run_worker(int thread) {
  while (!stopping_) {
    work(thread);
    if (wait_briefly([this] { return should_wake(); })) continue;
    std::unique_lock lock(mutex_);
    ++sleepers_;
    wake_.wait(lock, [this] { return should_wake(); });
    --sleepers_;
  }
}

void ThreadPool::work(int thread) {
  for (ptrdiff_t left = 0; unclaimed_ > 0 && (left = unclaimed_--) > 0;) {
    try {
      if (left > 1) recruit(thread);
      if (!failed()) (*body_)(tasks_ - left, thread);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    --unfinished_;
  }
}

void Context::for_each_job(size_t jobs, const std::function<void(Context&, size_t)>& body) {
  // Ranks must all make their calls in the same order. With few jobs, most of the threads would be idle.
  if (4 * jobs <= static_cast<size_t>(threads()) || jobs == 1 || !across_rows().is_alone()) {
    for (size_t job = 0; job < jobs; ++job) body(*this, job);
    return;
  }
  parallel_for(jobs, [&](size_t job, int) {
    Context alone(*this, 1);
    body(alone, job);
  });
}

void Context::checkpoint() {
  if (pool_.failed()) fail("Abandoned after a fault on another thread.");  // the first fault is the one reported
  if (whole_ != nullptr) return whole_->checkpoint();
  if (std::this_thread::get_id() != owner_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now - last_check_ < std::chrono::milliseconds(50)) return;
  last_check_ = now;
  resources_->check_interrupt();
}

}  // namespace histboost
