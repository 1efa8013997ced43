// Shifts of the hue of HSV. ShiftHue, in stoker._ir.primitives.pointwise, defines the results.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

// `turn` is from -1 to 1.
struct HueKernels {
  void (*shift_pixels)(uint8_t* output, const uint8_t* input, double turn, bool quantized, int64_t pixels);
  // Three planes of `pixels` floats each.
  void (*shift_planes)(float* output, const float* input, double turn, int64_t pixels);
};

STOKER_DECLARE_KERNELS_WITH_AVX512(HueKernels, hue_kernels)

}  // namespace stoker
