// The inner loops of warping. Source pixel `j` lies at position `j`. All instruction sets give the same bits.
#pragma once

#include "kernels/kernels.h"
#include "kernels/named_enum.h"

namespace stoker {

// The most pixels in one call.
constexpr int kWarpRun = 256;

// Where a run of output pixels reads. Any float is safe. The arrays are worked on in whole groups of eight.
struct Positions {
  alignas(32) float x[kWarpRun], y[kWarpRun];
};

STOKER_ENUM(Rim, blended, dimmed, hard)

// At least 2 x 2 pixels of one or three bytes, with sides under 2^23, in under 2^31 bytes. The pitch is at least a
// row's length, and the gaps between rows can be read.
struct BytePlane {
  const uint8_t* pixels;
  int32_t height, width, pitch, channels;
  const uint8_t* fill;  // the pixel beyond the edges; null repeats the edges
  Rim rim = Rim::blended;
};

// Pixels of u8 or f32, with the same limits on sides and bytes as a BytePlane's, but any number of channels.
struct MixedPlane {
  const char* pixels;
  DType dtype;
  int32_t height, width, pitch, channels;
  float keys = -0.75f;  // the parameter of the cubic
};

// The weights of the 2 (linear) or 4 (cubic) pixels around a position that is `t` past a pixel.
template <int kTaps>
inline void tap_weights(float t, float a, float* weights, int stride = 1) {
  const float u = 1 - t;
  if constexpr (kTaps == 2) {
    weights[0] = u;
    weights[stride] = t;
  } else {
    weights[0] = a * t * u * u;
    weights[stride] = ((a + 2) * t - (a + 3)) * t * t + 1;
    weights[2 * stride] = ((a + 2) * u - (a + 3)) * u * u + 1;
    weights[3 * stride] = a * u * t * t;
  }
}

struct WarpKernels {
  // The positions of the pixels from (x, y) on, under a 3 x 3 matrix.
  void (*project)(Positions& positions, const double* matrix, int64_t x, int64_t y, int count);
  // Halves round up, or to the even pixel.
  void (*sample_nearest)(uint8_t* output, const BytePlane& plane, const Positions& positions, bool to_even, int count);
  void (*sample_linear)(uint8_t* output, const BytePlane& plane, const Positions& positions, int count);
  // Mirrors positions at `low` and `high`, again and again, until they lie between the two.
  void (*reflect)(float* positions, float low, float high, int count);
  // Mixes `taps` x `taps` pixels, along the rows first. Pixels near or beyond an edge, and the run's last ones, are
  // left to the caller: it lists them in `skipped`, and returns how many there are.
  int (*sample_interior)(float* output, const MixedPlane& plane, const Positions& positions, int taps, int count,
                         int* skipped);
};

STOKER_DECLARE_KERNELS(WarpKernels, warp_kernels)

}  // namespace stoker
