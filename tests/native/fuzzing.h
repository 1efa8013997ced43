// What the fuzzers of parsers share. FUZZ_SEED and FUZZ_ROUNDS make them run differently and longer.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <string>

#include "runtime/sample_error.h"

namespace fuzzing {

inline int setting(const char* name, int otherwise) {
  return std::getenv(name) ? std::atoi(std::getenv(name)) : otherwise;
}

inline std::mt19937_64 bits(setting("FUZZ_SEED", 0));
inline int64_t below(int64_t count) { return int64_t(bits() % uint64_t(count)); }
inline bool one_in(int count) { return below(count) == 0; }

inline std::string noise(int64_t size) {
  std::string bytes(size, 0);
  for (char& byte : bytes) byte = char(bits());
  return bytes;
}

inline std::string number(uint64_t value, int size, bool big_endian = false) {
  std::string bytes(size, 0);
  for (int i = 0; i < size; ++i) bytes[big_endian ? size - 1 - i : i] = char(value >> 8 * i);
  return bytes;
}

// Mostly next to a power of two, where arithmetic overflows.
inline uint64_t extreme() { return one_in(4) ? -below(3) : (uint64_t{1} << below(64)) + below(3) - 1; }

inline std::string mutate(std::string bytes) {
  do {
    const size_t at = below(std::ssize(bytes) + 1), length = 1 + below(one_in(4) ? 600 : 8);
    switch (below(8)) {
      case 0:
        bytes.resize(at);
        break;
      case 1:
        bytes.erase(at, length);
        break;
      case 2:
        bytes.insert(at, bytes.substr(below(std::ssize(bytes) + 1), length));
        break;
      case 3:
        bytes.replace(at, length, length, one_in(2) ? '\0' : one_in(2) ? '\xff' : char('0' + below(10)));
        break;
      case 4: {
        const int size = 1 << below(4);
        bytes.replace(at, size, number(extreme(), size, one_in(2)));
        break;
      }
      default:
        if (at < bytes.size()) bytes[at] = one_in(2) ? char(bits()) : char(bytes[at] + below(5) - 2);
    }
  } while (one_in(2));
  return bytes;
}

// A copy with nothing readable around it.
struct Exact {
  explicit Exact(std::string_view bytes) : size(bytes.size()), memory(new char[size]) { bytes.copy(data(), size); }

  char* data() const { return memory.get(); }
  std::string_view text() const { return {data(), size}; }

  size_t size;
  std::unique_ptr<char[]> memory;
};

inline void require(bool condition, const char* what) {
  if (condition) return;
  std::printf("Failed: %s\n", what);
  std::exit(1);
}

// `round` parses one input, which it damages if it is told to. It may throw only SampleError, and only then.
template <class Round>
void fuzz(const char* name, Round round) {
  const int rounds = setting("FUZZ_ROUNDS", 4000);
  int refused = 0;
  for (int i = 0; i < rounds; ++i) {
    if (i % 8 == 0) round(false);
    try {
      round(true);
    } catch (const stoker::SampleError&) {
      ++refused;
    }
  }
  std::printf("%s: %d of %d damaged inputs were refused\n", name, refused, rounds);
  require(refused > rounds / 50 && refused < rounds - rounds / 50, "damage is both noticed and survived");
}

}  // namespace fuzzing
