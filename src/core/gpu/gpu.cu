#include "core/gpu/gpu.h"
#include "core/gpu/learner.cuh"

namespace histboost::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(Context& context, Placement placement) : device_(context, placement) {}

  std::unique_ptr<Margins> make_margins(const BinnedMatrix& matrix, Span<double> margins) override {
    device_.stream.make_current();  // a table on another GPU may have been binned since
    return std::make_unique<GpuMargins>(device_, matrix, margins, false);
  }

  std::unique_ptr<BinLearner> make_learner(const BinnedMatrix& matrix, Span<const uint8_t> /*has_missing*/,
                                           const TrainingTask& task) override {
    device_.stream.make_current();
    return std::make_unique<GpuLearner>(device_, matrix, task);
  }

 private:
  Device device_;
};

}  // namespace

bool built_with_cuda() { return true; }

Inventory find_devices() { return Stream::inventory(); }

std::unique_ptr<Backend> make_backend(Context& context, Placement placement) {
  return std::make_unique<GpuBackend>(context, placement);
}

}  // namespace histboost::gpu
