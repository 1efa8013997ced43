#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace stoker {

// Aligned to 64 bytes. It goes back to its pool when the last reference to it is dropped.
using Buffer = std::shared_ptr<char>;

// Recycles memory, because touching fresh pages for a batch costs as much as decoding it.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  // A buffer that stays unused for `max_idle_ticks` ticks is freed, so the pool follows the recent demand.
  explicit BufferPool(int64_t max_idle_ticks) : max_idle_ticks_(max_idle_ticks) {}
  ~BufferPool();

  // Throws std::bad_alloc.
  Buffer acquire(int64_t size);
  void tick();

 private:
  struct Idle {
    char* data;
    int64_t since;
  };

  void recycle(char* data, int64_t capacity);

  const int64_t max_idle_ticks_;
  std::mutex mutex_;
  std::multimap<int64_t, Idle> idle_;  // by capacity
  int64_t idle_bytes_ = 0, clock_ = 0;
};

}  // namespace stoker
