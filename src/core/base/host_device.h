#pragma once

// HB_HD marks arithmetic that is written once and compiled for both the host and the GPU.
// HB_LANES, before a loop, promises that its iterations may run side by side in the host's vector lanes.
// HB_UNROLL, before a loop of a few steps, has it written out, so that its arrays can stay in registers.
#if defined(__CUDACC__) || defined(__HIP__)
#define HB_HD __host__ __device__
#define HB_LANES
#define HB_UNROLL
#else
#define HB_HD
#define HB_LANES _Pragma("omp simd")
#define HB_UNROLL _Pragma("GCC unroll 8")
#endif
