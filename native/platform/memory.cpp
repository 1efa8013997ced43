#include "platform/memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <new>

namespace stoker::platform {
namespace {

// A process that starts without standard streams must not print into its memory.
constexpr int kFirstOwnDescriptor = 3;
constexpr size_t kHugePage = size_t{2} << 20;

void* map(size_t size, int flags, int descriptor) {
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, descriptor, 0);
  if (memory != MAP_FAILED) return memory;
  if (size / size_t(sysconf(_SC_PAGESIZE)) > size_t(sysconf(_SC_PHYS_PAGES))) throw LargerThanMemory();
  throw std::bad_alloc();
}

// A huge page can only be mapped at a multiple of its size.
char* map_aligned(int descriptor, size_t size) {
  const size_t page = size_t(sysconf(_SC_PAGESIZE)), length = (size + page - 1) / page * page;
  char* range = static_cast<char*>(map(length + kHugePage, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1));
  const size_t before = -reinterpret_cast<uintptr_t>(range) % kHugePage;
  if (mmap(range + before, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED) {
    munmap(range, length + kHugePage);
    throw std::bad_alloc();
  }
  if (before) munmap(range, before);
  munmap(range + before + length, kHugePage - before);
  return range + before;
}

// With huge pages if possible, which are faster to write. Shared memory gets them only by this request, which needs
// a small page in each. After a failure, the pages come when they are touched.
void populate([[maybe_unused]] char* memory, [[maybe_unused]] size_t size) {
#ifdef __linux__
  constexpr int kPopulateWrite = 23, kCollapse = 25;  // older headers lack them
  for (size_t at = 0; at < size; at += kHugePage) madvise(memory + at, 1, kPopulateWrite);
  madvise(memory, size / kHugePage * kHugePage, kCollapse);
  madvise(memory, size, kPopulateWrite);
#endif
}

int duplicate(int descriptor) { return fcntl(descriptor, F_DUPFD_CLOEXEC, kFirstOwnDescriptor); }

int create_memory_file([[maybe_unused]] size_t size, [[maybe_unused]] const char* label) {
#ifdef MFD_CLOEXEC
  rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) || size > limit.rlim_cur) return -1;  // growing it would raise a signal
  const int first = memfd_create(label, MFD_CLOEXEC);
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

void* map_file(int descriptor, size_t size) {
  if (size < 2 * kHugePage) return map(size, MAP_SHARED, descriptor);
  char* memory = map_aligned(descriptor, size);
  if (struct stat status; !fstat(descriptor, &status) && !status.st_blocks) populate(memory, size);
  return memory;
}

void unmap(void* memory, size_t size) { munmap(memory, size); }

SharedMemory::SharedMemory(size_t size, int descriptor, const char* label)
    : size_(size), descriptor_(descriptor < 0 ? create_memory_file(size, label) : duplicate(descriptor)) {
  const int file = descriptor < 0 ? descriptor_ : descriptor;
  try {
    data_ = static_cast<uint8_t*>(map(size, MAP_SHARED | MAP_NORESERVE | (file < 0 ? MAP_ANONYMOUS : 0), file));
  } catch (const std::bad_alloc&) {
    if (descriptor_ >= 0) close(descriptor_);
    throw;
  }
  if (struct stat status; !fstat(file, &status)) device_ = status.st_dev, inode_ = status.st_ino;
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
