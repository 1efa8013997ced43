#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

namespace stoker {

// Aligned to 64 bytes. It goes back to its pool when the last reference to it is dropped.
using Buffer = std::shared_ptr<char>;

// Recycles memory, because touching fresh pages for a batch costs as much as decoding it.
class BufferPool : public std::enable_shared_from_this<BufferPool> {
 public:
  // How much larger than asked a buffer may be. Memory that soon comes back needs no buffer of each size.
  enum class Fit { kClose, kAny };

  // A buffer that stays unused for `max_idle_ticks` ticks is freed, so the pool follows the recent demand.
  explicit BufferPool(int64_t max_idle_ticks, Fit fit = Fit::kClose) : max_idle_ticks_(max_idle_ticks), fit_(fit) {}
  ~BufferPool();

  // Throws std::bad_alloc.
  Buffer acquire(int64_t size);
  void tick();

 private:
  struct Idle {
    char* data;
    int64_t since;
  };

  void release_outgrown(int64_t capacity);
  void recycle(char* data, int64_t capacity, std::optional<int64_t> since);

  const int64_t max_idle_ticks_;
  const Fit fit_;
  std::mutex mutex_;
  std::multimap<int64_t, Idle> idle_;  // by capacity
  int64_t idle_bytes_ = 0, clock_ = 0;
};

}  // namespace stoker
