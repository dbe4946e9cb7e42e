#include "core/base/buffer.h"

#include <cstring>

#include "core/base/simd.h"

#ifdef __linux__
#include <sys/mman.h>
#endif
#ifdef HISTBOOST_X86
#include <emmintrin.h>
#endif

namespace histboost {

void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePageBytes, kHugePageBytes, memory, bytes) != nullptr) {
    madvise(memory, bytes - bytes % kHugePageBytes, MADV_HUGEPAGE);  // only advice: a refusal changes nothing
  }
#endif
}

void copy_past_caches(void* to, const void* from, size_t bytes) {
  auto* out = static_cast<char*>(to);
  const auto* in = static_cast<const char*>(from);
#ifdef HISTBOOST_X86
  for (; bytes >= sizeof(__m128i); bytes -= sizeof(__m128i), in += sizeof(__m128i), out += sizeof(__m128i)) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(out), _mm_loadu_si128(reinterpret_cast<const __m128i*>(in)));
  }
  _mm_sfence();
#endif
  std::memcpy(out, in, bytes);
}

}  // namespace histboost
