// Which source pixels each output of a resampling reads, and their weights.
#pragma once

#include <algorithm>

#include "kernels/kernels.h"
#include "primitives/border.h"
#include "runtime/primitive.h"

namespace stoker::resampling {

STOKER_ENUM(Filter, nearest, triangle, cubic, lanczos3, gaussian, fine_cubic, fine_lanczos3, sharp_cubic, hamming, box,
            nearest_summed, nearest_float, nearest_float_shifted, nearest_start, lanczos4, area, area_pair)

// Stands for a pixel of the padding's constant.
constexpr int64_t kFill = -1;

// Without SSE4.1, std::floor is a call.
inline int64_t floor_to_integer(double value) { return int64_t(value) - (double(int64_t(value)) > value); }

// One axis of the source, with virtual padding: indices are mapped, and no padded copy is made.
struct Extent {
  int64_t stored, padded, origin;
  Border border;

  // What is stored reaches the image's edge wherever a tap passes it, so the clamp repeats the edge pixel.
  int64_t source_index(int64_t index) const {
    return index_within(origin + std::clamp<int64_t>(index, 0, padded - 1), stored, border);
  }
};

// As Taps, but `offsets` start out as indices into the source, or kFill.
struct AxisTaps {
  int64_t* offsets;
  float* weights;
  int64_t support;
  bool nearest;

  Taps from(int64_t output) const { return {offsets + output * support, weights + output * support, support}; }
  // Each output's own taps keep their order, and so their sum its bits.
  void reverse(int64_t outputs) const {
    for (int64_t low = 0, high = (outputs - 1) * support; low < high; low += support, high -= support) {
      std::swap_ranges(offsets + low, offsets + low + support, offsets + high);
      std::swap_ranges(weights + low, weights + low + support, weights + high);
    }
  }
};

// One axis's parameters.
struct Sampling {
  void check(int64_t outputs) const;
  bool is_nearest() const {
    return filter == Filter::nearest || (filter >= Filter::nearest_summed && filter <= Filter::nearest_start);
  }
  AxisTaps taps(Step& step, int64_t outputs, const Extent& extent, bool cut_at_edges) const;
  double center_of(int64_t output) const { return origin + (double(first_output + output) + 0.5) * scale; }
  double start_of(int64_t output) const { return origin + double(first_output + output) * scale; }
  // For Filter::area_pair: the first pixel, and the weight of the second.
  std::pair<int64_t, float> split_area(int64_t output) const {
    const int64_t pixel = floor_to_integer(start_of(output));
    const float beyond = float(double(first_output + output + 1) - (double(pixel + 1) - origin) / scale);
    return {pixel, beyond > 0 && beyond < 1 ? beyond : 0};
  }

  Filter filter;
  double origin, scale, radius;
  int64_t first_output, first_stored;
  STOKER_FIELDS(filter, origin, scale, radius, first_output, first_stored)
};

}  // namespace stoker::resampling
