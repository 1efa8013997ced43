// Pages straight from the operating system. Whatever maps them throws std::bad_alloc.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

namespace stoker::platform {

// The request was for more than the machine has in all, so it is at fault itself, and no shortage that may pass.
struct LargerThanMemory : std::bad_alloc {};

void* map_private(size_t size, bool prefer_huge_pages);
// The descriptor can be closed afterwards. A large file that has no pages yet gets them all.
void* map_file(int descriptor, size_t size);
void unmap(void* memory, size_t size);

// Zeroed memory that forked processes inherit, and others can join. A page takes memory only once it is written.
class SharedMemory {
 public:
  // With a `descriptor`, it is the memory of the same size that another process has made. That is duplicated.
  // Otherwise it is new, and /proc shows its `label`.
  SharedMemory(size_t size, int descriptor, const char* label);
  ~SharedMemory();
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;

  uint8_t* data() const { return data_; }
  // -1 if the system has no files in memory, or the program has closed this one.
  int find_descriptor() const;
  // The same in all processes that have it.
  uint64_t inode() const { return inode_; }

 private:
  const size_t size_;
  uint8_t* data_;
  int descriptor_;
  uint64_t device_ = 0, inode_ = 0;
};

}  // namespace stoker::platform
