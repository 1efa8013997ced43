// Shifts in OpenCV's HSV of bytes. ShiftHue, in stoker._ir.primitives.pointwise, defines the results.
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
};

STOKER_DECLARE_KERNELS(HsvKernels, hsv_kernels)

}  // namespace stoker
