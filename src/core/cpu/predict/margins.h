#pragma once

#include "core/backend/backend.h"
#include "core/cpu/partition/partitioner.h"
#include "core/predict/compiled_forest.h"

namespace histboost::cpu {

// Keeps a matrix's margins up to date on the CPU, directly in the caller's array.
class CpuMargins final : public Margins {
 public:
  CpuMargins(Context& context, const BinnedMatrix& matrix, Span<double> values);

  void add(const BinnedForest& forest) override;
  void find_leaves(const BinnedForest& tree, Span<int32_t> leaves) override;
  void fetch(size_t /*first*/, size_t /*count*/) override {}
  void send(size_t /*first*/, size_t /*count*/) override {}

  double* of(const Page& page, size_t output) const { return &values_[output * matrix_.rows() + page.first_row()]; }
  RowPartitioner& partitioner(int thread) { return partitioners_[thread]; }

 private:
  template <class Visit>
  void for_each_block(size_t block, const Visit& visit);

  Context& context_;
  const BinnedMatrix& matrix_;
  Span<double> values_;
  PerThread<RowPartitioner> partitioners_;
};

// Adds the trees to raw rows. Each page is used as soon as it is binned, while it is still cached, and then dropped.
void add_forest(Context& context, const CompiledForest& forest, const Batch& batch, Span<double> margins);

}  // namespace histboost::cpu
