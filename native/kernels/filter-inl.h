// Weighted sums along one axis, for resampling and convolution.

template <int kVectors, class T>
[[gnu::always_inline]] inline void sum_block(float* output, const char* source, Taps taps, int64_t at) {
  Floats sums[kVectors];
  for (Floats& sum : sums) sum = broadcast(0);
  for (int64_t k = 0; k < taps.support; ++k) {
    const T* row = reinterpret_cast<const T*>(source + taps.offsets[k]) + at;
    const Floats weight = broadcast(taps.weights[k]);
    for (int v = 0; v < kVectors; ++v) sums[v] = multiply_add(load(row + 8 * v), weight, sums[v]);
  }
  for (int v = 0; v < kVectors; ++v) store(output + at + 8 * v, sums[v]);
}

template <class T>
void sum_rows_of(float* output, const char* source, Taps taps, int64_t count) {
  int64_t at = 0;
  // The last block overlaps the one before it, so as not to read past the row.
  if (count >= 32) {
    for (; at + 64 <= count; at += 64) sum_block<8, T>(output, source, taps, at);
    for (; at < count; at += 32) sum_block<4, T>(output, source, taps, std::min(at, count - 32));
  } else if (count >= 8) {
    for (; at < count; at += 8) sum_block<1, T>(output, source, taps, std::min(at, count - 8));
  }
  for (; at < count; ++at) {
    float sum = 0;
    for (int64_t k = 0; k < taps.support; ++k)
      sum = multiply_add(float(reinterpret_cast<const T*>(source + taps.offsets[k])[at]), taps.weights[k], sum);
    output[at] = sum;
  }
}

void sum_rows(float* output, const char* source, DType dtype, Taps taps, int64_t count) {
  (dtype == DType::u8 ? sum_rows_of<uint8_t> : sum_rows_of<float>)(output, source, taps, count);
}

// `columns` and `output` hold one vector an element, whose lanes are the strip's rows. A kSupport of 0 is any support.
template <int kChannels, int kSupport>
void sum_columns(float* output, const float* columns, Taps taps, int64_t width, int64_t channels) {
  const int64_t support = kSupport ? kSupport : taps.support;
  for (int64_t x = 0; x < width; ++x, taps.offsets += support, taps.weights += support, output += 8 * channels) {
    Floats sums[kChannels];
    for (Floats& sum : sums) sum = broadcast(0);
    for (int64_t k = 0; k < support; ++k) {
      const float* pixel = columns + 8 * taps.offsets[k];
      const Floats weight = broadcast(taps.weights[k]);
      for (int c = 0; c < kChannels; ++c) sums[c] = multiply_add(load(pixel + 8 * c), weight, sums[c]);
    }
    for (int c = 0; c < kChannels; ++c) store(output + 8 * c, sums[c]);
  }
}

template <int kChannels, int kSupport = 8>
auto sum_columns_for(int64_t support) {
  if constexpr (kSupport > 0)
    if (support != kSupport) return sum_columns_for<kChannels, kSupport - 1>(support);
  return &sum_columns<kChannels, kSupport>;
}

template <class T>
void store_rows(char* const* output_rows, const float* columns, int64_t count) {
  T* rows[kStripRows];
  for (int r = 0; r < kStripRows; ++r) rows[r] = reinterpret_cast<T*>(output_rows[r]);
  constexpr int64_t kBlock = std::is_same_v<T, float> ? 8 : 16;
  if (count < kBlock) {
    for (int r = 0; r < kStripRows; ++r)
      for (int64_t i = 0; i < count; ++i) rows[r][i] = saturate<T>(columns[8 * i + r]);
    return;
  }
  for (int64_t next = 0; next < count; next += kBlock) {
    const int64_t at = std::min(next, count - kBlock);
    if constexpr (std::is_same_v<T, float>) {
      Floats block[8];
      for (int i = 0; i < 8; ++i) block[i] = load(columns + 8 * (at + i));
      transpose(block);
      for (int r = 0; r < 8; ++r) store(rows[r] + at, block[r]);
    } else {
      store_transposed(rows, at, columns + 8 * at);
    }
  }
}

// Transposing the strip makes a sum along a row a sum of whole vectors, for any number of channels.
void resample_strip(char* const* output_rows, DType dtype, const float* input, int64_t input_pitch, Taps taps,
                    int64_t width, int64_t channels, float* work) {
  float *columns = work, *sums = work + 8 * input_pitch;
  for (int64_t at = 0; at < input_pitch; at += 8) {
    Floats block[8];
    for (int r = 0; r < 8; ++r) block[r] = load(input + r * input_pitch + at);
    transpose(block);
    for (int i = 0; i < 8; ++i) store(columns + 8 * (at + i), block[i]);
  }
  if (channels == 3) {
    sum_columns_for<3>(taps.support)(sums, columns, taps, width, 3);
  } else {
    for (int64_t c = 0; c < channels; ++c)
      sum_columns_for<1>(taps.support)(sums + 8 * c, columns + 8 * c, taps, width, channels);
  }
  (dtype == DType::u8 ? store_rows<uint8_t> : store_rows<float>)(output_rows, sums, width * channels);
}
