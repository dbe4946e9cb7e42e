#pragma once

// Everything that differs between NVIDIA's CUDA and AMD's HIP. The rest of the core is written in CUDA's language and
// with its runtime's names, and has the algorithms below from Thrust and CUB, or from rocPRIM.

#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include "core/base/error.h"
#include "core/base/span.h"

#ifdef __HIP__

#include <hip/hip_runtime.h>

#include <rocprim/rocprim.hpp>

#define cudaDevAttrMaxSharedMemoryPerBlockOptin hipDeviceAttributeMaxSharedMemoryPerBlock
#define cudaDevAttrMultiProcessorCount hipDeviceAttributeMultiprocessorCount
#define cudaDevAttrWarpSize hipDeviceAttributeWarpSize
#define cudaDeviceGetAttribute hipDeviceGetAttribute
#define cudaDeviceProp hipDeviceProp_t
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaErrorInvalidDeviceFunction hipErrorInvalidDeviceFunction
#define cudaErrorMemoryAllocation hipErrorOutOfMemory
#define cudaErrorNoKernelImageForDevice hipErrorNoBinaryForGpu
#define cudaError_t hipError_t
#define cudaEventCreateWithFlags hipEventCreateWithFlags
#define cudaEventDestroy hipEventDestroy
#define cudaEventDisableTiming hipEventDisableTiming
#define cudaEventRecord hipEventRecord
#define cudaEventSynchronize hipEventSynchronize
#define cudaEvent_t hipEvent_t
#define cudaFree hipFree
#define cudaFreeHost hipHostFree
#define cudaFuncAttributes hipFuncAttributes
#define cudaFuncGetAttributes(attributes, kernel) hipFuncGetAttributes(attributes, reinterpret_cast<void*>(kernel))
#define cudaGetDeviceCount hipGetDeviceCount
#define cudaGetDeviceProperties hipGetDeviceProperties
#define cudaGetErrorString hipGetErrorString
#define cudaGetLastError hipGetLastError
#define cudaHostRegister hipHostRegister
#define cudaHostRegisterDefault hipHostRegisterDefault
#define cudaHostUnregister hipHostUnregister
#define cudaMalloc hipMalloc
#define cudaMallocHost hipHostMalloc
#define cudaMemGetInfo hipMemGetInfo
#define cudaMemcpyAsync hipMemcpyAsync
#define cudaMemcpyDefault hipMemcpyDefault
#define cudaMemsetAsync hipMemsetAsync
#define cudaSetDevice hipSetDevice
#define cudaStreamCreateWithFlags hipStreamCreateWithFlags
#define cudaStreamDestroy hipStreamDestroy
#define cudaStreamNonBlocking hipStreamNonBlocking
#define cudaStreamSynchronize hipStreamSynchronize
#define cudaStreamWaitEvent(stream, event) hipStreamWaitEvent(stream, event, 0)
#define cudaStream_t hipStream_t
#define cudaSuccess hipSuccess

#else

#include <cuda_runtime.h>
#include <thrust/copy.h>
#include <thrust/execution_policy.h>
#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/sort.h>
#include <thrust/transform_reduce.h>
#include <thrust/unique.h>

#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/warp/warp_scan.cuh>

#endif

namespace histboost::gpu {

// The lanes of a warp, for device code alone: one build may serve AMD GPUs of both widths. The host asks its Stream.
#if defined(__HIP_DEVICE_COMPILE__) && defined(__GFX9__)
constexpr int kWarp = 64;
#elif defined(__AMDGCN_WAVEFRONT_SIZE)
constexpr int kWarp = __AMDGCN_WAVEFRONT_SIZE;
#else
constexpr int kWarp = 32;
#endif

#ifdef __HIP__
constexpr const char* kToolkit = "HIP";
#else
constexpr const char* kToolkit = "CUDA";
#endif

// For a call whose failure has no remedy, as in a destructor.
inline void ignore(cudaError_t /*status*/) {}

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  ignore(cudaGetLastError());  // or the next call would report it again
  if (status == cudaErrorMemoryAllocation) fail("The GPU has run out of memory.");
  fail(kToolkit, " failed: ", cudaGetErrorString(status), ".");
}

// Keeps a device function out of line, so that its loops do not compete for registers with what its callers hold.
#define HB_APART __device__ __attribute__((noinline))

struct Plus {
  template <class T>
  __device__ T operator()(const T& a, const T& b) const {
    return a + b;
  }
};

template <class T>
struct Scan {
  T before;  // the sum over earlier threads
  T total;
};

// From compute capability 9, a kernel can be started while the one before it runs, which hides most of a launch's
// latency. Such a kernel must call this before it touches any memory that a kernel writes, and no
// parameter that points to such memory may be __restrict__, which would let loads be moved ahead of it.
__device__ inline void await_previous_kernel() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Tells the compiler that a pointer is to the device's own memory, and so lets it use quicker instructions.
template <class T>
__device__ T* in_device_memory(T* pointer) {
#ifdef __CUDA_ARCH__
  __builtin_assume(__isGlobal(pointer));
#endif
  return pointer;
}

// In both toolkits, the functions in `algorithms` are as Stream describes them. Those outside it are collectives, which
// every thread of the warp or block must call, and may call again at once:
//
//   warp_ballot      a bit for each lane's vote
//   warp_broadcast   the first lane's value
//   warp_max         the highest of the lanes' values
//   block_reduce     only thread 0 gets the result

#ifdef __HIP__

namespace algorithms {

inline std::string architecture(const cudaDeviceProp& properties) { return properties.gcnArchName; }

// Here a kernel need not ask.
template <class Kernel>
void allow_shared_bytes(Kernel* /*kernel*/, int /*bytes*/) {}

inline bool can_launch_early(const cudaFuncAttributes& /*any_kernel*/) { return false; }

template <class... Arguments>
void launch_early(const Arguments&... /*arguments*/) {}

// Releasing it waits for the device.
template <class T>
auto temporary(size_t count) {
  const auto release = [](T* memory) { ignore(hipFree(memory)); };
  T* memory = nullptr;
  check(hipMalloc(&memory, std::max<size_t>(count, 1) * sizeof(T)));
  return std::unique_ptr<T, decltype(release)>(memory, release);
}

// Runs call(scratch, bytes, result) as rocPRIM wants: once to learn the bytes, and then with them.
template <class Result, class Call>
Result run_for(hipStream_t stream, const Call& call) {
  const auto on_device = temporary<Result>(1);
  size_t bytes = 0;
  check(call(nullptr, bytes, on_device.get()));
  const auto scratch = temporary<uint8_t>(bytes);
  check(call(scratch.get(), bytes, on_device.get()));
  Result result{};
  check(hipMemcpyAsync(&result, on_device.get(), sizeof result, hipMemcpyDefault, stream));
  check(hipStreamSynchronize(stream));
  return result;
}

constexpr unsigned kLoopThreads = 256;

template <class Body>
__global__ void __launch_bounds__(kLoopThreads) loop(size_t count, Body body) {
  const size_t step = size_t{gridDim.x} * kLoopThreads;
  for (size_t i = size_t{blockIdx.x} * kLoopThreads + threadIdx.x; i < count; i += step) body(i);
}

template <class Body>
void for_each(hipStream_t stream, size_t count, const Body& body) {
  loop<<<std::min<size_t>(count / kLoopThreads + 1, 65536), kLoopThreads, 0, stream>>>(count, body);
  check(hipGetLastError());
}

template <class Term, class T, class Combine>
T reduce(hipStream_t stream, size_t count, const Term& term, T zero, Combine combine) {
  const rocprim::transform_iterator<rocprim::counting_iterator<size_t>, Term, T> terms(
      rocprim::counting_iterator<size_t>(0), term);
  return run_for<T>(stream, [&](void* scratch, size_t& bytes, T* result) {
    return rocprim::reduce(scratch, bytes, terms, result, zero, count, combine, stream);
  });
}

template <class Test>
size_t select(hipStream_t stream, size_t count, int32_t* out, const Test& test) {
  if (count == 0) return 0;
  return run_for<size_t>(stream, [&](void* scratch, size_t& bytes, size_t* chosen) {
    return rocprim::select(scratch, bytes, rocprim::counting_iterator<int32_t>(0), out, chosen, count, test, stream);
  });
}

template <class T>
size_t sort_pairs(hipStream_t stream, Span<uint8_t> scratch, std::array<T*, 2> keys, std::array<T*, 2> values,
                  size_t count, int bits) {
  size_t bytes = scratch.size();
  check(rocprim::radix_sort_pairs(scratch.data(), bytes, keys[0], keys[1], values[0], values[1],
                                  static_cast<unsigned>(count), 0, bits, stream));
  return bytes;
}

template <class T>
size_t sort_unique(hipStream_t stream, T* values, size_t count) {
  if (count == 0) return 0;
  const auto sorted = temporary<T>(count);
  run_for<size_t>(stream, [&](void* scratch, size_t& bytes, size_t* /*unused*/) {
    return rocprim::radix_sort_keys(scratch, bytes, values, sorted.get(), static_cast<unsigned>(count), 0,
                                    8 * sizeof(T), stream);
  });
  return run_for<size_t>(stream, [&](void* scratch, size_t& bytes, size_t* left) {
    return rocprim::unique(scratch, bytes, sorted.get(), values, left, count, rocprim::equal_to<T>(), stream);
  });
}

}  // namespace algorithms

// A wavefront's lanes run in step, so only their memory has to be put in order.
__device__ inline void sync_warp() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

__device__ inline uint64_t warp_ballot(bool vote) { return __ballot(vote) & (UINT64_MAX >> (64 - kWarp)); }
__device__ inline uint32_t warp_broadcast(uint32_t value) { return __shfl(value, 0); }

__device__ inline uint32_t warp_max(uint32_t value) {
  for (int gap = 1; gap < kWarp; gap *= 2) value = max(value, __shfl_xor(value, gap));
  return value;
}

template <class T>
__device__ Scan<T> warp_scan(T value) {
  Scan<T> scan;
  rocprim::warp_scan<T, kWarp> algorithm;
  typename decltype(algorithm)::storage_type unused;  // a full warp scans by shuffles
  algorithm.exclusive_scan(value, scan.before, T(), scan.total, unused, Plus());
  return scan;
}

template <int kThreads, class T>
__device__ Scan<T> block_scan(T value) {
  using Algorithm = rocprim::block_scan<T, kThreads>;
  __shared__ typename Algorithm::storage_type storage;
  Scan<T> scan;
  Algorithm().exclusive_scan(value, scan.before, T(), scan.total, storage, Plus());
  __syncthreads();
  return scan;
}

template <int kThreads, class T, class Combine = Plus>
__device__ T block_reduce(T value, Combine combine = {}) {
  using Algorithm = rocprim::block_reduce<T, kThreads>;
  __shared__ typename Algorithm::storage_type storage;
  T result;
  Algorithm().reduce(value, result, storage, combine);
  __syncthreads();
  return result;
}

#else

namespace algorithms {

inline std::string architecture(const cudaDeviceProp& properties) {
  return "compute capability " + std::to_string(properties.major) + "." + std::to_string(properties.minor);
}

template <class Kernel>
void allow_shared_bytes(Kernel* kernel, int bytes) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
}

// It goes by what the kernels were compiled for, which may be older than the GPU.
inline bool can_launch_early(const cudaFuncAttributes& any_kernel) { return any_kernel.ptxVersion >= 90; }

template <class Kernel, class... Arguments>
void launch_early(cudaStream_t stream, Kernel* kernel, dim3 blocks, int threads, size_t shared_bytes,
                  const Arguments&... arguments) {
  cudaLaunchAttribute early{};
  early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  early.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{blocks, dim3(threads), shared_bytes, stream, &early, 1};
  check(cudaLaunchKernelEx(&config, kernel, arguments...));
}

template <class Body>
void for_each(cudaStream_t stream, size_t count, const Body& body) {
  thrust::for_each_n(thrust::cuda::par_nosync.on(stream), thrust::counting_iterator<size_t>(0), count, body);
}

template <class Term, class T, class Combine>
T reduce(cudaStream_t stream, size_t count, const Term& term, T zero, Combine combine) {
  const thrust::counting_iterator<size_t> first(0);
  return thrust::transform_reduce(thrust::cuda::par_nosync.on(stream), first, first + count, term, zero, combine);
}

template <class Test>
size_t select(cudaStream_t stream, size_t count, int32_t* out, const Test& test) {
  const thrust::counting_iterator<int32_t> first(0);
  return thrust::copy_if(thrust::cuda::par_nosync.on(stream), first, first + count, out, test) - out;
}

template <class T>
size_t sort_pairs(cudaStream_t stream, Span<uint8_t> scratch, std::array<T*, 2> keys, std::array<T*, 2> values,
                  size_t count, int bits) {
  size_t bytes = scratch.size();
  check(cub::DeviceRadixSort::SortPairs(scratch.data(), bytes, keys[0], keys[1], values[0], values[1],
                                        static_cast<int>(count), 0, bits, stream));
  return bytes;
}

template <class T>
size_t sort_unique(cudaStream_t stream, T* values, size_t count) {
  thrust::sort(thrust::cuda::par_nosync.on(stream), values, values + count);
  return thrust::unique(thrust::cuda::par_nosync.on(stream), values, values + count) - values;
}

}  // namespace algorithms

__device__ inline void sync_warp() { __syncwarp(); }
__device__ inline uint64_t warp_ballot(bool vote) { return __ballot_sync(~0U, vote); }
__device__ inline uint32_t warp_broadcast(uint32_t value) { return __shfl_sync(~0U, value, 0); }

__device__ inline uint32_t warp_max(uint32_t value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
  for (int gap = 1; gap < kWarp; gap *= 2) value = max(value, __shfl_xor_sync(~0U, value, gap));
  return value;
#else
  return __reduce_max_sync(~0U, value);
#endif
}

template <class T>
__device__ Scan<T> warp_scan(T value) {
  typename cub::WarpScan<T>::TempStorage unused;  // a full warp scans by shuffles
  Scan<T> scan;
  cub::WarpScan<T>(unused).ExclusiveScan(value, scan.before, T(), Plus(), scan.total);
  return scan;
}

template <int kThreads, class T>
__device__ Scan<T> block_scan(T value) {
  using Algorithm = cub::BlockScan<T, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Algorithm::TempStorage storage;
  Scan<T> scan;
  Algorithm(storage).ExclusiveScan(value, scan.before, T(), Plus(), scan.total);
  __syncthreads();
  return scan;
}

template <int kThreads, class T, class Combine = Plus>
__device__ T block_reduce(T value, Combine combine = {}) {
  using Algorithm = cub::BlockReduce<T, kThreads>;
  __shared__ typename Algorithm::TempStorage storage;
  const T result = Algorithm(storage).Reduce(value, combine);
  __syncthreads();
  return result;
}

#endif

}  // namespace histboost::gpu
