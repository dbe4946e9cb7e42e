#pragma once

// All that the rest of the package sees of the GPU, with or without CUDA.

#include <memory>
#include <string>
#include <vector>

#include "core/backend/backend.h"

namespace histboost::gpu {

struct Inventory {
  std::vector<std::string> names;  // by ordinal
  std::string why_none;            // if there are no names
};

bool built_with_cuda();
Inventory find_devices();
std::unique_ptr<Backend> make_backend(Context& context, int ordinal);

}  // namespace histboost::gpu
