// OpenCV's changes of hue and saturation, on bytes. ShiftHue and ColorMatrix, in stoker._ir.primitives.pointwise,
// define the results.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

constexpr int kHsvBlock = 32, kDoubleDegrees = 180;

// The hue's is from -180 to 180, and the others are from -255 to 255.
struct HsvShift {
  int hue, saturation, value;
};

struct HsvKernels {
  void (*shift)(uint8_t* output, const uint8_t* input, HsvShift shift, int64_t rows, int64_t width);
  // `row` has three weights and an offset. They give a grey between 0 and 255, and the shares are within 2^20.
  void (*blend_with_grey)(uint8_t* output, const uint8_t* input, const float* row, float share, float grey_share,
                          int64_t pixels);
};

STOKER_DECLARE_KERNELS(HsvKernels, hsv_kernels)

}  // namespace stoker
