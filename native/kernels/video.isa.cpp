// clang-format off
#include "kernels/video.h"
#include "kernels/isa_begin.h"
// clang-format on

template <class T>
void blend(float* __restrict output, const T* __restrict near, const T* __restrict far, float share, int64_t count) {
  for (int64_t i = 0; i < count; ++i) output[i] = multiply_add(float(far[i]), share, float(near[i]) * (1 - share));
}

void blend_rows(float* output, const void* near, const void* far, bool wide, float share, int64_t count) {
  if (wide) return blend(output, static_cast<const uint16_t*>(near), static_cast<const uint16_t*>(far), share, count);
  blend(output, static_cast<const uint8_t*>(near), static_cast<const uint8_t*>(far), share, count);
}

void double_row(float* __restrict output, const float* __restrict input, float share, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const float own = input[i] * (1 - share);
    output[2 * i] = multiply_add(input[i - 1], share, own);
    output[2 * i + 1] = multiply_add(input[i + 1], share, own);
  }
}

template <class T>
void mix(uint8_t* pixels, const T* first, const float* second, const float* third, const float* matrix, int64_t count) {
  Floats weights[12];
  for (int i = 0; i < 12; ++i) weights[i] = broadcast(matrix[i]);
  int64_t x = 0;
  for (; x + 8 <= count; x += 8) {
    Floats a, mixed[3];
    if constexpr (sizeof(T) == 1) {
      a = load(first + x);
    } else {
      float widened[8];
      std::copy_n(first + x, 8, widened);
      a = load(widened);
    }
    const Floats b = load(second + x), c = load(third + x);
    for (int channel = 0; channel < 3; ++channel) {
      const Floats* row = weights + 4 * channel;
      mixed[channel] = multiply_add(c, row[2], multiply_add(b, row[1], multiply_add(a, row[0], row[3])));
    }
    store_rgb(pixels + 3 * x, mixed);
  }
  for (; x < count; ++x) {
    for (int channel = 0; channel < 3; ++channel) {
      const float* row = matrix + 4 * channel;
      const float sum = multiply_add(second[x], row[1], multiply_add(float(first[x]), row[0], row[3]));
      pixels[3 * x + channel] = saturate<uint8_t>(multiply_add(third[x], row[2], sum));
    }
  }
}

void mix_planes(uint8_t* pixels, const void* first, bool wide, const float* second, const float* third,
                const float* matrix, int64_t count) {
  if (wide) return mix(pixels, static_cast<const uint16_t*>(first), second, third, matrix, count);
  mix(pixels, static_cast<const uint8_t*>(first), second, third, matrix, count);
}

STOKER_KERNEL_TABLE(VideoKernels, video_kernels, blend_rows, double_row, mix_planes);

#include "kernels/isa_end.h"
