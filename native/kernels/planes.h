// Interleaved floats to normalized planes: the last step of a pipeline that has left bytes behind.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

struct PlaneKernels {
  // As Kernels::split_rgb, for pixels of three floats.
  void (*split_rgb)(float* const* planes, const float* pixels, bool mirrored, const float* scale, const float* bias,
                    int64_t width);
};

STOKER_DECLARE_KERNELS(PlaneKernels, plane_kernels)

}  // namespace stoker
