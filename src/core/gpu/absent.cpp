// What a build without CUDA or HIP has in place of the .cu files.

#include "core/base/error.h"
#include "core/gpu/gpu.h"

namespace histboost::gpu {

bool built_with_cuda() { return false; }

Inventory find_devices() { return {{}, "histboost was built without CUDA"}; }

std::unique_ptr<Backend> make_backend(Context& /*context*/) { fail(find_devices().why_none, "."); }

std::unique_ptr<BatchLearner> make_batch(Context& /*context*/, Span<const BatchModel> /*models*/) { return nullptr; }

void explain(Context& /*context*/, const ShapTask& /*task*/) { fail(find_devices().why_none, "."); }

std::unique_ptr<GpuTable> upload_table(Context& /*context*/, int /*ordinal*/, const Batch& /*batch*/) {
  fail(find_devices().why_none, ".");
}

}  // namespace histboost::gpu
