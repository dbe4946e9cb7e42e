#pragma once

// All that the rest of the package sees of the GPU, with or without CUDA.

#include "core/backend/backend.h"
#include "core/backend/batch.h"
#include "core/data/device_table.h"
#include "core/predict/compiled_forest.h"
#include "core/predict/shap_task.h"

namespace histboost::gpu {

struct Inventory {
  std::vector<std::string> names;  // by ordinal
  std::string why_none;            // if there are no names
};

// Doubles on a device, a column after another. A factor's are its level numbers, from 1.
class GpuTable : public DeviceTable {
 public:
  virtual size_t rows() const = 0;
  virtual size_t columns() const = 0;
  virtual void download(size_t column, Span<double> out) const = 0;

  // Adds a forest's trees to the margins (rows x outputs) of a batch of this table that it has narrowed.
  virtual void add_forest(Context& context, const Batch& batch, const CompiledForest& forest,
                          Span<double> margins) const = 0;
};

bool built_with_cuda();
Inventory find_devices();
std::unique_ptr<Backend> make_backend(Context& context);
// Null unless the models suit a batch, and one has room on the device and would be the quicker way.
std::unique_ptr<BatchLearner> make_batch(Context& context, Span<const BatchModel> models);
void explain(Context& context, const ShapTask& task);

// A column for each feature of a dense batch.
std::unique_ptr<GpuTable> upload_table(Context& context, int ordinal, const Batch& batch);

}  // namespace histboost::gpu
