#include "runtime/buffers.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>

#include "platform/memory.h"

namespace stoker {
namespace {

constexpr int64_t kMaxIdleBytes = int64_t{512} << 20;
// Each thread has a pool of scratch memory, which one huge sample must not leave huge.
constexpr int64_t kMaxIdleScratchBytes = int64_t{256} << 20;
// Mapped directly, so that freeing returns the memory to the system whatever malloc's thresholds have become.
constexpr int64_t kMinMappingBytes = int64_t{1} << 20;
constexpr int64_t kMinHugeMappingBytes = int64_t{4} << 20;

// Eight sizes an octave.
int64_t capacity_for(int64_t size) {
  const int64_t unit = std::max<int64_t>(64, int64_t(std::bit_floor(uint64_t(size))) / 8);
  return std::max(unit, (size + unit - 1) / unit * unit);
}

char* allocate(int64_t capacity) {
  void* data = capacity < kMinMappingBytes ? std::aligned_alloc(64, capacity)
                                           : platform::map_private(capacity, capacity >= kMinHugeMappingBytes);
  if (!data) throw std::bad_alloc();
  return static_cast<char*>(data);
}

void release(char* data, int64_t capacity) {
  if (capacity < kMinMappingBytes) return std::free(data);
  platform::unmap(data, capacity);
}

}  // namespace

BufferPool::~BufferPool() {
  for (const auto& [capacity, idle] : idle_) release(idle.data, capacity);
}

Buffer BufferPool::acquire(int64_t size) {
#ifdef STOKER_SANITIZE
  // Exact sizes and no reuse, so that the sanitizer sees every overrun.
  void* exact = nullptr;
  if (posix_memalign(&exact, 64, size)) throw std::bad_alloc();
  return Buffer(static_cast<char*>(exact), std::free);
#endif
  int64_t capacity = capacity_for(size);
  char* data = nullptr;
  std::optional<int64_t> since;  // a use that a far smaller buffer could serve does not keep this one young
  {
    const std::lock_guard lock(mutex_);
    const bool takes_any = fit_ == Fit::kAny && capacity >= kMinMappingBytes;
    if (const auto fit = idle_.lower_bound(capacity); fit != idle_.end() && (takes_any || fit->first <= 2 * capacity)) {
      if (fit->first > 2 * capacity) since = fit->second.since;
      capacity = fit->first;
      data = fit->second.data;
      idle_bytes_ -= capacity;
      idle_.erase(fit);
    } else {
      release_outgrown(capacity);
    }
  }
  return Buffer(data ? data : allocate(capacity), [pool = weak_from_this(), capacity, since](char* returned) {
    if (const auto alive = pool.lock()) return alive->recycle(returned, capacity, since);
    release(returned, capacity);
  });
}

// A new buffer serves the sizes just below its own too. Buffers of those would pile up if sizes vary.
void BufferPool::release_outgrown(int64_t capacity) {
  auto smaller = idle_.lower_bound(capacity);
  if (smaller == idle_.begin() || (--smaller)->first < kMinMappingBytes) return;
  if (fit_ == Fit::kClose && 2 * smaller->first < capacity) return;
  release(smaller->second.data, smaller->first);
  idle_bytes_ -= smaller->first;
  idle_.erase(smaller);
}

void BufferPool::recycle(char* data, int64_t capacity, std::optional<int64_t> since) {
  const int64_t limit = fit_ == Fit::kAny ? kMaxIdleScratchBytes : std::max(kMaxIdleBytes, 4 * capacity);
  // A forked child may have inherited the lock held, and freeing is always right.
  if (const std::unique_lock lock(mutex_, std::try_to_lock); lock && idle_bytes_ + capacity <= limit) {
    // In front of its equals: it is the likeliest to be in cache, and a surplus then ages out.
    idle_.emplace_hint(idle_.lower_bound(capacity), capacity, Idle{data, since.value_or(clock_)});
    idle_bytes_ += capacity;
    return;
  }
  release(data, capacity);
}

void BufferPool::tick() {
  const std::lock_guard lock(mutex_);
  if (++clock_ % max_idle_ticks_) return;
  std::erase_if(idle_, [&](const auto& entry) {
    if (clock_ - entry.second.since <= max_idle_ticks_) return false;
    release(entry.second.data, entry.first);
    idle_bytes_ -= entry.first;
    return true;
  });
}

}  // namespace stoker
