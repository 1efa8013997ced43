// The weighted sum of vectors of bytes. No instruction multiplies by 23 bits, so `pack_weights` splits each weight.
// `sum_taps` reads `get(k)` up to the padded support at most. A kSupport other than 0 is the support.

#if defined(STOKER_TARGET_AVX512) || defined(STOKER_TARGET_AVX2)

// Makes signed digits of each weight, whose sign bits `bias` marks, and puts the bytes of each four in `order`.
inline void split_weights(int32_t* weights, int64_t count, __m128i bias, __m128i order) {
  for (auto* group = (__m128i*)weights; group < (__m128i*)(weights + count); ++group)
    _mm_storeu_si128(group, _mm_shuffle_epi8(_mm_xor_si128(_mm_add_epi32(_mm_loadu_si128(group), bias), bias), order));
}

#endif

#if defined(STOKER_TARGET_AVX512)

constexpr int kTapsAtOnce = 4;

// Three signed bytes each: a group's low ones, its middle ones, and its high ones.
void pack_weights(int32_t* weights, int64_t count) {
  const __m128i order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  split_weights(weights, count, _mm_set1_epi32(0x8080), order);
}

template <int kGroups, class Get>
[[gnu::always_inline]] inline void add_groups(__m512i (&sums)[4], const Get& get, const int32_t* weights, int64_t k,
                                              __m512i start) {
  __m512i quads[kGroups][4];
#pragma GCC unroll 2
  for (int g = 0; g < kGroups; ++g) {
    const Bytes a = get(k + 4 * g), b = get(k + 4 * g + 1), c = get(k + 4 * g + 2), d = get(k + 4 * g + 3);
    const Bytes ac[2] = {interleave_low(a, c), interleave_high(a, c)};
    const Bytes bd[2] = {interleave_low(b, d), interleave_high(b, d)};
    for (int half = 0; half < 2; ++half) {
      quads[g][2 * half] = __m512i(interleave_low(ac[half], bd[half]));
      quads[g][2 * half + 1] = __m512i(interleave_high(ac[half], bd[half]));
    }
  }
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    sums[i] = start;
#pragma GCC unroll 3
    for (int digit = 2; digit >= 0; --digit) {
      for (int g = 0; g < kGroups; ++g)
        sums[i] = _mm512_dpbusd_epi32(sums[i], quads[g][i], _mm512_set1_epi32(weights[k + 4 * g + digit]));
      if (digit) sums[i] = _mm512_slli_epi32(sums[i], 8);
    }
  }
}

template <int kSupport, class Get>
[[gnu::always_inline]] inline Bytes sum_taps(const Get& get, const int32_t* weights, int64_t support) {
  __m512i sums[4], more[4];
  add_groups<kSupport == 4 ? 1 : 2>(sums, get, weights, 0, _mm512_set1_epi32(1 << (kFixedBits - 17)));
  for (int64_t k = 8; !kSupport && k < support; k += 4) {
    add_groups<1>(more, get, weights, k, _mm512_setzero_si512());
    for (int i = 0; i < 4; ++i) sums[i] = _mm512_add_epi32(sums[i], more[i]);
  }
  for (__m512i& sum : sums) sum = _mm512_srai_epi32(sum, kFixedBits);
  return Bytes(_mm512_packus_epi16(_mm512_packs_epi32(sums[0], sums[1]), _mm512_packs_epi32(sums[2], sums[3])));
}

#elif defined(STOKER_TARGET_AVX2)

constexpr int kTapsAtOnce = 2;

// For each two: their low 16 bits, signed, and then their high bytes, twice.
void pack_weights(int32_t* weights, int64_t count) {
  const __m128i order = _mm_setr_epi8(0, 1, 4, 5, 2, 6, 2, 6, 8, 9, 12, 13, 10, 14, 10, 14);
  split_weights(weights, count, _mm_set1_epi32(0x8000), order);
}

template <int kSupport, class Get>
[[gnu::always_inline]] inline Bytes sum_taps(const Get& get, const int32_t* weights, int64_t support) {
  __m256i low[4] = {}, high[2] = {};
#pragma GCC unroll 4
  for (int64_t k = 0; k < (kSupport ? kSupport : support); k += 2) {
    const Bytes a = get(k), b = get(k + 1), pairs[2] = {interleave_low(a, b), interleave_high(a, b)};
    const __m256i lows = _mm256_set1_epi32(weights[k]), highs = _mm256_set1_epi32(weights[k + 1]);
    for (int half = 0; half < 2; ++half) {
      const __m256i first = __m256i(interleave_low(pairs[half], Bytes{}));
      const __m256i second = __m256i(interleave_high(pairs[half], Bytes{}));
      high[half] = _mm256_add_epi16(high[half], _mm256_maddubs_epi16(__m256i(pairs[half]), highs));
      low[2 * half] = _mm256_add_epi32(low[2 * half], _mm256_madd_epi16(first, lows));
      low[2 * half + 1] = _mm256_add_epi32(low[2 * half + 1], _mm256_madd_epi16(second, lows));
    }
  }
  const auto levels = [&](int half) {
    const __m256i carried =
        _mm256_packs_epi32(_mm256_srai_epi32(low[2 * half], 16), _mm256_srai_epi32(low[2 * half + 1], 16));
    // A rounding shift by the bits that are left.
    return _mm256_mulhrs_epi16(_mm256_add_epi16(high[half], carried), _mm256_set1_epi16(1 << (31 - kFixedBits)));
  };
  return Bytes(_mm256_packus_epi16(levels(0), levels(1)));
}

#else

constexpr int kTapsAtOnce = 1;

// The high 16 bits make up for the sign of the low ones.
void pack_weights(int32_t* weights, int64_t count) {
  for (int64_t i = 0; i < count; ++i) weights[i] = (weights[i] + 0x8000) ^ 0x8000;
}

#if defined(STOKER_TARGET_NEON)

template <int kSupport, class Get>
[[gnu::always_inline]] inline Bytes sum_taps(const Get& get, const int32_t* weights, int64_t support) {
  int32x4_t low[4] = {};
  int16x8_t high[2] = {};
#pragma GCC unroll 8
  for (int64_t k = 0; k < (kSupport ? kSupport : support); ++k) {
    const int16x4_t weight = vreinterpret_s16_s32(vld1_dup_s32(weights + k));
    const Bytes bytes = get(k);
    const int16x8_t words[2] = {int16x8_t(interleave_low(bytes, Bytes{})), int16x8_t(interleave_high(bytes, Bytes{}))};
    for (int half = 0; half < 2; ++half) {
      high[half] = vmlaq_lane_s16(high[half], words[half], weight, 1);
      low[2 * half] = vmlal_lane_s16(low[2 * half], vget_low_s16(words[half]), weight, 0);
      low[2 * half + 1] = vmlal_high_lane_s16(low[2 * half + 1], words[half], weight, 0);
    }
  }
  const auto levels = [&](int half) {
    const int16x8_t carried = vuzp2q_s16(int16x8_t(low[2 * half]), int16x8_t(low[2 * half + 1]));
    return vqrshrun_n_s16(vaddq_s16(high[half], carried), kFixedBits - 16);
  };
  return Bytes(vcombine_u8(levels(0), levels(1)));
}

#else

template <int kSupport, class Get>
[[gnu::always_inline]] inline Bytes sum_taps(const Get& get, const int32_t* weights, int64_t support) {
  // The sum's two halves. The carries out of the low one are counted, since 16-bit lanes are the most and the fastest.
  uint16_t low[kWidth] = {}, high[kWidth] = {};
  uint8_t bytes[kWidth];
  for (int64_t k = 0; k < (kSupport ? kSupport : support); ++k) {
    uint16_t halves[2];
    std::memcpy(halves, weights + k, sizeof halves);
    const uint16_t lows = halves[0], highs = halves[1] - (lows >> 15);
    store_whole(bytes, get(k));
#pragma GCC unroll 1
    for (int i = 0; i < kWidth; ++i) {
      const uint16_t level = bytes[i], product = uint16_t(level * lows);
      low[i] += product;
      high[i] += uint16_t(level * highs) + uint16_t(uint32_t(level) * lows >> 16) + (low[i] < product);
    }
  }
#pragma GCC unroll 1
  for (int i = 0; i < kWidth; ++i)
    bytes[i] = uint8_t(std::clamp<int16_t>(int16_t(high[i] + (1 << (kFixedBits - 17))) >> (kFixedBits - 16), 0, 255));
  return load_whole(bytes);
}

#endif
#endif
