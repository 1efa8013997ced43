// Linear interpolation of bytes, with 16-bit values between the two passes. All instruction sets give the same bits.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

// The bits of fraction in a weight. The two weights of a result add up to one.
//   11: across gives (w0 * a + w1 * b) >> 4, and down ((w0 * a >> 16) + (w1 * b >> 16) + 2) >> 2
//    8: across gives w0 * a + w1 * b, and down (w0 * a + w1 * b + 2^15) >> 16
enum class WeightBits { eight = 8, eleven = 11 };

// The two pixels that a result is made from, and the second one's weight. Along a row, they are offsets in bytes.
struct TapPair {
  int64_t first, second;
  int32_t weight;
};

// Two runs of up to eight results. Each run is made from the 16 bytes at its entry of `from`.
struct alignas(32) PairBlock {
  uint8_t order[2][16];
  int8_t coarse[2][16], fine[2][16];  // a weight's high bits, and what is left
  int64_t from[2];
};

// How a row is resampled. It has `length` bytes, and a pixel's channels lie side by side.
struct AcrossPlan {
  WeightBits bits;
  const TapPair* taps;
  int64_t pixels, channels, length;
  // Filled by `plan`. With no run, the blocks are not used.
  const PairBlock* blocks = nullptr;
  int64_t run = 0;
};

// `across` may write this many values past the end of a row.
constexpr int kRowSlack = 16;

constexpr int64_t count_blocks(const AcrossPlan& plan) {
  return plan.run ? (plan.pixels * plan.channels + 2 * plan.run - 1) / (2 * plan.run) : 0;
}

struct LinearResampleKernels {
  // The most results, up to eight, of which the taps always lie within 16 bytes. 0 if vectors are of no use.
  int64_t (*choose_run)(const AcrossPlan& plan);
  // Fills `count_blocks(plan)` blocks.
  void (*plan)(PairBlock* blocks, const AcrossPlan& plan);
  // Two rows at once. Meanwhile it prefetches the two rows after them in `rows`.
  void (*across)(uint16_t* const* outputs, const uint8_t* const* rows, const AcrossPlan& plan);
  void (*down)(uint8_t* output, const uint16_t* first, const uint16_t* second, int32_t weight, WeightBits bits,
               int64_t count);
};

STOKER_DECLARE_KERNELS(LinearResampleKernels, linear_resample_kernels)

}  // namespace stoker
