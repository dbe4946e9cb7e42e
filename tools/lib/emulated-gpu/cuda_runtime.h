#pragma once

// As much of CUDA's language and runtime as histboost uses.

#include <math.h>
#include <stdlib.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "emulator.h"

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

enum cudaError_t {
  cudaSuccess,
  cudaErrorMemoryAllocation,
  cudaErrorInvalidConfiguration,
  cudaErrorNoKernelImageForDevice,
  cudaErrorInvalidDeviceFunction
};
enum {
  cudaDevAttrMaxSharedMemoryPerBlockOptin,
  cudaDevAttrMultiProcessorCount,
  cudaDevAttrWarpSize,
  cudaEventDisableTiming,
  cudaFuncAttributeMaxDynamicSharedMemorySize,
  cudaHostRegisterDefault,
  cudaMemcpyDefault,
  cudaStreamNonBlocking
};
struct alignas(8) uint2 {
  unsigned x, y;
};
struct cudaDeviceProp {
  const char* name = "Emulated GPU";
  int major = 1, minor = 0;
};
struct cudaFuncAttributes {
  int ptxVersion = 90;
};

namespace emulator {

struct Event;
cudaError_t allocate(void** memory, size_t bytes, bool on_device);

inline thread_local cudaError_t last_error;
inline std::map<void (*)(), size_t> allowed_shared_bytes;

template <class T, class Value>
cudaError_t answer(T* place, Value value) {
  *place = value;
  return cudaSuccess;
}

// What tools/emulate-gpu writes for kernel<<<...>>>.
template <class... Parameters>
auto launch(void (*kernel)(Parameters...), dim3 blocks, unsigned threads, size_t shared_bytes, Stream* stream) {
  return [=](Parameters... arguments) {
    const size_t allowed = std::max<size_t>(48 << 10, allowed_shared_bytes[reinterpret_cast<void (*)()>(kernel)]);
    if (threads == 0 || threads > kMostThreads || std::max(blocks.y, blocks.z) > 65535 || shared_bytes > allowed) {
      last_error = cudaErrorInvalidConfiguration;
      return;
    }
    (warn_of_host_pointers(arguments), ...);
    enqueue(stream, [=] {
      std::memset(dynamic_shared, kJunk, shared_bytes);
      run_grid(blocks, threads, [&] { kernel(arguments...); });
    });
  };
}

}  // namespace emulator

using cudaStream_t = emulator::Stream*;
using cudaEvent_t = emulator::Event*;

inline cudaError_t cudaGetLastError() { return std::exchange(emulator::last_error, cudaSuccess); }
inline const char* cudaGetErrorString(cudaError_t) { return "invalid configuration argument"; }
inline cudaError_t cudaGetDeviceCount(int* count) { return emulator::answer(count, 1); }
inline cudaError_t cudaGetDeviceProperties(cudaDeviceProp*, int) { return cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaDeviceGetAttribute(int* value, int attribute, int) {
  if (attribute == cudaDevAttrMultiProcessorCount) return emulator::answer(value, 2);
  return emulator::answer(value, attribute == cudaDevAttrWarpSize ? emulator::kWarp : emulator::shared_bytes());
}
inline cudaError_t cudaMemGetInfo(size_t* free, size_t* total) { return emulator::answer(free, *total = 4UL << 30); }

// An early launch still waits for the kernel before.
constexpr int cudaLaunchAttributeProgrammaticStreamSerialization = 1;
struct cudaLaunchAttribute {
  int id;
  struct {
    int programmaticStreamSerializationAllowed;
  } val;
};
struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, Kernel* kernel, const Arguments&... arguments) {
  emulator::launch(kernel, config->gridDim, config->blockDim.x, config->dynamicSmemBytes, config->stream)(arguments...);
  return cudaGetLastError();
}

inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, void (*)()) {
  return getenv("EMULATED_GPU_LACKS_CODE") != nullptr ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

template <class Kernel>
cudaError_t cudaFuncSetAttribute(Kernel* kernel, int, size_t bytes) {
  if (bytes > emulator::shared_bytes()) return cudaErrorInvalidConfiguration;
  return emulator::answer(&emulator::allowed_shared_bytes[reinterpret_cast<void (*)()>(kernel)], bytes);
}

template <class T>
cudaError_t cudaMalloc(T** memory, size_t bytes) {
  return emulator::allocate(reinterpret_cast<void**>(memory), bytes, true);
}
template <class T>
cudaError_t cudaMallocHost(T** memory, size_t bytes) {
  return emulator::allocate(reinterpret_cast<void**>(memory), bytes, false);
}
cudaError_t cudaFree(void* memory);
inline cudaError_t cudaDeviceSynchronize() { return cudaFree(nullptr); }
inline cudaError_t cudaFreeHost(void* memory) { return cudaFree(memory); }
cudaError_t cudaHostRegister(void* memory, size_t bytes, int flags);
inline cudaError_t cudaHostUnregister(void* memory) { return cudaFree(memory); }
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, int kind, cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, int flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event);
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, int flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);

// One thread runs at a time, so every operation is atomic.
#define EMULATE_ATOMIC(name, result)              \
  template <class T>                              \
  T name(T* place, std::common_type_t<T> value) { \
    const T old = *place;                         \
    *place = result;                              \
    return old;                                   \
  }
EMULATE_ATOMIC(atomicAdd, old + value)
EMULATE_ATOMIC(atomicSub, old - value)
EMULATE_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
EMULATE_ATOMIC(atomicOr, old | value)
EMULATE_ATOMIC(atomicXor, old ^ value)
EMULATE_ATOMIC(atomicMin, std::min(old, value))
EMULATE_ATOMIC(atomicMax, std::max(old, value))
inline void __threadfence() {}

template <class T>
T __ldg(const T* place) {
  return *place;
}
inline float __fdividef(float a, float b) { return a / b; }
inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(uint64_t bits) { return __builtin_popcountll(bits); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned picks) {
  const uint64_t bytes = uint64_t{high} << 32 | low;
  const auto pick = [&](int i) { return static_cast<unsigned>(bytes >> (picks >> 4 * i & 7) * 8 & 255) << 8 * i; };
  return pick(0) | pick(1) | pick(2) | pick(3);
}

// A warp's collectives are always among all of its lanes.
inline void __syncthreads() { emulator::meet(emulator::Scope::kBlock); }
inline int __syncthreads_or(int vote) {
  emulator::meet(emulator::Scope::kBlock, &vote, [](void* const* slots, unsigned threads) {
    const bool any = std::any_of(slots, slots + threads, [](void* slot) { return slot && *static_cast<int*>(slot); });
    for (unsigned i = 0; i < threads; ++i) {
      if (slots[i]) *static_cast<int*>(slots[i]) = any;
    }
  });
  return vote;
}
inline void __syncwarp() { emulator::meet(emulator::Scope::kWarp); }

inline uint64_t __ballot_sync(unsigned, bool vote) {
  uint64_t votes = vote;
  emulator::meet(emulator::Scope::kWarp, &votes, [](void* const* slots, unsigned lanes) {
    uint64_t all = 0;
    for (unsigned i = 0; i < lanes; ++i) all |= slots[i] ? *static_cast<uint64_t*>(slots[i]) << i : 0;
    for (unsigned i = 0; i < lanes; ++i) {
      if (slots[i]) *static_cast<uint64_t*>(slots[i]) = all;
    }
  });
  return votes;
}

inline unsigned __reduce_max_sync(unsigned, unsigned value) {
  emulator::meet(emulator::Scope::kWarp, &value, [](void* const* slots, unsigned lanes) {
    unsigned most = 0;
    for (unsigned i = 0; i < lanes; ++i) {
      if (!slots[i]) emulator::die("a thread returned before a reduction that needs it");
      most = std::max(most, *static_cast<unsigned*>(slots[i]));
    }
    for (unsigned i = 0; i < lanes; ++i) *static_cast<unsigned*>(slots[i]) = most;
  });
  return value;
}

template <class T>
T __shfl_sync(unsigned, T value, unsigned lane) {
  struct Slot {
    T given, taken;
    unsigned lane;
  } own{value, value, lane % emulator::kWarp};
  emulator::meet(emulator::Scope::kWarp, &own, [](void* const* slots, unsigned lanes) {
    for (unsigned i = 0; i < lanes; ++i) {
      Slot* slot = static_cast<Slot*>(slots[i]);
      if (slot && slot->lane < lanes && slots[slot->lane]) slot->taken = static_cast<Slot*>(slots[slot->lane])->given;
    }
  });
  return own.taken;
}
