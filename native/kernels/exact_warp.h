// The inner loops of a warp in float64. Source pixel `j` spans `j` to `j` + 1. All instruction sets give the same bits.
#pragma once

#include "kernels/warp.h"

namespace stoker {

// At least one pixel, of one to four bytes, with sides under 2^31.
struct ExactPlane {
  const uint8_t* pixels;
  int64_t height, width, pitch, channels;
  const uint8_t* fill;
};

// A position and the step from one output pixel to the next, in 16.16 fixed point.
struct Walk {
  int32_t x, y, right, down;
};

struct ExactWarpKernels {
  // Up to kWarpRun pixels from (x, y) on, under the first eight entries of a 3 x 3 matrix whose last is 1. It mixes
  // `taps` x `taps` pixels: 1, 2 or 4. Any matrix is safe.
  void (*sample)(uint8_t* output, const ExactPlane& plane, const double* matrix, int taps, int64_t x, int64_t y,
                 int count);
  // The positions of such a run for WarpKernels with a hard rim, which lie on the side of each edge that these do.
  void (*project)(Positions& positions, const double* matrix, int64_t height, int64_t width, int64_t x, int64_t y,
                  int count);
  // Copies the pixels at `count` positions, which are all inside.
  void (*walk)(uint8_t* output, const ExactPlane& plane, Walk walk, int64_t count);
};

STOKER_DECLARE_KERNELS_WITH_AVX512(ExactWarpKernels, exact_warp_kernels)

}  // namespace stoker
