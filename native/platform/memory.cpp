#include "platform/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <new>

namespace stoker::platform {
namespace {

// A process that starts without standard streams must not print into its memory.
constexpr int kFirstOwnDescriptor = 3;

void* map(size_t size, int flags, int descriptor) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

int duplicate(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, kFirstOwnDescriptor); }

int create_memory_file([[maybe_unused]] size_t size) {
#ifdef MFD_CLOEXEC
  rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) || size > limit.rlim_cur) return -1;  // growing it would raise a signal
  const int first = memfd_create("cache of stoker", MFD_CLOEXEC);
  if (first < 0) return -1;
  const int descriptor = ftruncate(first, off_t(size)) ? -1 : duplicate(first);
  close(first);
  return descriptor;
#else
  return -1;
#endif
}

}  // namespace

void* map_private(size_t size, [[maybe_unused]] bool prefer_huge_pages) {
  void* memory = map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
#ifdef MADV_HUGEPAGE
  if (prefer_huge_pages) madvise(memory, size, MADV_HUGEPAGE);
#endif
  return memory;
}

void* map_file(int descriptor, size_t size) { return map(size, MAP_SHARED, descriptor); }

void unmap(void* memory, size_t size) { munmap(memory, size); }

SharedMemory::SharedMemory(size_t size, int descriptor)
    : size_(size), descriptor_(descriptor < 0 ? create_memory_file(size) : duplicate(descriptor)) {
  const int file = descriptor < 0 ? descriptor_ : descriptor;
  try {
    data_ = static_cast<uint8_t*>(map(size, MAP_SHARED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file));
  } catch (const std::bad_alloc&) {
    if (descriptor_ >= 0) close(descriptor_);
    throw;
  }
  if (struct stat status; !fstat(descriptor_, &status)) device_ = status.st_dev, inode_ = status.st_ino;
#ifdef MADV_DONTDUMP
  madvise(data_, size, MADV_DONTDUMP);  // a core dump would write out the unused pages too
#endif
}

SharedMemory::~SharedMemory() {
  unmap(data_, size_);
  if (find_descriptor() >= 0) close(descriptor_);
}

// A daemon closes all descriptors, and the number may then belong to one of the user's files.
int SharedMemory::find_descriptor() const {
  struct stat status;
  const bool is_ours = !fstat(descriptor_, &status) && uint64_t(status.st_dev) == device_ && status.st_ino == inode_;
  return is_ours ? descriptor_ : -1;
}

}  // namespace stoker::platform
