#include "core/data/fingerprint.h"

#include <atomic>

#include "core/data/device_table.h"
#include "core/data/window.h"

namespace histboost {
namespace {

uint64_t print_of(const Window& window, size_t feature, size_t first_row) {
  const double missing = window.batch().missing;
  uint64_t sum = 0;
  CellReader reader(window, feature);
  for (Cells cells; reader.next(cells);) {
    for (size_t i = 0; i < cells.count; ++i) {
      sum += cell_print(first_row + cells.row(i), cells.values[i], missing);
    }
  }
  return sum;
}

}  // namespace

void FingerprintedSource::reset() {
  source_.reset();
  rows_ = 0;
  fingerprint_ = 0;
}

const Batch* FingerprintedSource::next() {
  const Batch* batch = source_.next();
  if (batch == nullptr) return batch;
  const DeviceTable* device = device_table(*batch);
  std::atomic<uint64_t> sum = 0;
  for_each_window(*batch, [&](const Window& window) {
    for_each_feature(context_, batch->features.size(), window.rows(), [&](size_t f) {
      const uint64_t print =
          device != nullptr ? device->count(*batch, f, rows_).fingerprint : print_of(window, f, rows_);
      sum += print * row_lot(f);
    });
  });
  fingerprint_ += sum;
  rows_ += batch->table.rows;
  return batch;
}

}  // namespace histboost
