#pragma once

#include "core/data/device_table.h"

namespace histboost {

// Passes on a source's batches, and sums a hash of their cells. The sum depends on each value's row and feature, but
// not on the batches or their containers, so it tells whether two passes saw the same data.
class FingerprintedSource final : public BatchSource {
 public:
  FingerprintedSource(Context& context, BatchSource& source) : context_(context), source_(source) {}

  void reset() override {
    source_.reset();
    rows_ = 0;
    fingerprint_ = 0;
  }

  const Batch* next() override {
    const Batch* batch = source_.next();
    if (batch == nullptr) return batch;
    std::atomic<uint64_t> sum = 0;
    for_each_window(*batch, [&](const Window& window) {
      for_each_feature(context_, batch->features.size(), window.rows(),
                       [&](size_t f) { sum += hash_feature(window, f) * index_hash(f); });
    });
    fingerprint_ += sum;
    rows_ += batch->table.rows;
    return batch;
  }

  bool exhausted() const override { return source_.exhausted(); }
  const Schema& schema() const override { return source_.schema(); }
  size_t count_rows() override { return source_.count_rows(); }

  // Of the batches since the last reset.
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  uint64_t hash_feature(const Window& window, size_t feature) const {
    const Batch& batch = window.batch();
    if (const DeviceTable* device = device_table(batch)) return device->count(batch, feature, rows_).fingerprint;
    uint64_t sum = 0;
    for (CellReader cells(window, feature); cells.next();) {
      for (size_t i = 0; i < cells.count; ++i) sum += cell_hash(rows_ + cells.row(i), cells.values[i], batch.missing);
    }
    return sum;
  }

  Context& context_;
  BatchSource& source_;
  size_t rows_ = 0;
  uint64_t fingerprint_ = 0;
};

}  // namespace histboost
