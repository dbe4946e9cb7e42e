#include "core/data/binner.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/base/math.h"

#ifdef HISTBOOST_X86
#include <immintrin.h>
#endif

namespace histboost {
namespace {

// Whether the next double down rounds to another float32. This is float32_boundary(bound) == bound, without its calls.
bool is_float32_boundary(double bound) {
  if (bound == 0 || !(std::fabs(bound) < FLT_MAX)) return false;
  const auto below = bit_cast<double>(bit_cast<int64_t>(bound) + (bound < 0 ? 1 : -1));
  return static_cast<float>(below) < static_cast<float>(bound);
}

#ifdef HISTBOOST_X86

// The processor's own prefetching stops at each page of memory. The address need not be valid, so it is no pointer.
template <size_t kCount>
void read_ahead(const double* values) {
  constexpr size_t kLead = 2048;
  HB_UNROLL for (size_t at = 0; at < kCount * sizeof(double); at += 64) {
    __builtin_prefetch(bit_cast<const void*>(bit_cast<uintptr_t>(values) + kLead + at));
  }
}

// In both kernels a value's bin is the number of bounds that it reaches, and NaN reaches none. Each searches with four
// vectors, to hide the latency of a step, and returns how many values it has binned.

namespace avx2 {

constexpr int kMostSteps = 5;  // whose probes fit registers
constexpr int kRunBits = 3;    // a longer search ends by comparing each value with a whole run of eight bounds

HB_VECTORS inline __m256i reaches(__m256 values, __m256 bounds) {
  return _mm256_castps_si256(_mm256_cmp_ps(values, bounds, _CMP_GE_OQ));
}

HB_VECTORS inline __m256 probe(const float* probes, int step, __m256i found) {
  if (step == 0) return _mm256_broadcast_ss(probes);
  const __m256 low = _mm256_permutevar8x32_ps(_mm256_loadu_ps(probes), found);
  if (step < 4) return low;
  const __m256 high = _mm256_permutevar8x32_ps(_mm256_loadu_ps(probes + 8), found);
  return _mm256_blendv_ps(low, high, _mm256_castsi256_ps(_mm256_slli_epi32(found, 28)));
}

// Packing works within each half of a vector, so the results have to be put back in order.

HB_VECTORS inline void store_bins(const __m256i* bins, uint8_t* out) {
  const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(bins[0], bins[1]), _mm256_packs_epi32(bins[2], bins[3]));
  const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(out), _mm256_permutevar8x32_epi32(bytes, order));
}

HB_VECTORS inline void store_bins(const __m256i* bins, uint16_t* out) {
  for (size_t v = 0; v < 4; v += 2) {
    const __m256i words = _mm256_permute4x64_epi64(_mm256_packs_epi32(bins[v], bins[v + 1]), 0b11'01'10'00);
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(out + 8 * v), words);
  }
}

template <class Out>
HB_VECTORS size_t bin_floats(const Binner::Tables& tables, Span<const double> values, Out* out) {
  constexpr size_t kAtOnce = 32;
  const bool ends_in_runs = tables.steps > kMostSteps;
  const int steps = ends_in_runs ? tables.steps - kRunBits : tables.steps;
  size_t done = 0;
  for (; done + kAtOnce <= values.size(); done += kAtOnce, out += kAtOnce) {
    const double* next = &values[done];
    read_ahead<kAtOnce>(next);
    __m256 some[4];
    __m256i found[4] = {};
    HB_UNROLL for (size_t v = 0; v < 4; ++v, next += 8) {
      some[v] = _mm256_set_m128(_mm256_cvtpd_ps(_mm256_loadu_pd(next + 4)), _mm256_cvtpd_ps(_mm256_loadu_pd(next)));
    }
    HB_UNROLL for (int step = 0; step < kMostSteps; ++step) {
      if (step == steps) break;
      HB_UNROLL for (size_t v = 0; v < 4; ++v) {
        const __m256i reached = reaches(some[v], probe(&tables.probes[1 << step], step, found[v]));
        found[v] = _mm256_sub_epi32(_mm256_add_epi32(found[v], found[v]), reached);
      }
    }
    if (!ends_in_runs) {
      HB_UNROLL for (size_t v = 0; v < 4; ++v) found[v] = _mm256_sub_epi32(found[v], reaches(some[v], some[v]));
      store_bins(found, out);
      continue;
    }
    alignas(32) float floats[kAtOnce];
    alignas(32) uint32_t runs[kAtOnce];
    HB_UNROLL for (size_t v = 0; v < 4; ++v) {
      _mm256_store_ps(floats + 8 * v, some[v]);
      _mm256_store_si256(reinterpret_cast<__m256i*>(runs + 8 * v), _mm256_slli_epi32(found[v], kRunBits));
    }
    HB_UNROLL for (size_t i = 0; i < kAtOnce; ++i) {
      const __m256i reached = reaches(_mm256_broadcast_ss(floats + i), _mm256_load_ps(&tables.bounds[runs[i]]));
      out[i] = static_cast<Out>(runs[i] + __builtin_popcount(_mm256_movemask_ps(_mm256_castsi256_ps(reached))));
    }
  }
  return done;
}

}  // namespace avx2

namespace avx512 {

// The form without a mask draws a false warning from GCC 12.
HB_AVX512 inline __m256 load_floats(const double* values) {
  return _mm512_maskz_cvtpd_ps(0xFF, _mm512_loadu_pd(values));
}

// One permutation looks in 32 probes, and the higher bits choose among several.
HB_AVX512 inline __m512 probe(const float* probes, int step, __m512i found) {
  if (step == 0) return _mm512_set1_ps(*probes);
  const auto among = [&](size_t first) HB_AVX512 {
    return _mm512_permutex2var_ps(_mm512_loadu_ps(probes + first), found, _mm512_loadu_ps(probes + first + 16));
  };
  const auto by_bit = [&](int bit, __m512 if_clear, __m512 if_set) HB_AVX512 {
    return _mm512_mask_blend_ps(_mm512_test_epi32_mask(found, _mm512_set1_epi32(bit)), if_clear, if_set);
  };
  if (step <= 5) return among(0);
  const __m512 low = by_bit(32, among(0), among(32));
  return step == 6 ? low : by_bit(64, low, by_bit(32, among(64), among(96)));
}

HB_AVX512 inline void store_bins(__m512i bins, uint8_t* out) { _mm512_mask_cvtepi32_storeu_epi8(out, 0xFFFF, bins); }
HB_AVX512 inline void store_bins(__m512i bins, uint16_t* out) { _mm512_mask_cvtepi32_storeu_epi16(out, 0xFFFF, bins); }

HB_AVX512 inline __m512i count_if_reached(__m512i counts, __m512 values, __m512 bounds) {
  return _mm512_mask_add_epi32(counts, _mm512_cmp_ps_mask(values, bounds, _CMP_GE_OQ), counts, _mm512_set1_epi32(1));
}

template <class Out>
HB_AVX512 __attribute__((flatten)) size_t bin_floats(const Binner::Tables& tables, Span<const double> values,
                                                     Out* out) {
  constexpr size_t kAtOnce = 64;
  const int steps = tables.steps;
  size_t done = 0;
  for (; done + kAtOnce <= values.size(); done += kAtOnce, out += kAtOnce) {
    const double* next = &values[done];
    read_ahead<kAtOnce>(next);
    __m512 some[4];
    __m512i found[4] = {};
    HB_UNROLL for (size_t v = 0; v < 4; ++v, next += 16) {
      some[v] = _mm512_insertf32x8(_mm512_castps256_ps512(load_floats(next)), load_floats(next + 8), 1);
    }
    HB_UNROLL for (int step = 0; step < 8; ++step) {
      if (step == steps) break;
      HB_UNROLL for (size_t v = 0; v < 4; ++v) {
        const __m512 bounds = probe(&tables.probes[1 << step], step, found[v]);
        found[v] = count_if_reached(_mm512_add_epi32(found[v], found[v]), some[v], bounds);
      }
    }
    HB_UNROLL for (size_t v = 0; v < 4; ++v) store_bins(count_if_reached(found[v], some[v], some[v]), out + 16 * v);
  }
  return done;
}

}  // namespace avx512

#endif

}  // namespace

Binner::Binner(const FeatureCuts& cuts, size_t count, Simd simd) : cuts_(cuts) {
  const std::vector<double>& bounds = cuts.values();
#ifndef HISTBOOST_X86
  simd = Simd::portable;  // NEON has no permutation of floats to search with
#endif
  const bool pays = simd != Simd::portable && count >= 64 + 2 * bounds.size();
  if (!pays || cuts.categorical() || bounds.size() > kMostByteBins) return;
  if (!std::all_of(bounds.begin() + 1, bounds.end(), is_float32_boundary)) return;
  simd_ = simd;
  tables_.bounds.fill(NAN);
  tables_.bounds[0] = -INFINITY;
  std::copy(bounds.begin() + 1, bounds.end(), &tables_.bounds[1]);
  tables_.steps = 0;
  while (size_t{1} << tables_.steps < bounds.size()) ++tables_.steps;
  tables_.probes = {};
  for (int step = 0; step < tables_.steps; ++step) {
    for (int found = 0; found < 1 << step; ++found) {
      tables_.probes[(1 << step) + found] = tables_.bounds[(2 * found + 1) << (tables_.steps - 1 - step)];
    }
  }
}

template <class Out>
void Binner::bin(Span<const double> values, Out* out) const {
  size_t done = 0;
#ifdef HISTBOOST_X86
  if (simd_ == Simd::vectors) done = avx2::bin_floats(tables_, values, out);
  if (simd_ == Simd::avx512) done = avx512::bin_floats(tables_, values, out);
#endif
  cuts_.bin(values.subspan(done, values.size() - done), out + done);
}

template void Binner::bin(Span<const double>, uint8_t*) const;
template void Binner::bin(Span<const double>, uint16_t*) const;

}  // namespace histboost
