// The inner loop of a box blur over bytes. All instruction sets give the same bits.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

// With a larger one, the sum of a box's bytes would not fit 16 bits.
constexpr int kMaxBoxRadius = 127;

// In units of 2^-24: the weight of each of the 2 * radius + 1 inner elements, and of the one beyond either end.
struct BoxWeights {
  int radius;
  uint32_t inner, outer;
};

struct BoxBlurKernels {
  // The rounded, weighted sum of 2 * radius + 3 runs, none of which overlaps the output.
  void (*average)(uint8_t* output, const uint8_t* const* runs, BoxWeights weights, int64_t length);
};

STOKER_DECLARE_KERNELS_WITH_AVX512(BoxBlurKernels, box_blur_kernels)

}  // namespace stoker
