// clang-format off
#include "kernels/channels.h"
#include "kernels/isa_begin.h"
// clang-format on

template <class T, int kInputs, int kOutputs>
void convert_pixels(T* __restrict output, const T* __restrict input, int64_t count) {
  for (int64_t i = 0; i < count; ++i, input += kInputs, output += kOutputs) {
    if constexpr (kInputs >= 3 && kOutputs == 1) {
      constexpr float kRounding = 1 << 23;  // from here on floats are whole numbers
      const float luma = input[0] * 0.299f + input[1] * 0.587f + input[2] * 0.114f;
      *output = T(std::bit_cast<uint32_t>(luma + kRounding));
    } else {
      for (int channel = 0; channel < kOutputs; ++channel) output[channel] = input[kInputs < 3 ? 0 : channel];
    }
  }
}

template <class T>
void convert_samples(T* output, int outputs, const T* input, int inputs, int64_t count) {
  if (inputs == 1) return convert_pixels<T, 1, 3>(output, input, count);
  if (inputs == 3) return convert_pixels<T, 3, 1>(output, input, count);
  if (inputs == 2) return (outputs == 1 ? convert_pixels<T, 2, 1> : convert_pixels<T, 2, 3>)(output, input, count);
  (outputs == 1 ? convert_pixels<T, 4, 1> : convert_pixels<T, 4, 3>)(output, input, count);
}

void convert(void* output, int outputs, const void* input, int inputs, bool wide, int64_t count) {
  if (wide) return convert_samples((uint16_t*)output, outputs, (const uint16_t*)input, inputs, count);
  convert_samples((uint8_t*)output, outputs, (const uint8_t*)input, inputs, count);
}

void read_big_endian(uint16_t* __restrict output, const uint8_t* __restrict input, int64_t count) {
  for (int64_t i = 0; i < count; ++i) output[i] = uint16_t(input[2 * i] << 8 | input[2 * i + 1]);
}

STOKER_KERNEL_TABLE(ChannelKernels, channel_kernels, convert, read_big_endian);

#include "kernels/isa_end.h"
