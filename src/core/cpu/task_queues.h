#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

#include "core/base/context.h"

namespace histboost::cpu {

// Tasks that are each quickest on one thread, because their memory is in its cache. A thread empties its own queue
// first, and then helps with the others.
template <class Task>
class TaskQueues {
 public:
  explicit TaskQueues(size_t count) : queues_(count) {}

  void clear() {
    for (Queue& queue : queues_) queue.tasks.clear();
  }

  // Tasks with the same `home` go to the same thread.
  void add(size_t home, const Task& task) { queues_[home % queues_.size()].tasks.push_back(task); }

  template <class Before>
  void sort(const Before& before) {
    for (Queue& queue : queues_) std::sort(queue.tasks.begin(), queue.tasks.end(), before);
  }

  // Calls body(task, thread) for each task.
  template <class Body>
  void run(Context& context, const Body& body) {
    size_t tasks = 0;
    for (Queue& queue : queues_) {
      tasks += queue.tasks.size();
      queue.taken.store(0, std::memory_order_relaxed);
    }
    context.parallel_for(std::min<size_t>(tasks, context.threads()), [&](size_t, int thread) {
      for (size_t turn = 0; turn < queues_.size(); ++turn) {
        Queue& queue = queues_[(thread + turn) % queues_.size()];
        for (size_t next = 0; queue.taken < queue.tasks.size() && (next = queue.taken++) < queue.tasks.size();) {
          body(queue.tasks[next], thread);
          context.checkpoint();
        }
      }
    });
  }

 private:
  struct alignas(64) Queue {
    std::vector<Task> tasks;
    std::atomic<size_t> taken{0};
  };

  std::vector<Queue> queues_;
};

}  // namespace histboost::cpu
