#pragma once

#include "core/base/context.h"
#include "core/data/batch.h"

namespace histboost {

// Passes on a source's batches, and sums a hash of their cells. The sum depends on each value's row and feature, but
// not on the batches or their containers, so it tells whether two passes saw the same data.
class FingerprintedSource final : public BatchSource {
 public:
  FingerprintedSource(Context& context, BatchSource& source) : context_(context), source_(source) {}

  void reset() override;
  const Batch* next() override;
  bool exhausted() const override { return source_.exhausted(); }
  const Schema& schema() const override { return source_.schema(); }
  size_t count_rows() override { return source_.count_rows(); }

  // Of the batches since the last reset.
  uint64_t fingerprint() const { return fingerprint_; }

 private:
  Context& context_;
  BatchSource& source_;
  size_t rows_ = 0;
  uint64_t fingerprint_ = 0;
};

}  // namespace histboost
