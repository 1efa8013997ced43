// Affine maps of a pixel's channels.

void scale_and_shift(float* values, const float* scale, const float* bias, int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8) store(values + i, multiply_add(load(values + i), load(scale + i), load(bias + i)));
  for (; i < count; ++i) values[i] = multiply_add(values[i], scale[i], bias[i]);
}

template <bool kMirrored>
void split_row(float* const* planes, const uint8_t* pixels, const float* scale, const float* bias, int64_t width) {
  float* const rows[3] = {planes[0], planes[1], planes[2]};
  const Floats scales[3] = {broadcast(scale[0]), broadcast(scale[1]), broadcast(scale[2])};
  const Floats biases[3] = {broadcast(bias[0]), broadcast(bias[1]), broadcast(bias[2])};
  int64_t x = 0;
  for (; x + 8 <= width; x += 8) {
    Floats channels[3];
    load_rgb(kMirrored ? pixels - 3 * (x + 7) : pixels + 3 * x, channels);
    for (int c = 0; c < 3; ++c)
      store(rows[c] + x, multiply_add(kMirrored ? reverse_lanes(channels[c]) : channels[c], scales[c], biases[c]));
  }
  for (; x < width; ++x)
    for (int c = 0; c < 3; ++c)
      rows[c][x] = multiply_add(float(pixels[(kMirrored ? -3 : 3) * x + c]), scale[c], bias[c]);
}

void split_rgb(float* const* planes, const uint8_t* pixels, bool mirrored, const float* scale, const float* bias,
               int64_t width) {
  (mirrored ? split_row<true> : split_row<false>)(planes, pixels, scale, bias, width);
}

template <class T>
inline void mix_pixels(T* __restrict output, const T* input, const float* matrix, int inputs, int outputs,
                       int64_t count) {
  for (int64_t i = 0; i < count; ++i, input += inputs) {
    for (const float* row = matrix; row < matrix + outputs * (inputs + 1); row += inputs + 1) {
      float sum = row[inputs];
      for (int c = 0; c < inputs; ++c) sum = multiply_add(float(input[c]), row[c], sum);
      *output++ = saturate<T>(sum);
    }
  }
}

// Whether the rows of a matrix for three inputs are equal.
inline bool gives_grey(const float* matrix, int outputs) {
  return std::equal(matrix + 4, matrix + 4 * outputs, matrix);
}

#if defined(STOKER_TARGET_AVX2)
// A lane takes four pixels, RGBR GBRG BRGB. Two blends collect a channel, and a shuffle puts it in order.
template <int kOutputs>
inline void mix_eight_greys(float* output, const float* input, const Floats (&row)[4]) {
  const auto part = [&](int at) { return _mm256_loadu2_m128(input + 12 + at, input + at); };
  const Floats x = part(0), y = part(4), z = part(8);
  const Floats r = _mm256_permute_ps(_mm256_blend_ps(_mm256_blend_ps(x, y, 0x44), z, 0x22), _MM_SHUFFLE(1, 2, 3, 0));
  const Floats g = _mm256_permute_ps(_mm256_blend_ps(_mm256_blend_ps(y, z, 0x44), x, 0x22), _MM_SHUFFLE(2, 3, 0, 1));
  const Floats b = _mm256_permute_ps(_mm256_blend_ps(_mm256_blend_ps(z, x, 0x44), y, 0x22), _MM_SHUFFLE(3, 0, 1, 2));
  const Floats sum = multiply_add(b, row[2], multiply_add(g, row[1], multiply_add(r, row[0], row[3])));
  if constexpr (kOutputs == 1) return store(output, sum);
  _mm256_storeu2_m128(output + 12, output, _mm256_permute_ps(sum, _MM_SHUFFLE(1, 0, 0, 0)));
  _mm256_storeu2_m128(output + 16, output + 4, _mm256_permute_ps(sum, _MM_SHUFFLE(2, 2, 1, 1)));
  _mm256_storeu2_m128(output + 20, output + 8, _mm256_permute_ps(sum, _MM_SHUFFLE(3, 3, 3, 2)));
}
#endif

template <int kOutputs>
void mix_grey(float* __restrict output, const float* __restrict input, const float* row, int64_t count) {
  const auto mix = [&, r = row[0], g = row[1], b = row[2], offset = row[3]](int64_t i) {
    const float sum =
        multiply_add(input[3 * i + 2], b, multiply_add(input[3 * i + 1], g, multiply_add(input[3 * i], r, offset)));
    for (int c = 0; c < kOutputs; ++c) output[kOutputs * i + c] = sum;
  };
  int64_t x = 0;
#if defined(STOKER_TARGET_AVX2)
  const Floats weights[] = {broadcast(row[0]), broadcast(row[1]), broadcast(row[2]), broadcast(row[3])};
  for (; x + 16 <= count; x += 16) {
    prefetch_ahead<192>(input + 3 * x), prefetch_ahead<64 * kOutputs>(output + kOutputs * x);
    for (int64_t at : {x, x + 8}) mix_eight_greys<kOutputs>(output + kOutputs * at, input + 3 * at, weights);
  }
#endif
  for (; x < count; ++x) mix(x);
}

void mix_channels(float* output, const float* input, const float* matrix, int inputs, int outputs, int64_t count) {
  // Constant counts let the compiler unroll the common cases.
  if (inputs == 3 && (outputs == 1 || outputs == 3) && gives_grey(matrix, outputs))
    return (outputs == 1 ? mix_grey<1> : mix_grey<3>)(output, input, matrix, count);
  if (inputs == 3 && outputs == 3) return mix_pixels(output, input, matrix, 3, 3, count);
  mix_pixels(output, input, matrix, inputs, outputs, count);
}

#if defined(STOKER_TARGET_AVX2)
#include "kernels/color_avx2-inl.h"
#endif

template <int kOutputs>
void mix_rgb_to(uint8_t* output, const uint8_t* input, const float* matrix, int64_t count) {
#if defined(STOKER_TARGET_AVX2)
  if (RgbMixer<kOutputs>::takes(matrix)) {
    const bool is_grey = gives_grey(matrix, kOutputs);
    return is_grey ? RgbMixer<kOutputs, 1>(matrix).run(output, input, count)
                   : RgbMixer<kOutputs>(matrix).run(output, input, count);
  }
#endif
  Floats weights[kOutputs][4];
  for (int i = 0; i < 4 * kOutputs; ++i) weights[i / 4][i % 4] = broadcast(matrix[i]);
  for (; count >= 8; count -= 8, input += 24, output += 8 * kOutputs) {
    Floats channels[3], mixed[kOutputs];
    load_rgb(input, channels);
    for (int row = 0; row < kOutputs; ++row) {
      mixed[row] = weights[row][3];
      for (int c = 0; c < 3; ++c) mixed[row] = multiply_add(channels[c], weights[row][c], mixed[row]);
    }
    if constexpr (kOutputs == 3) {
      store_rgb(output, mixed);
    } else {
      store(output, mixed[0]);
    }
  }
  mix_pixels(output, input, matrix, 3, kOutputs, count);
}

void mix_rgb(uint8_t* output, const uint8_t* input, const float* matrix, int outputs, int64_t count) {
  (outputs == 3 ? mix_rgb_to<3> : mix_rgb_to<1>)(output, input, matrix, count);
}
