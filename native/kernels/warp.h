// The inner loops of warping. Source pixel `j` lies at position `j`. All instruction sets give the same bits.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

// The most pixels in one call.
constexpr int kWarpRun = 256;

// Where a run of output pixels reads. Any float is safe. The arrays are worked on in whole groups of eight.
struct Positions {
  alignas(32) float x[kWarpRun], y[kWarpRun];
};

// At least 2 x 2 pixels of one or three bytes, with sides under 2^23, in under 2^31 bytes. The pitch is at least a
// row's length, and the gaps between rows can be read.
struct BytePlane {
  const uint8_t* pixels;
  int32_t height, width, pitch, channels;
  const uint8_t* fill;  // the pixel beyond the edges; null repeats the edges
};

struct WarpKernels {
  // The positions of the pixels from (x, y) on, under a 3 x 3 matrix.
  void (*project)(Positions& positions, const double* matrix, int64_t x, int64_t y, int count);
  // Halves round up, or to the even pixel.
  void (*sample_nearest)(uint8_t* output, const BytePlane& plane, const Positions& positions, bool to_even, int count);
  void (*sample_linear)(uint8_t* output, const BytePlane& plane, const Positions& positions, int count);
};

STOKER_DECLARE_KERNELS(WarpKernels, warp_kernels)

}  // namespace stoker
