// Weighted sums of shifted runs of elements. The rules at the top of kernels.h hold here too.
#pragma once

#include <array>

#include "kernels/kernels.h"

namespace stoker {

// The rows that a symmetric pass down the columns makes at once, so that they can share its loads.
constexpr int kBandRows = 4;
// The symmetric passes take no shorter run.
constexpr int64_t kMinRun = 16;

// A window that reads the same backwards. `weights[k]` is for the two elements that are `k` from the middle.
template <class Weight>
struct Symmetric {
  const Weight* weights;
  int64_t radius;
};

// `down` makes kBandRows rows of sums from kBandRows + 2 * radius rows. `across` filters one of them, whose neighbours
// are `spacing` elements apart and reach beyond both of its ends.
template <class Pixel, class Sum>
struct SymmetricPasses {
  void (*down)(Sum* const* output, const Pixel* const* rows, Symmetric<Sum> window, int64_t count);
  void (*across)(Pixel* output, const Sum* row, int64_t spacing, Symmetric<Sum> window, int64_t count);
};

// Consecutive runs that have one weight. Their bytes are added in 16 bits.
struct TapGroup {
  static constexpr int64_t kMaxTaps = 257;
  static constexpr float kMaxWeight = 10000;  // so that a total fits 32 bits
  int64_t taps;
  float weight;
};
// Only the second may be empty.
using TapGroups = std::array<TapGroup, 2>;

struct ConvolutionKernels {
  // output[i] = sum of weights[k] * runs[k][i] over k < taps, as u8 or f32.
  void (*sum_weighted)(void* output, DType dtype, const float* const* runs, const float* weights, int64_t taps,
                       int64_t count);
  // The same for bytes, with a multiplication for each group and not for each run.
  void (*sum_grouped)(uint8_t* output, const uint8_t* const* runs, const TapGroups& groups, int64_t count);

  SymmetricPasses<float, float> floats;
  // For a weighted mean. Weights are in 65536ths, and weights[0] is the total of those on one side.
  // Sums are in 64ths.
  SymmetricPasses<uint8_t, int16_t> bytes;
};

STOKER_DECLARE_KERNELS(ConvolutionKernels, convolution_kernels)

}  // namespace stoker
