#pragma once

#include <numbers>

#include "kernels/random.h"
#include "runtime/primitive.h"

namespace stoker {

// All that the random numbers of one node for one sample depend on.
struct StreamKey {
  uint64_t seed;
  int64_t key, epoch;
  uint64_t position;
  STOKER_FIELDS(seed, key, epoch, position)
};

// Generates those numbers.
class Stream {
 public:
  explicit Stream(const StreamKey& from)
      : key_(derive_key(from.seed, from.key)),
        counter_{0, uint32_t(from.epoch), uint32_t(from.position), uint32_t(from.position >> 32)} {}

  // In [0, 1), with as many bits as the type holds.
  template <class T>
  T uniform() {
    if constexpr (std::is_same_v<T, float>) return float(word() >> 8) * 0x1p-24f;
    return T(double(bits() >> 11) * 0x1p-53);
  }

  uint64_t bits() {
    const uint64_t high = word();
    return high << 32 | word();
  }

  double between(double low, double high) { return low + (high - low) * uniform<double>(); }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform<double>()));
    return radius * std::cos(2 * std::numbers::pi * uniform<double>());
  }

  // The words of the next whole blocks of four, as many blocks as `count` words need.
  void fill(uint32_t* words, int64_t count) {
    const int64_t blocks = (count + 3) / 4;
    random_kernels().words(words, key_, counter_, blocks);
    counter_[0] += uint32_t(blocks), used_ = 4;
  }

 private:
  uint32_t word() {
    if (used_ == 4) words_ = philox(key_, counter_), ++counter_[0], used_ = 0;
    return words_[used_++];
  }

  uint64_t key_;
  RandomWords counter_, words_{};
  int used_ = 4;
};

template <>
struct Argument<Stream> : Argument<StreamKey> {
  static Stream read(ArgumentReader& reader) { return Stream(Argument<StreamKey>::read(reader)); }
};

}  // namespace stoker
