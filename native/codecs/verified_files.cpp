#include "codecs/verified_files.h"

#include <algorithm>
#include <atomic>
#include <cstring>

namespace stoker::verified_files {
namespace {

// Hash tables of growing size lie end to end. An entry goes to the first in which its bucket has room, so a small
// data set touches only the first few pages.
constexpr size_t kFirstTable = 512, kGrowth = 4, kLastTable = 512 * 1024;
constexpr size_t kBuckets = (kLastTable * kGrowth - kFirstTable) / (kGrowth - 1);

// Plain words, accessed atomically: Clang gives up on initializing so many std::atomic at compile time.
struct alignas(64) Bucket {
  uint64_t slots[8];
};
Bucket buckets[kBuckets];

// The slot that holds `fingerprint`, or else the first free one on its path. Null when the path is full.
uint64_t* find_slot(uint64_t fingerprint) {
  for (size_t start = 0, size = kFirstTable; size <= kLastTable; start += size, size *= kGrowth) {
    for (auto& slot : buckets[start + (fingerprint & (size - 1))].slots) {
      const uint64_t held = std::atomic_ref(slot).load(std::memory_order_relaxed);
      if (held == fingerprint || held == 0) return &slot;
    }
  }
  return nullptr;
}

uint64_t mix(uint64_t a, uint64_t b) {
  const auto product = static_cast<__uint128_t>(a) * b;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

uint64_t word_at(const uint8_t* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

}  // namespace

uint64_t fingerprint(std::span<const uint8_t> bytes) {
  // Independent lanes hide the multiplier's latency. The constants are digits of pi.
  constexpr size_t kLanes = 4, kBlock = kLanes * 16;
  constexpr uint64_t kSalt = 0xBE5466CF34E90C6D;
  uint64_t lanes[kLanes] = {0x243F6A8885A308D3, 0x13198A2E03707344, 0xA4093822299F31D0, 0x082EFA98EC4E6C89};
  const auto absorb = [&](const uint8_t* block) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kLanes; ++i) {
      lanes[i] = mix(word_at(block + 16 * i) ^ kSalt, word_at(block + 16 * i + 8) ^ lanes[i]);
    }
  };
  uint64_t hash = bytes.size();
  for (; bytes.size() >= kBlock; bytes = bytes.subspan(kBlock)) absorb(bytes.data());
  uint8_t tail[kBlock] = {};
  std::ranges::copy(bytes, tail);
  absorb(tail);
  for (const uint64_t lane : lanes) hash = mix(hash ^ lane, kSalt);
  return std::max<uint64_t>(hash, 1);
}

bool contains(uint64_t fingerprint) {
  auto* slot = find_slot(fingerprint);
  return slot && std::atomic_ref(*slot).load(std::memory_order_relaxed) == fingerprint;
}

void insert(uint64_t fingerprint) {
  while (auto* slot = find_slot(fingerprint)) {
    uint64_t held = 0;
    if (std::atomic_ref(*slot).compare_exchange_strong(held, fingerprint, std::memory_order_relaxed)) return;
    if (held == fingerprint) return;
  }
}

}  // namespace stoker::verified_files
