// Philox4x32-10 (Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"): random numbers as a pure function.
#pragma once

#include <array>
#include <cstdint>

namespace stoker {

using RandomWords = std::array<uint32_t, 4>;

inline RandomWords philox(uint64_t key, RandomWords counter) {
  uint32_t key_low = uint32_t(key), key_high = uint32_t(key >> 32);
  for (int round = 0; round < 10; ++round, key_low += 0x9e3779b9, key_high += 0xbb67ae85) {
    const uint64_t first = uint64_t{0xd2511f53} * counter[0], second = uint64_t{0xcd9e8d57} * counter[2];
    counter = {uint32_t(second >> 32) ^ counter[1] ^ key_low, uint32_t(second),
               uint32_t(first >> 32) ^ counter[3] ^ key_high, uint32_t(first)};
  }
  return counter;
}

// A new key from a key and a number.
inline uint64_t derive_key(uint64_t key, uint64_t number) {
  const RandomWords words = philox(key, {uint32_t(number), uint32_t(number >> 32), ~0u, ~0u});
  return uint64_t{words[1]} << 32 | words[0];
}

// Where a random permutation of [0, count) takes `index`, without storing the permutation: a Feistel network over
// the next even power of two, applied again until it lands inside the range.
inline uint64_t permute_index(uint64_t key, uint64_t index, uint64_t count) {
  // Narrower halves than this mix measurably badly.
  int half = 3;
  while (count > uint64_t{1} << 2 * half) ++half;
  const uint64_t mask = (uint64_t{1} << half) - 1;
  do {
    uint64_t left = index >> half, right = index & mask;
    for (uint32_t round = 0; round < 8; ++round) {
      const uint64_t mixed = (left + philox(key, {uint32_t(right), round, 0, 0})[0]) & mask;
      left = right, right = mixed;
    }
    index = left << half | right;
  } while (index >= count);
  return index;
}

}  // namespace stoker
