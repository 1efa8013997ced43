// A cache in shared memory, whose keys are hashes of files' contents.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "platform/memory.h"

namespace stoker {

// A fast hash, which is not cryptographic.
uint64_t fingerprint(std::span<const uint8_t> bytes, uint64_t seed = 0);

// A table that only grows, until it reaches its budget: as epochs cycle through the files, evicting would gain nothing.
// Processes share it. It takes no lock, so a fork or a killed process cannot leave it stuck.
class ContentStore {
 public:
  // Of the shared memory, which other installations of stoker may read.
  static constexpr int kLayoutVersion = 1;

  struct Counts {
    uint64_t hits, misses, entries, bytes;
  };

  // Memory is taken as it is filled. Throws std::bad_alloc if the addresses cannot be reserved. With the budget and
  // the descriptor of another process's store, it is that store.
  explicit ContentStore(uint64_t budget, int descriptor = -1, const char* label = "cache of stoker");

  uint64_t budget() const { return budget_; }
  int find_descriptor() const { return shared_.find_descriptor(); }
  uint64_t inode() const { return shared_.inode(); }

  // Values start at a multiple of 8, and last as long as the store.
  std::optional<std::span<const uint8_t>> find(uint64_t key) const;
  bool has_room(uint64_t size) const;
  // Lets `fill` write a new value. False if there is no room, or if the key has a value already.
  bool insert(uint64_t key, uint64_t size, const std::function<void(uint8_t*)>& fill);
  bool insert(uint64_t key, std::span<const uint8_t> value);

  // For reports. The counts include those of the processes that share the store.
  void count_lookup(bool hit);
  Counts counts() const;

  // For a PeerGroup: how often another process has begun to read the store, and when it was last of use, in seconds.
  std::atomic_ref<uint64_t> arrivals() const { return std::atomic_ref(header().arrivals); }
  std::atomic_ref<uint64_t> last_use() const { return std::atomic_ref(header().last_use); }

 private:
  struct Header {
    Counts counts;
    uint64_t arrivals, last_use;
  };
  struct Entry;

  Header& header() const { return *reinterpret_cast<Header*>(memory_); }
  Counts& shared_counts() const { return header().counts; }
  uint64_t& find_bucket(uint64_t key) const;

  const uint64_t budget_, bucket_count_;
  platform::SharedMemory shared_;
  uint8_t* const memory_;  // the header, the head of each bucket's chain, then the entries
};

}  // namespace stoker
