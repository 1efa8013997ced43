// mix_rgb in AVX2, for matrices whose sums fit 32-bit integers, so that packing them does all the clamping.

// With one row and three outputs, the channels of the result are equal.
template <int kOutputs, int kRows = kOutputs>
class RgbMixer {
 public:
  explicit RgbMixer(const float* matrix) {
    // With a half in the offset, truncating rounds.
    for (int i = 0; i < 4 * kRows; ++i) weights_[i / 4][i % 4] = broadcast(matrix[i] + (i % 4 == 3 ? 0.5f : 0.0f));
  }

  static bool takes(const float* matrix) {
    return std::all_of(matrix, matrix + 4 * kRows, [](float weight) { return std::fabs(weight) < 0x1p20f; });
  }

  void run(uint8_t* output, const uint8_t* input, int64_t count) const {
    if (count == 0) return;
    if (count < 8) {
      uint8_t pixels[24] = {}, results[24];
      std::memcpy(pixels, input, 3 * count);
      eight_exactly(results, pixels);
      return void(std::memcpy(output, results, kOutputs * count));
    }
    eight_exactly(output, input);
    int64_t x = 8;
    for (; x + 34 <= count; x += 32) thirty_two(output + kOutputs * x, input + 3 * x);
    for (; x < count; x += 8) {
      const int64_t start = std::min(x, count - 8);
      eight_exactly(output + kOutputs * start, input + 3 * start);
    }
  }

 private:
  // Eight pixels in bytes 4-27 become four in each half: RGB RGB RGB RGB ----, or one 32-bit sum each.
  __m256i mix(__m256i bytes) const {
    const __m256i red = _mm256_or_si256(_mm256_setr_epi32(4, 7, 10, 13, 0, 3, 6, 9), _mm256_set1_epi32(-256));
    Floats sums[kRows];
    for (int row = 0; row < kRows; ++row) sums[row] = weights_[row][3];
    for (int c = 0; c < 3; ++c) {
      const Floats values = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, _mm256_add_epi32(red, _mm256_set1_epi32(c))));
      for (int row = 0; row < kRows; ++row) sums[row] = multiply_add(values, weights_[row][c], sums[row]);
    }
    if constexpr (kOutputs == 1) {
      return _mm256_cvttps_epi32(sums[0]);
    } else if constexpr (kRows == 1) {
      const __m256i grey = _mm256_cvttps_epi32(sums[0]), words = _mm256_packs_epi32(grey, grey);
      const __m128i order = _mm_setr_epi8(0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3, -1, -1, -1, -1);
      return _mm256_shuffle_epi8(_mm256_packus_epi16(words, words), _mm256_broadcastsi128_si256(order));
    } else {
      const __m256i blue = _mm256_cvttps_epi32(sums[2]);
      const __m256i red_green = _mm256_packs_epi32(_mm256_cvttps_epi32(sums[0]), _mm256_cvttps_epi32(sums[1]));
      const __m128i order = _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, -1, -1, -1, -1);
      return _mm256_shuffle_epi8(_mm256_packus_epi16(red_green, _mm256_packs_epi32(blue, blue)),
                                 _mm256_broadcastsi128_si256(order));
    }
  }

  static __m256i pack(__m256i a, __m256i b, __m256i c, __m256i d) {
    const __m256i bytes = _mm256_packus_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d));
    return _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }

  void eight_exactly(uint8_t* output, const uint8_t* input) const {
    const __m256i halves = _mm256_loadu2_m128i((const __m128i*)(input + 8), (const __m128i*)input);
    __m256i result = mix(_mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 0, 1, 2, 5, 6, 7, 7)));
    if constexpr (kOutputs == 1) {
      _mm_storeu_si64(output, _mm256_castsi256_si128(pack(result, result, result, result)));
    } else {
      result = _mm256_permutevar8x32_epi32(result, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
      _mm_storeu_si128((__m128i*)output, _mm256_castsi256_si128(result));
      _mm_storeu_si64(output + 16, _mm256_extracti128_si256(result, 1));
    }
  }

  // Reads four bytes to either side of the pixels, and writes up to four beyond the results.
  void thirty_two(uint8_t* output, const uint8_t* input) const {
    prefetch_ahead<96>(input), prefetch_ahead<32 * kOutputs>(output);
    __m256i results[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; ++i) {
      results[i] = mix(_mm256_loadu_si256((const __m256i*)(input + 24 * i - 4)));
      if constexpr (kOutputs == 3)
        _mm256_storeu2_m128i((__m128i*)(output + 24 * i + 12), (__m128i*)(output + 24 * i), results[i]);
    }
    if constexpr (kOutputs == 1)
      _mm256_storeu_si256((__m256i*)output, pack(results[0], results[1], results[2], results[3]));
  }

  Floats weights_[kRows][4];
};
