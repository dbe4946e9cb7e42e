#pragma once

// HB_HD marks arithmetic that is written once and compiled for both the host and the GPU.
// HB_LANES, before a loop, promises that its iterations may run side by side in the host's vector lanes.
#ifdef __CUDACC__
#define HB_HD __host__ __device__
#define HB_LANES
#else
#define HB_HD
#define HB_LANES _Pragma("omp simd")
#endif
