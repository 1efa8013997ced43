#include "codecs/content_store.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>

namespace stoker {
namespace {

constexpr uint64_t kBytesPerBucket = 4096, kMaxBuckets = 1 << 19;

uint64_t mix(uint64_t a, uint64_t b) {
  const auto product = static_cast<__uint128_t>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

uint64_t word_at(const uint8_t* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

std::atomic_ref<uint64_t> as_atomic(uint64_t& word) {
  static_assert(std::atomic_ref<uint64_t>::is_always_lock_free);
  return std::atomic_ref(word);
}

}  // namespace

uint64_t fingerprint(std::span<const uint8_t> bytes, uint64_t seed) {
  // Independent states hide the multiplier's latency. The constants are digits of pi.
  constexpr size_t kStates = 4, kBlock = kStates * 16;
  constexpr uint64_t kSalt = 0xBE5466CF34E90C6D;
  uint64_t states[kStates] = {0x243F6A8885A308D3, 0x13198A2E03707344, 0xA4093822299F31D0, 0x082EFA98EC4E6C89};
  const auto absorb = [&](const uint8_t* block) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kStates; ++i) {
      states[i] = mix(word_at(block + 16 * i) ^ kSalt, word_at(block + 16 * i + 8) ^ states[i]);
    }
  };
  uint64_t hash = mix(seed ^ states[0], kSalt) ^ bytes.size();
  for (; bytes.size() >= kBlock; bytes = bytes.subspan(kBlock)) absorb(bytes.data());
  uint8_t tail[kBlock] = {};
  std::ranges::copy(bytes, tail);
  absorb(tail);
  for (const uint64_t state : states) hash = mix(hash ^ state, kSalt);
  return hash;
}

// The value follows it.
struct ContentStore::Entry {
  uint64_t key, size;
  uint64_t next;  // an offset in the memory; 0 ends the chain

  static uint64_t footprint(uint64_t size) { return sizeof(Entry) + (size + 7) / 8 * 8; }
};

ContentStore::ContentStore(uint64_t budget, int descriptor, const char* label)
    : budget_(budget),
      bucket_count_(std::clamp<uint64_t>(budget / kBytesPerBucket, 1, kMaxBuckets)),
      shared_(std::max(budget, sizeof(Header) + bucket_count_ * sizeof(uint64_t)), descriptor, label),
      memory_(shared_.data()) {
  if (descriptor < 0) shared_counts().bytes = sizeof(Header) + bucket_count_ * sizeof(uint64_t);
}

uint64_t& ContentStore::find_bucket(uint64_t key) const {
  return reinterpret_cast<uint64_t*>(memory_ + sizeof(Header))[key % bucket_count_];
}

std::optional<std::span<const uint8_t>> ContentStore::find(uint64_t key) const {
  for (uint64_t offset = as_atomic(find_bucket(key)).load(); offset != 0;) {
    const auto& entry = *reinterpret_cast<const Entry*>(memory_ + offset);
    if (entry.key == key) return std::span(memory_ + offset + sizeof entry, entry.size);
    offset = entry.next;
  }
  return std::nullopt;
}

bool ContentStore::has_room(uint64_t size) const {
  return as_atomic(shared_counts().bytes).load() + Entry::footprint(size) <= budget_;
}

bool ContentStore::insert(uint64_t key, uint64_t size, const std::function<void(uint8_t*)>& fill) {
  if (find(key)) return false;
  const auto used = as_atomic(shared_counts().bytes);
  uint64_t offset = used.load();
  do {
    if (offset + Entry::footprint(size) > budget_) return false;
  } while (!used.compare_exchange_weak(offset, offset + Entry::footprint(size)));

  // Two threads that race here both add their entry. The values are equal, so only the room is lost.
  const auto chain = as_atomic(find_bucket(key));
  Entry& entry = *new (memory_ + offset) Entry{key, size, chain.load()};
  fill(memory_ + offset + sizeof entry);
  for (uint64_t first = entry.next; !chain.compare_exchange_weak(first, offset);) entry.next = first;
  ++as_atomic(shared_counts().entries);
  return true;
}

bool ContentStore::insert(uint64_t key, std::span<const uint8_t> value) {
  return insert(key, value.size(), [&](uint8_t* target) { std::ranges::copy(value, target); });
}

void ContentStore::count_lookup(bool hit) { ++as_atomic(hit ? shared_counts().hits : shared_counts().misses); }

ContentStore::Counts ContentStore::counts() const {
  Counts& now = shared_counts();
  return {as_atomic(now.hits), as_atomic(now.misses), as_atomic(now.entries), as_atomic(now.bytes)};
}

}  // namespace stoker
