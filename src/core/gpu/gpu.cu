#include "core/gpu/gpu.h"
#include "core/gpu/learner.cuh"

namespace histboost::gpu {
namespace {

class GpuBackend final : public Backend {
 public:
  GpuBackend(Context& context, int ordinal) : context_(context), stream_(ordinal) {}

  std::unique_ptr<Margins> make_margins(const BinnedMatrix& matrix, Span<double> margins) override {
    return std::make_unique<GpuMargins>(context_, stream_, matrix, margins);
  }

  std::unique_ptr<Learner> make_learner(const BinnedMatrix& matrix, Span<const uint8_t> /*has_missing*/,
                                        const RowInfo& info, Span<double> margins) override {
    return std::make_unique<GpuLearner>(context_, stream_, matrix, info, margins);
  }

 private:
  Context& context_;
  Stream stream_;
};

}  // namespace

bool built_with_cuda() { return true; }

Inventory find_devices() { return Stream::inventory(); }

std::unique_ptr<Backend> make_backend(Context& context, int ordinal) {
  return std::make_unique<GpuBackend>(context, ordinal);
}

}  // namespace histboost::gpu
