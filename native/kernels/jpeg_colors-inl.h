// From rows of luma and chroma to RGB, with libjpeg's rounding.

constexpr int kPixelsInStep = sizeof(Vector);

// Of one step's pixels, in 16 bits each.
struct Samples {
  Vector even, odd;
};

struct Colors {
  Vector red, green, blue;
};

#if defined(STOKER_TARGET_AVX512)

// Word i is sample i, then sample i + kNeighbour.
template <int kNeighbour>
inline Vector load_pairs(const uint8_t* row) {
  static constexpr Constant<uint8_t> kPairs([](int i) { return i / 2 + 1 + (i % 2 ? kNeighbour : 0); });
  return _mm512_permutexvar_epi8(kPairs, load_vector(row - 1));
}

// Writes vector `kPart` of three. In each channel, 16 bytes are eight even pixels and then eight odd ones.
template <int kPart>
[[gnu::always_inline]] inline void store_interleaved(uint8_t* rgb, const Colors& channels) {
  static constexpr Constant<uint8_t> kPixels([](int i) {
    const int pixel = (64 * kPart + i) / 3;
    return pixel / 16 * 16 + pixel % 2 * 8 + pixel % 16 / 2;
  });
  constexpr uint64_t kThirds = 0x9249249249249249;
  Vector part = _mm512_permutexvar_epi8(kPixels, channels.red);
  part = _mm512_mask_permutexvar_epi8(part, kThirds << (4 - kPart) % 3, kPixels, channels.green);
  store_vector(rgb + 64 * kPart,
               _mm512_mask_permutexvar_epi8(part, kThirds << (5 - kPart) % 3, kPixels, channels.blue));
}

#else

template <int kNeighbour>
inline Vector load_pairs(const uint8_t* row) {
  static constexpr Constant<uint8_t> kPairs([](int i) { return i % 16 / 2 + 1 + (i % 2 ? kNeighbour : 0); });
  return _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i*)(row + 7), (const __m128i*)(row - 1)), kPairs);
}

// Pixel p of 16 goes to byte (3p + kChannel) % 16, where it is in whichever part has it.
template <int kChannel>
constexpr Constant<uint8_t> kSpread([](int i) {
  const int pixel = (i + 16 - kChannel) * 11 % 16;
  return pixel % 2 * 8 + pixel / 2;
});
template <int kPart, int kChannel>
constexpr Constant<uint8_t> kHolds([](int i) { return (16 * kPart + i % 16) % 3 == kChannel ? 255 : 0; });

template <int kPart>
[[gnu::always_inline]] inline void store_interleaved(uint8_t* rgb, const Colors& channels) {
  Vector part = _mm256_shuffle_epi8(channels.red, kSpread<0>);
  part = _mm256_blendv_epi8(part, _mm256_shuffle_epi8(channels.green, kSpread<1>), kHolds<kPart, 1>);
  part = _mm256_blendv_epi8(part, _mm256_shuffle_epi8(channels.blue, kSpread<2>), kHolds<kPart, 2>);
  _mm256_storeu2_m128i((__m128i*)rgb + 3 + kPart, (__m128i*)rgb + kPart, part);
}

#endif

[[gnu::always_inline]] inline Vector weigh_for_green(Vector pairs) {
  const Vector weights = MM(set1_epi32)((65536 - 46802) << 16 | uint16_t(-22554));
  return MM(srai_epi32)(add_products(MM(set1_epi32)(1 << 15), pairs, weights), 16);
}

// The chroma is centred on zero. For each of its 256 values, the 15-bit factors round as libjpeg's 16-bit ones do.
[[gnu::always_inline]] inline Colors to_colors(Vector luma, Vector blue, Vector red) {
  const Vector green =
      MM(packs_epi32)(weigh_for_green(MM(unpacklo_epi16)(blue, red)), weigh_for_green(MM(unpackhi_epi16)(blue, red)));
  return {MM(add_epi16)(MM(add_epi16)(luma, red), MM(mulhrs_epi16)(red, MM(set1_epi16)(13173))),
          MM(add_epi16)(MM(sub_epi16)(luma, red), green),
          MM(add_epi16)(MM(add_epi16)(luma, blue), MM(mulhrs_epi16)(blue, MM(set1_epi16)(25297)))};
}

[[gnu::always_inline]] inline void store_pixels(uint8_t* rgb, const Samples& luma, const Samples& blue,
                                                const Samples& red) {
  const Colors even = to_colors(luma.even, blue.even, red.even), odd = to_colors(luma.odd, blue.odd, red.odd);
  const Colors channels{MM(packus_epi16)(even.red, odd.red), MM(packus_epi16)(even.green, odd.green),
                        MM(packus_epi16)(even.blue, odd.blue)};
  store_interleaved<0>(rgb, channels), store_interleaved<1>(rgb, channels), store_interleaved<2>(rgb, channels);
}

inline Samples load_samples(const uint8_t* row) {
  const Vector bytes = load_vector(row);
  return {bytes & MM(set1_epi16)(255), MM(srli_epi16)(bytes, 8)};
}

inline Samples load_chroma(const uint8_t* row) {
  const Samples samples = load_samples(row);
  const Vector centre = MM(set1_epi16)(128);
  return {MM(sub_epi16)(samples.even, centre), MM(sub_epi16)(samples.odd, centre)};
}

void convert(uint8_t* rgb, const uint8_t* luma, const uint8_t* blue, const uint8_t* red, int64_t width) {
  for (int64_t x = 0; x < width; x += kPixelsInStep)
    store_pixels(rgb + 3 * x, load_samples(luma + x), load_chroma(blue + x), load_chroma(red + x));
}

// Weighs the four nearest samples by 9, 3, 3 and 1.
template <int kNeighbour>
[[gnu::always_inline]] inline Vector interpolate(const uint8_t* row, int64_t far, int rounding) {
  const Vector sum = MM(add_epi16)(MM(maddubs_epi16)(load_pairs<kNeighbour>(row), MM(set1_epi16)(0x0309)),
                                   MM(maddubs_epi16)(load_pairs<kNeighbour>(row + far), MM(set1_epi16)(0x0103)));
  return MM(srai_epi16)(MM(add_epi16)(sum, MM(set1_epi16)(int16_t(rounding - 16 * 128))), 4);
}

void upsample_and_convert(uint8_t* rgb, const uint8_t* luma, const uint8_t* blue, const uint8_t* red, int64_t far,
                          bool half_height, int64_t width) {
  const int even = half_height ? 8 : 4, odd = half_height ? 7 : 8;
  for (int64_t x = 0; x < width; x += kPixelsInStep, blue += kPixelsInStep / 2, red += kPixelsInStep / 2) {
    store_pixels(rgb + 3 * x, load_samples(luma + x),
                 {interpolate<-1>(blue, far, even), interpolate<1>(blue, far, odd)},
                 {interpolate<-1>(red, far, even), interpolate<1>(red, far, odd)});
  }
}
