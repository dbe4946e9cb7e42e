#pragma once

#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/context.h"

namespace histboost::cpu {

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

}  // namespace histboost::cpu
