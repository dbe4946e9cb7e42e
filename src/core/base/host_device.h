#pragma once

// HB_HD marks arithmetic that is written once and compiled for both the host and the GPU.
// HB_LANES, before a loop, promises that its iterations may run side by side in the host's vector lanes.
// HB_UNROLL, before a loop of a few steps, has it written out, so that its arrays can stay in registers.
#if defined(__CUDACC__) || defined(__HIP__)
#define HB_HD __host__ __device__
#define HB_LANES
#define HB_UNROLL
#else
// Clang's `flatten` inlines only one call deep, and at -O2 it leaves exp() as a call. Both would keep loops scalar.
#ifdef __clang__
#define HB_HD __attribute__((always_inline))
#else
#define HB_HD
#endif
#define HB_LANES _Pragma("omp simd")
#define HB_UNROLL _Pragma("GCC unroll 8")
#endif
