#pragma once

#include <memory>

#include "core/cpu/cpu.h"
#include "core/gpu/gpu.h"

namespace histboost {

// `device` is a GPU's ordinal, or negative for the CPU.
inline std::unique_ptr<Backend> make_backend(Context& context, int device) {
  return device < 0 ? cpu::make_backend(context) : gpu::make_backend(context, device);
}

}  // namespace histboost
