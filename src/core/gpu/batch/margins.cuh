#pragma once

// The kernels that read and write the margins of a batch's models: for gradients, for new trees, and for scores.

#include "core/gpu/batch/wave.cuh"
#include "core/gpu/exact_sum.cuh"
#include "core/objective/passes.h"

namespace histboost::gpu::batch {

// A run of fill_gradients() for one model. Its margins are those in the first slot of the model's ring.
template <class Loss>
struct GradientPass {
  Loss loss;
  GradientArrays arrays;
  size_t outputs;
  uint32_t model;
};

// Each column of the grid takes a pass.
template <class Loss>
__global__ void __launch_bounds__(kThreads) find_gradients(Wave wave, const GradientPass<Loss>* passes) {
  await_previous_kernel();
  GradientPass<Loss> pass = passes[blockIdx.x];
  const ModelView& model = wave.models[pass.model];
  pass.arrays.margins += wave.margins(model, wave.round) - model.margins;
  for (uint32_t row = blockIdx.y * kThreads + threadIdx.x; row < wave.rows; row += gridDim.y * kThreads) {
    fill_gradients<1>(pass.loss, pass.arrays, pass.outputs, row, 1);
  }
}

// Each row of the grid takes the wave's trees for one output of one model, in order. The sums go to the ring's next
// slot.
__global__ void __launch_bounds__(kThreads) add_trees(Wave wave) {
  await_previous_kernel();
  const uint32_t row = blockIdx.x * kThreads + threadIdx.x;
  if (row >= wave.rows) return;
  const uint32_t first = (wave.first_tree / wave.trees_an_output + blockIdx.y) * wave.trees_an_output;
  const uint32_t end = smaller(first + wave.trees_an_output, wave.first_tree + wave.trees);
  const ModelView& model = wave.models[first / wave.trees_a_round];
  const size_t cell = size_t{first % wave.trees_a_round / wave.trees_an_output} * wave.rows + row;
  const auto leaf_in = [&](uint32_t tree) {
    int32_t id = wave.states[tree - wave.first_tree].root;
    for (BinnedNode node = wave.nodes[id].binned; !node.is_leaf(); node = wave.nodes[id].binned) {
      id = node.rule.goes_right(model.table.bin(node.rule.feature, row), wave.sets) ? node.right : node.left;
    }
    return id;
  };
  if (model.leaves != nullptr) {
    model.leaves[cell] = leaf_in(first);
    return;
  }
  double margin = wave.margins(model, first < wave.first_tree ? wave.round + 1 : wave.round)[cell];
  for (uint32_t tree = larger(first, wave.first_tree); tree < end; ++tree)
    margin += wave.nodes[leaf_in(tree)].binned.value;
  wave.margins(model, wave.round + 1)[cell] = margin;
}

// One of the sums that sum_losses() is asked for.
template <class Loss>
struct LossTask {
  Loss loss;
  Link link;
  const double* margins;
  const int32_t* rows;  // null for all
  uint32_t count;
  summing::Totals* totals;
};

struct ScoredRows {
  size_t rows;
  const double* labels;
  const double* weights;
  std::optional<Softmax> classes;
};

// Each column of the grid takes a task.
template <class Loss>
__global__ void __launch_bounds__(summing::kThreads) sum_losses(const LossTask<Loss>* tasks, ScoredRows all) {
  const LossTask<Loss> task = tasks[blockIdx.x];
  const auto term = [&](size_t i) {
    const size_t row = task.rows != nullptr ? task.rows[i] : i;
    double label = all.labels[row];
    double response = response_by(task.link, task.margins[row]);
    if (std::is_same_v<Loss, losses::Surprise> && all.classes) {
      all.classes->probabilities<1>(task.margins + row, all.rows, 1, [&](size_t k, size_t, double probability) {
        if (static_cast<double>(k) == label) response = probability;
      });
      label = 1;
    }
    return weighted_term(task.loss(response, label), all.weights, row);
  };
  summing::add_share(blockIdx.y, gridDim.y, task.count, term, task.totals);
}

struct MarginCopy {
  double* to;
  const double* from;
};

__global__ void __launch_bounds__(kThreads) copy_margins(const MarginCopy* copies, size_t cells) {
  const MarginCopy copy = copies[blockIdx.x];
  for (size_t cell = blockIdx.y * kThreads + threadIdx.x; cell < cells; cell += gridDim.y * kThreads) {
    copy.to[cell] = copy.from[cell];
  }
}

}  // namespace histboost::gpu::batch
