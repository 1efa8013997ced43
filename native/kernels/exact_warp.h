// The inner loops of a warp in float64. Source pixel `j` spans `j` to `j` + 1. All instruction sets give the same bits.
#pragma once

#include "kernels/warp.h"

namespace stoker {

// At least one pixel, of one or three bytes, with sides under 2^31.
struct ExactPlane {
  const uint8_t* pixels;
  int64_t height, width, pitch, channels;
  const uint8_t* fill;
};

struct ExactWarpKernels {
  // Up to kWarpRun pixels from (x, y) on, under the first eight entries of a 3 x 3 matrix whose last is 1. It mixes
  // `taps` x `taps` pixels: 1, 2 or 4. Any matrix is safe.
  void (*sample)(uint8_t* output, const ExactPlane& plane, const double* matrix, int taps, int64_t x, int64_t y,
                 int count);
};

STOKER_DECLARE_KERNELS(ExactWarpKernels, exact_warp_kernels)

}  // namespace stoker
