// Normalized floats: planes from interleaved floats or from planes, and interleaved pixels from their like.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

struct PlaneKernels {
  // As Kernels::split_rgb, for pixels of three floats.
  void (*split_rgb)(float* const* planes, const float* pixels, bool mirrored, const float* scale, const float* bias,
                    int64_t width);
  // output[i] = input[i] * scale + bias, from u8 or f32.
  void (*scale_plane)(float* output, const char* input, DType dtype, float scale, float bias, int64_t count);
  // The same for interleaved channels, with scale[i % period] and bias[i % period]. The period is a multiple of 32.
  void (*scale_pixels)(float* output, const char* input, DType dtype, const float* scale, const float* bias,
                       int64_t period, int64_t count);
};

STOKER_DECLARE_KERNELS(PlaneKernels, plane_kernels)

}  // namespace stoker
