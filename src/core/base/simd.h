#pragma once

// Vector instructions are chosen at run time. A kernel is written once, as plain loops or with the types of vectors.h,
// and compiled for each set. HB_VECTORS marks a function that may run only from Simd::vectors on.

#include <cstddef>

#if defined(__x86_64__) && defined(__GNUC__) && !defined(HISTBOOST_NO_X86)
#define HISTBOOST_X86 1
#define HISTBOOST_VECTORS 1
#elif defined(__aarch64__) && defined(__ORDER_LITTLE_ENDIAN__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define HISTBOOST_NEON 1
#define HISTBOOST_VECTORS 1
#endif

namespace histboost {

// Each set includes those before it. `vectors` is AVX2 on x86, and NEON on ARM. `avx512` has the byte permutations of
// Ice Lake and Zen 4, and is used only by kernels that ask for it.
enum class Simd { portable, vectors, avx512 };

#ifdef HISTBOOST_X86

#define HB_VECTORS __attribute__((target("avx2,bmi,bmi2,popcnt")))
#define HB_AVX512 \
  __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512bw,avx512dq,avx512vl,avx512vbmi,avx512vbmi2")))

inline Simd best_simd() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return Simd::portable;
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                          __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vbmi") &&
                          __builtin_cpu_supports("avx512vbmi2");
  return has_avx512 ? Simd::avx512 : Simd::vectors;
}

// `flatten` inlines the kernel and all that it calls, which is what compiles them for AVX2.
template <class Kernel>
HB_VECTORS __attribute__((flatten)) auto run_with_avx2(const Kernel& kernel) {
  return kernel();
}

template <class Kernel>
HB_AVX512 __attribute__((flatten)) auto run_with_avx512(const Kernel& kernel) {
  return kernel();
}

template <class Kernel>
auto vectorised(Simd simd, const Kernel& kernel) {
  return simd >= Simd::vectors ? run_with_avx2(kernel) : kernel();
}

// For long loops of arithmetic, such as exp(). A loop that waits on memory gains nothing from a third copy.
template <class Kernel>
auto vectorised_widely(Simd simd, const Kernel& kernel) {
  return simd == Simd::avx512 ? run_with_avx512(kernel) : vectorised(simd, kernel);
}

#else

// Every 64-bit ARM has NEON, so the compiler uses it for plain loops as they are.
#define HB_VECTORS

#ifdef HISTBOOST_NEON
inline Simd best_simd() { return Simd::vectors; }
#else
inline Simd best_simd() { return Simd::portable; }
#endif

template <class Kernel>
auto vectorised(Simd /*simd*/, const Kernel& kernel) {
  return kernel();
}

template <class Kernel>
auto vectorised_widely(Simd /*simd*/, const Kernel& kernel) {
  return kernel();
}

#endif

// Calls body(0), ..., body(count - 1) in vector lanes. No call may depend on another.
template <class Body>
void run_lanes(size_t count, const Body& body) {
  const Body local = body;  // a copy that the body's own stores cannot alias
#pragma omp simd
  for (size_t i = 0; i < count; ++i) local(i);
}

template <class Body>
void for_each_lane(Simd simd, size_t count, const Body& body) {
  vectorised(simd, [&] { run_lanes(count, body); });
}

template <class Body>
void for_each_wide_lane(Simd simd, size_t count, const Body& body) {
  vectorised_widely(simd, [&] { run_lanes(count, body); });
}

}  // namespace histboost
