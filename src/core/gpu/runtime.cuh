#pragma once

// Everything that is particular to CUDA as against other GPU toolkits: its runtime, Thrust, CUB and the warp.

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

#include "core/gpu/gpu.h"

namespace histboost::gpu {

constexpr int kWarp = 32;

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next call would report it again
  if (status == cudaErrorMemoryAllocation) fail("The GPU has run out of memory.");
  fail("CUDA failed: ", cudaGetErrorString(status), ".");
}

// Waits for all the work on this thread's GPU, as releasing either kind of memory does too.
inline void drain_device() noexcept { cudaDeviceSynchronize(); }

struct DeviceMemory {
  static void* allocate(size_t bytes) {
    void* memory = nullptr;
    check(cudaMalloc(&memory, bytes));
    return memory;
  }
  static void release(void* memory, size_t /*bytes*/) noexcept { cudaFree(memory); }
};

// On the host, where every device can reach it too.
struct PinnedMemory {
  static void* allocate(size_t bytes) {
    void* memory = nullptr;
    check(cudaMallocHost(&memory, bytes));
    return memory;
  }
  static void release(void* memory, size_t /*bytes*/) noexcept { cudaFreeHost(memory); }
};

// Pins ordinary host memory for as long as it lives, if the system will.
class Pinning {
 public:
  explicit Pinning(Span<const uint8_t> bytes) : memory_(const_cast<uint8_t*>(bytes.data())) {
    if (cudaHostRegister(memory_, bytes.size(), cudaHostRegisterDefault) == cudaSuccess) return;
    cudaGetLastError();
    memory_ = nullptr;
  }
  Pinning(const Pinning&) = delete;
  Pinning& operator=(const Pinning&) = delete;
  ~Pinning() {
    if (holds()) cudaHostUnregister(memory_);
  }

  bool holds() const { return memory_ != nullptr; }

 private:
  uint8_t* memory_;
};

// A point in a stream. One that has not been marked counts as reached.
class Event {
 public:
  Event() { check(cudaEventCreateWithFlags(&event_, cudaEventDisableTiming)); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { cudaEventDestroy(event_); }

  void wait() const { check(cudaEventSynchronize(event_)); }

 private:
  friend class Stream;

  cudaEvent_t event_ = nullptr;
};

// One GPU's queue of work, which runs in order while the host goes on.
class Stream {
 public:
  explicit Stream(int ordinal) : ordinal_(ordinal) {
    make_current();
    check(cudaDeviceGetAttribute(&processors_, cudaDevAttrMultiProcessorCount, ordinal));
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }

  static Inventory inventory() {
    int count = 0;
    if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
      cudaGetLastError();
      return {{}, std::string("CUDA reports: ") + cudaGetErrorString(status)};
    }
    Inventory found{{}, "CUDA found no device"};
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      cudaDeviceProp properties;
      check(cudaGetDeviceProperties(&properties, ordinal));
      found.names.emplace_back(properties.name);
    }
    return found;
  }

  // Has this thread's allocations and launches go to the stream's GPU.
  void make_current() const { check(cudaSetDevice(ordinal_)); }

  int processors() const { return processors_; }

  size_t free_bytes() const {
    size_t free = 0;
    size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return free;
  }

  void wait() const { check(cudaStreamSynchronize(stream_)); }

  void drain() const noexcept { cudaStreamSynchronize(stream_); }

  void record(const Event& event) const { check(cudaEventRecord(event.event_, stream_)); }
  void wait_for(const Event& event) const { check(cudaStreamWaitEvent(stream_, event.event_)); }

  // In either direction. A source in ordinary host memory may be reused as soon as this returns.
  template <class T>
  void copy(T* to, const T* from, size_t count) const {
    if (count > 0) check(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, stream_));
  }

  template <class T>
  void download(Span<T> to, const T* from) const {
    copy(to.data(), from, to.size());
    wait();
  }

  template <class T>
  void clear(T* memory, size_t count) const {
    check(cudaMemsetAsync(memory, 0, count * sizeof(T), stream_));
  }

  struct Shape {
    dim3 blocks;
    int threads;
    int shared_bytes = 0;
  };

  template <class... Parameters, class... Arguments>
  void launch(void (*kernel)(Parameters...), Shape shape, const Arguments&... arguments) const {
    if (shape.blocks.x == 0 || shape.blocks.y == 0) return;
    kernel<<<shape.blocks, shape.threads, shape.shared_bytes, stream_>>>(arguments...);
    check(cudaGetLastError());
  }

  // A kernel must ask before it may have more than 48 KB.
  template <class... Parameters>
  static void allow_shared_bytes(void (*kernel)(Parameters...), int bytes) {
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  }

  // Calls body(0), ..., body(count - 1) on the device.
  template <class Body>
  void for_each(size_t count, const Body& body) const {
    thrust::for_each_n(policy(), thrust::counting_iterator<size_t>(0), count, body);
  }

  // Combines term(0), ..., term(count - 1).
  template <class Term, class T, class Combine>
  T reduce(size_t count, const Term& term, T zero, Combine combine) const {
    const thrust::counting_iterator<size_t> first(0);
    return thrust::transform_reduce(policy(), first, first + count, term, zero, combine);
  }

  // Lists the numbers below `count` that pass a test, and returns how many did.
  template <class Test>
  size_t select(size_t count, int32_t* out, const Test& test) const {
    const thrust::counting_iterator<int32_t> first(0);
    return thrust::copy_if(policy(), first, first + count, out, test) - out;
  }

  // A stable sort by the keys' lowest `bits`, from one pair of arrays into another. With no `scratch`, it only returns
  // how many bytes that must have.
  template <class T>
  size_t sort_pairs(Span<uint8_t> scratch, std::array<T*, 2> keys, std::array<T*, 2> values, size_t count,
                    int bits) const {
    size_t bytes = scratch.size();
    check(cub::DeviceRadixSort::SortPairs(scratch.data(), bytes, keys[0], keys[1], values[0], values[1],
                                          static_cast<int>(count), 0, bits, stream_));
    return bytes;
  }

  // Returns how many values are left.
  template <class T>
  size_t sort_unique(T* values, size_t count) const {
    thrust::sort(policy(), values, values + count);
    return thrust::unique(policy(), values, values + count) - values;
  }

 private:
  using Policy = decltype(thrust::cuda::par_nosync.on(cudaStream_t()));
  Policy policy() const { return thrust::cuda::par_nosync.on(stream_); }

  int ordinal_;
  cudaStream_t stream_ = nullptr;
  int processors_ = 0;
};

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

// The collectives below are to be called by every thread of the warp or block, and may be called again at once.

template <class T>
__device__ Scan<T> warp_scan(T value) {
  typename cub::WarpScan<T>::TempStorage unused;  // a full warp scans by shuffles
  Scan<T> scan;
  cub::WarpScan<T>(unused).ExclusiveScan(value, scan.before, T(), Plus(), scan.total);
  return scan;
}

// A bit for each lane's vote.
__device__ inline uint32_t warp_ballot(bool vote) { return __ballot_sync(~0U, vote); }

__device__ inline Scan<uint32_t> warp_count(bool vote) {
  const uint32_t votes = warp_ballot(vote);
  return {static_cast<uint32_t>(__popc(votes & ((1U << threadIdx.x % kWarp) - 1))),
          static_cast<uint32_t>(__popc(votes))};
}

// The first lane's value.
__device__ inline uint32_t warp_broadcast(uint32_t value) { return __shfl_sync(~0U, value, 0); }

template <int kThreads, class T>
__device__ Scan<T> block_scan(T value) {
  using Algorithm = cub::BlockScan<T, kThreads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename Algorithm::TempStorage storage;
  Scan<T> scan;
  Algorithm(storage).ExclusiveScan(value, scan.before, T(), Plus(), scan.total);
  __syncthreads();
  return scan;
}

// Only thread 0 gets the result.
template <int kThreads, class T, class Combine = Plus>
__device__ T block_reduce(T value, Combine combine = {}) {
  using Algorithm = cub::BlockReduce<T, kThreads>;
  __shared__ typename Algorithm::TempStorage storage;
  const T result = Algorithm(storage).Reduce(value, combine);
  __syncthreads();
  return result;
}

// A number whose second byte is one of `word`'s, and whose first is `low`, in one instruction.
__device__ inline uint32_t byte_above(uint32_t word, uint32_t index, uint32_t low) {
  return __byte_perm(word, low, 0x5504 + 16 * index);
}

__device__ inline void atomic_add(int64_t* sum, int64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(sum), static_cast<unsigned long long>(value));
}

}  // namespace histboost::gpu
