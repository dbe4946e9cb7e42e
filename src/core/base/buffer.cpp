#include "core/base/buffer.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace histboost {

void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (std::align(kHugePageBytes, kHugePageBytes, memory, bytes) != nullptr) {
    madvise(memory, bytes - bytes % kHugePageBytes, MADV_HUGEPAGE);  // only advice: a refusal changes nothing
  }
#endif
}

}  // namespace histboost
