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

template <class T>
void scale_run(float* output, const T* input, float scale, float bias, int64_t count) {
  int64_t i = 0;
  for (; i + 32 <= count; i += 32) {
    prefetch_ahead<32 * sizeof(T)>(input + i), prefetch_ahead<32 * sizeof(float)>(output + i);
    for (int v = 0; v < 32; v += 8)
      store(output + i + v, multiply_add(load(input + i + v), broadcast(scale), broadcast(bias)));
  }
  for (; i < count; ++i) output[i] = multiply_add(float(input[i]), scale, bias);
}

void scale_plane(float* output, const char* input, DType dtype, float scale, float bias, int64_t count) {
  if (dtype == DType::u8) return scale_run(output, reinterpret_cast<const uint8_t*>(input), scale, bias, count);
  scale_run(output, reinterpret_cast<const float*>(input), scale, bias, count);
}

template <class T>
void scale_periodically(float* output, const T* input, const float* scale, const float* bias, int64_t period,
                        int64_t count) {
  int64_t i = 0, phase = 0;
  for (; i + 32 <= count; i += 32, phase = phase + 32 == period ? 0 : phase + 32) {
    prefetch_ahead<32 * sizeof(T)>(input + i), prefetch_ahead<32 * sizeof(float)>(output + i);
    for (int v = 0; v < 32; v += 8)
      store(output + i + v, multiply_add(load(input + i + v), load(scale + phase + v), load(bias + phase + v)));
  }
  for (; i < count; ++i, ++phase) output[i] = multiply_add(float(input[i]), scale[phase], bias[phase]);
}

void scale_pixels(float* output, const char* input, DType dtype, const float* scale, const float* bias, int64_t period,
                  int64_t count) {
  if (dtype == DType::u8)
    return scale_periodically(output, reinterpret_cast<const uint8_t*>(input), scale, bias, period, count);
  scale_periodically(output, reinterpret_cast<const float*>(input), scale, bias, period, count);
}

STOKER_KERNEL_TABLE(PlaneKernels, plane_kernels, split_rgb, scale_plane, scale_pixels);

#include "kernels/isa_end.h"
