// The inner loops of warping. Source pixel `j` lies at position `j`. All instruction sets give the same bits.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/kernels.h"
#include "kernels/named_enum.h"

namespace stoker {

// The most pixels in one call that takes positions or a line.
constexpr int kWarpRun = 256;

// Where a run of output pixels reads. Any float is safe. The arrays are worked on in whole groups of eight.
struct Positions {
  alignas(32) float x[kWarpRun], y[kWarpRun];
};

// Positions in 16.16 fixed point: a run's first, and the step from one group of eight to the next.
struct Line {
  int32_t x, y, right, down;
};

// Positions along a row, from the pixel `first` on. They are found for a group of two pixels, or of eight by doubling,
// and each group's are summed from the one before. What is left at the end is taken in groups of half the size.
struct RunningSums {
  double x, y, right, down;  // the position of the row's pixel 0, and the step to the next
  int first;
  bool is_inside;  // whether all lie in the plane, which makes the groups eight long
};

STOKER_ENUM(Rim, blended, dimmed, hard)

// At least 2 x 2 pixels of `channels` bytes, with sides under 2^23, in under 2^31 bytes. The pitch is at least a
// row's length, and the gaps between rows can be read.
struct BytePlane {
  const uint8_t* pixels;
  int32_t height, width, pitch, channels;
  const uint8_t* fill;  // the pixel beyond the edges; null repeats the edges
  Rim rim = Rim::blended;

  // Whether a pixel's coordinates and its offset's factors fit 16 bits.
  bool is_small() const { return std::max(height, pitch) < 1 << 15; }
};

// Pixels of u8 or f32, with the same limits on sides and bytes as a BytePlane's, but any number of channels.
struct MixedPlane {
  const char* pixels;
  DType dtype;
  int32_t height, width, pitch, channels;
  float keys = -0.75f;  // the parameter of the cubic
};

// Lanczos's weights are tabulated at this many positions between two pixels, and rounded to the nearest of them.
constexpr int kLanczosSteps = 32;

inline const float* lanczos_weights(float t) {
  static const struct Table {
    float rows[kLanczosSteps + 1][8];
    Table() {
      const auto sinc = [](double x) { return x == 0 ? 1 : std::sin(std::numbers::pi * x) / (std::numbers::pi * x); };
      for (int step = 0; step <= kLanczosSteps; ++step) {
        double weights[8], sum = 0;
        for (int k = 0; k < 8; ++k) {
          const double distance = k - 3 - double(step) / kLanczosSteps;
          sum += weights[k] = sinc(distance) * sinc(distance / 4);
        }
        for (int k = 0; k < 8; ++k) rows[step][k] = float(weights[k] / sum);
      }
    }
  } table;
  return table.rows[t > 0 && t <= 1 ? int(t * kLanczosSteps + 0.5f) : 0];
}

// The weights of the 2 (linear), 4 (cubic) or 8 (Lanczos) pixels around a position that is `t` past a pixel.
template <int kTaps>
inline void tap_weights(float t, float a, float* weights, int stride = 1) {
  const float u = 1 - t;
  if constexpr (kTaps == 2) {
    weights[0] = u;
    weights[stride] = t;
  } else if constexpr (kTaps == 8) {
    const float* row = lanczos_weights(t);
    for (int k = 0; k < 8; ++k) weights[k * stride] = row[k];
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
  // The same in Projection's other kinds of arithmetic. `grid` is the number of positions from one pixel to the next.
  void (*project_float32)(Positions& positions, const double* matrix, int64_t x, int64_t y, int count);
  void (*project_float64)(Positions& positions, const double* matrix, int64_t x, int64_t y, int count, int grid);
  void (*shift_down_to_grid)(float* positions, const float* terms, float shift, int grid, int count);
  void (*round_to_grid)(float* positions, int grid, int count);
  // Mirrors positions at `low` and `high`, again and again, until they lie between the two.
  void (*reflect)(float* positions, float low, float high, int count);
  // Moves positions by whole periods, until they lie between -0.5 and `period` - 0.5.
  void (*wrap)(float* positions, float period, int count);

  // Halves round up, or to the even pixel.
  void (*sample_nearest)(uint8_t* output, const BytePlane& plane, const Positions& positions, bool to_even, int count);
  // These two take any count. The first gives the offsets of the plane's nearest pixels. Halves round up.
  void (*find_summed_pixels)(int32_t* offsets, const BytePlane& plane, const RunningSums& sums, int count);
  // `offsets` is aligned to 32 bytes, and -1 stands for the fill.
  void (*copy_found_pixels)(uint8_t* output, const BytePlane& plane, const int32_t* offsets, int count);
  // For one or three channels.
  void (*sample_linear)(uint8_t* output, const BytePlane& plane, const Positions& positions, int count);
  // Faster, and within a level of that. For a small plane of one, three or four channels, whose rim is blended.
  void (*sample_with_byte_weights)(uint8_t* output, const BytePlane& plane, const Positions& positions, int count);
  void (*sample_line)(uint8_t* output, const BytePlane& plane, const Line& line, int count);  // likewise
  // Mixes `taps` x `taps` pixels, along the rows first. Pixels near or beyond an edge, and the run's last ones, are
  // left to the caller: it lists them in `skipped`, and returns how many there are.
  int (*sample_interior)(float* output, const MixedPlane& plane, const Positions& positions, int taps, int count,
                         int* skipped);
};

STOKER_DECLARE_KERNELS(WarpKernels, warp_kernels)

}  // namespace stoker
