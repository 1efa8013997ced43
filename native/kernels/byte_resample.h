// Resampling of bytes with fixed-point weights. All instruction sets give the same bits.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

// An output is (sum of weight * byte + 2^21) >> 22, clamped. The magnitudes of its weights add up to less than 2^23.
constexpr int kFixedBits = 22;
// Weights are stored in groups of this many, padded with zeros.
constexpr int kTapGroup = 4;
// The most rows, and the outputs of each, that the pass along the rows works on at a time.
constexpr int kBandRows = 64, kTileOutputs = 64;

constexpr int64_t pad_support(int64_t support) { return (support + kTapGroup - 1) / kTapGroup * kTapGroup; }

enum class Curve { box, triangle, cubic, sharp_cubic, lanczos3, hamming };

// How far a curve reaches to either side before it is stretched.
constexpr double reach_of(Curve curve) {
  constexpr double reaches[] = {0.5, 1, 2, 2, 3, 1};
  return reaches[int(curve)];
}

// Output `i` has `support` taps, from pixel first[i] = floor(centers[i] - radius + 0.5) on. Pixel `j` spans j to j + 1.
struct Stencils {
  Curve curve;
  double radius;
  double low, high;  // pixels before `low`, and from `high` on, get the weight 0
  const double* centers;
  int64_t outputs, support;
};

// Output `i` sums `support` pixels from first[i] on, which is inside the source and only rises or only falls. Its
// weights are `pad_support(support)` entries that `pack_weights` has rearranged. Pixels past the end have the weight 0.
struct FixedTaps {
  const int64_t* first;
  const int32_t* weights;
  int64_t outputs, support;
};

// Pixels of `channels` bytes, `spacing` bytes apart.
struct ByteRows {
  const uint8_t* const* rows;
  int64_t count, width, channels, spacing;
};

// The bytes of work memory for `across`, if the taps of kTileOutputs outputs span at most `pixels`.
constexpr int64_t work_for_across(int64_t pixels, int64_t spacing) {
  return ((pixels + kTapGroup + kTileOutputs) * spacing + 2 * kBandRows) * kBandRows;
}

struct ByteResampleKernels {
  // Tap `k` of output `i` goes to weights[k * outputs + i]. Each output's are divided by their sum, unless that is 0.
  // `work` holds 2 * outputs numbers.
  void (*weigh)(double* weights, double* first, const Stencils& stencils, double* work);
  // Rearranges whole groups of weights as the two passes read them.
  void (*pack_weights)(int32_t* weights, int64_t count);
  // Resamples up to kBandRows rows along their length, to dense pixels. `work` is aligned to 64 bytes.
  void (*across)(uint8_t* const* outputs, const ByteRows& source, const FixedTaps& taps, uint8_t* work);
  // One output row, from `pad_support(support)` rows and their packed weights.
  void (*down)(uint8_t* output, const uint8_t* const* rows, const int32_t* weights, int64_t support, int64_t length);
};

STOKER_DECLARE_KERNELS_WITH_AVX512(ByteResampleKernels, byte_resample_kernels)

}  // namespace stoker
