#include "platform/memory.h"

#include <sys/mman.h>

#include <new>

namespace stoker::platform {
namespace {

void* map(size_t size, int flags) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

}  // namespace

void* map_private(size_t size, [[maybe_unused]] bool prefer_huge_pages) {
  void* memory = map(size, MAP_PRIVATE);
#ifdef MADV_HUGEPAGE
  if (prefer_huge_pages) madvise(memory, size, MADV_HUGEPAGE);
#endif
  return memory;
}

void* map_shared(size_t size) {
  void* memory = map(size, MAP_SHARED | MAP_NORESERVE);
#ifdef MADV_DONTDUMP
  madvise(memory, size, MADV_DONTDUMP);  // a core dump would write out the unused pages too
#endif
  return memory;
}

void unmap(void* memory, size_t size) { munmap(memory, size); }

}  // namespace stoker::platform
