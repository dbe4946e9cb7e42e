#pragma once

// Vector instructions are chosen at run time. A kernel is written once, as plain loops, and compiled for each set.

#include <cstddef>

#if defined(__x86_64__) && defined(__GNUC__) && !defined(HISTBOOST_NO_X86)
#define HISTBOOST_X86 1
#endif

namespace histboost {

enum class Simd { portable, avx2 };

#ifdef HISTBOOST_X86

#define HB_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

inline Simd best_simd() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? Simd::avx2 : Simd::portable;
}

// `flatten` inlines the kernel and all that it calls, which is what compiles them for AVX2.
template <class Kernel>
HB_AVX2 __attribute__((flatten)) auto run_with_avx2(const Kernel& kernel) {
  return kernel();
}

template <class Kernel>
auto vectorised(Simd simd, const Kernel& kernel) {
  return simd == Simd::avx2 ? run_with_avx2(kernel) : kernel();
}

#else

inline Simd best_simd() { return Simd::portable; }

template <class Kernel>
auto vectorised(Simd /*simd*/, const Kernel& kernel) {
  return kernel();
}

#endif

// Calls body(0), ..., body(count - 1) in vector lanes. No call may depend on another.
template <class Body>
void for_each_lane(Simd simd, size_t count, const Body& body) {
  vectorised(simd, [&] {
    const Body local = body;  // a copy that the body's own stores cannot alias
    const size_t n = count;
#pragma omp simd
    for (size_t i = 0; i < n; ++i) local(i);
  });
}

}  // namespace histboost
