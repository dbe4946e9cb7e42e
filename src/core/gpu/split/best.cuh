#pragma once

// Picks the best of the candidates that the threads of a warp or a block hold. They compare a word at a time, which
// takes far fewer instructions than passing whole candidates between them.

#include "core/gpu/runtime.cuh"

namespace histboost::gpu::search {

constexpr int kThreads = 256;
constexpr int kWarps = kThreads / kWarp;

// The first lane whose candidate none beats.
__device__ inline uint32_t best_lane(const Candidate& own) {
  bool leads = true;
#pragma unroll
  for (const uint32_t word : own.rank()) leads &= warp_max(leads ? word : 0) == word;
  const uint64_t leaders = warp_ballot(leads);
  return __popcll(~leaders & (leaders - 1));
}

// Every thread gets the result.
__device__ inline Candidate block_best(const Candidate& own) {
  Candidate* const leaders = shared_array<Candidate, kWarps>();
  if (threadIdx.x % kWarp == best_lane(own)) leaders[threadIdx.x / kWarp] = own;
  __syncthreads();
  const Candidate best = leaders[best_lane(leaders[threadIdx.x % kWarps])];
  __syncthreads();
  return best;
}

}  // namespace histboost::gpu::search
