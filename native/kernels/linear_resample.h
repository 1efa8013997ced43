// Linear interpolation of bytes and of floats, along the rows and down. All instruction sets give the same bits.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

// The bits of fraction in a weight for bytes. The two weights of a result add up to one.
//   11: across gives (w0 * a + w1 * b) >> 4, and down ((w0 * a >> 16) + (w1 * b >> 16) + 2) >> 2
//    8: across gives w0 * a + w1 * b, and down (w0 * a + w1 * b + 2^15) >> 16
enum class WeightBits { eight = 8, eleven = 11 };

// The two pixels that a result is made from. Along a row, they are offsets in elements.
struct TapPair {
  int64_t first, second;
  int32_t weight;  // the second's, for bytes
  float share;     // and for floats
};

// How a row is resampled. It has `length` elements, and a pixel's channels lie side by side. The taps only
// rise or only fall, and those of a pair are neighbours, or at the row's ends one pixel.
struct RowTaps {
  const TapPair* taps;
  int64_t pixels, channels, length;
};

// Two runs of up to eight results. Each run is made from the 16 bytes at its entry of `from`.
struct alignas(32) PairBlock {
  uint8_t order[2][16];
  int8_t coarse[2][16], fine[2][16];  // a weight's high bits, and what is left
  int64_t from[2];
};

// With a run of 0, the blocks are not used.
struct BytePlan : RowTaps {
  int64_t count_blocks() const { return run ? (pixels * channels + 2 * run - 1) / (2 * run) : 0; }

  WeightBits bits;
  int64_t run;
  PairBlock* blocks;
};

// Eight floats of a result. Their first taps lie among the eight at from[0], and their second among those at from[1].
struct alignas(32) FloatBlock {
  float shares[8];
  uint8_t order[2][8];
  int64_t from[2];
};

// The last block ends with the row. Without blocks, the taps are used.
struct FloatPlan : RowTaps {
  int64_t count_blocks() const { return (pixels * channels + 7) / 8; }

  FloatBlock* blocks;
};

// A pass across may write this many of the bytes' sums past the end of a row.
constexpr int kRowSlack = 16;

// A pass across makes two rows from the first two of `rows`, and meanwhile prefetches the next two.
struct LinearResampleKernels {
  // The most results, up to eight, of which the taps always lie within 16 bytes. 0 if vectors are of no use.
  int64_t (*choose_run)(const RowTaps& row);
  void (*fill_blocks)(const BytePlan& plan);
  void (*bytes_across)(uint16_t* const* outputs, const uint8_t* const* rows, const BytePlan& plan);
  void (*bytes_down)(uint8_t* output, const uint16_t* first, const uint16_t* second, int32_t weight, WeightBits bits,
                     int64_t count);
  // Returns whether the blocks are of use, which they are on AVX2 for most rows that grow.
  bool (*fill_float_blocks)(const FloatPlan& plan);
  void (*floats_across)(float* const* outputs, const float* const* rows, const FloatPlan& plan);
  void (*floats_down)(float* output, const float* first, const float* second, float share, int64_t count);
  // Both passes at once, with their bits, where each result is the mean of a square of four pixels. Bytes are grey,
  // and floats go down first.
  void (*halve_bytes)(uint8_t* output, const uint8_t* top, const uint8_t* bottom, int64_t pixels);
  void (*halve_floats)(float* output, const float* top, const float* bottom, int64_t pixels, int64_t channels);
};

STOKER_DECLARE_KERNELS(LinearResampleKernels, linear_resample_kernels)

}  // namespace stoker
