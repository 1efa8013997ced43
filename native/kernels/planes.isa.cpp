// clang-format off
#include "kernels/planes.h"
#include "kernels/isa_begin.h"
// clang-format on

// Compilers do not vectorize interleaved reads that run backwards, so a mirrored row is written backwards instead.
template <int kStep>
void split_row(float* __restrict red, float* __restrict green, float* __restrict blue, const float* __restrict pixels,
               const float* __restrict scale, const float* __restrict bias, int64_t width) {
  for (int64_t x = 0; x < width; ++x) {
    red[x * kStep] = multiply_add(pixels[3 * x], scale[0], bias[0]);
    green[x * kStep] = multiply_add(pixels[3 * x + 1], scale[1], bias[1]);
    blue[x * kStep] = multiply_add(pixels[3 * x + 2], scale[2], bias[2]);
  }
}

void split_rgb(float* const* planes, const float* pixels, bool mirrored, const float* scale, const float* bias,
               int64_t width) {
  if (!mirrored) return split_row<1>(planes[0], planes[1], planes[2], pixels, scale, bias, width);
  const int64_t last = width - 1;
  split_row<-1>(planes[0] + last, planes[1] + last, planes[2] + last, pixels - 3 * last, scale, bias, width);
}

STOKER_KERNEL_TABLE(PlaneKernels, plane_kernels, split_rgb);

#include "kernels/isa_end.h"
