#pragma once

#include <memory>

#include "core/cpu/cpu.h"
#include "core/gpu/gpu.h"

namespace histboost {

using gpu::Placement;

inline std::unique_ptr<Backend> backend_for(Context& context, Placement placement) {
  return placement.ordinal < 0 ? cpu::make_backend(context) : gpu::make_backend(context, placement);
}

}  // namespace histboost
