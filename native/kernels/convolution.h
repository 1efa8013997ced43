// Weighted sums of shifted runs of elements. The rules at the top of kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

struct ConvolutionKernels {
  // output[i] = sum of weights[k] * runs[k][i] over k < taps, as u8 or f32.
  void (*weigh)(void* output, DType dtype, const float* const* runs, const float* weights, int64_t taps, int64_t count);
};

STOKER_DECLARE_KERNELS(ConvolutionKernels, convolution_kernels)

}  // namespace stoker
