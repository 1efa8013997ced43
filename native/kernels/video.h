// From a decoded frame's planes to interleaved pixels, a row at a time. Planes hold u8, or u16 where `wide` is set.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

struct VideoKernels {
  // output[i] = (1 - share) * near[i] + share * far[i]
  void (*blend_rows)(float* output, const void* near, const void* far, bool wide, float share, int64_t count);

  // Two outputs an input, with `share` of the input before and after it. It reads input[-1] and input[count].
  void (*double_row)(float* output, const float* input, float share, int64_t count);

  // Each of the three rows of `matrix` has a weight for each plane, and then an offset.
  void (*mix_planes)(uint8_t* pixels, const void* first, bool wide, const float* second, const float* third,
                     const float* matrix, int64_t count);
};

STOKER_DECLARE_KERNELS(VideoKernels, video_kernels)

}  // namespace stoker
