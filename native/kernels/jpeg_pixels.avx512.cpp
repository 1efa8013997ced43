// clang-format off
#include "kernels/jpeg.h"
#include "kernels/isa_begin.h"
// clang-format on

template <class T>
struct alignas(64) Constant {
  static constexpr int kCount = 64 / sizeof(T);

  template <class Function>
  consteval explicit Constant(Function element) {
    for (int i = 0; i < kCount; ++i) values[i] = T(element(i));
  }
  operator __m512i() const { return _mm512_load_si512(values); }

  T values[kCount]{};
};

// Picks 32 of a block's coefficients. `place(i)` is where word i is to come from, in the order of rows.
struct Selection {
  template <class Place>
  consteval explicit Selection(Place place)
      : bytes([&](int i) { return 2 * (std::ranges::find(kZigzag, place(i / 2)) - kZigzag.begin()) + i % 2; }) {
    for (int i = 0; i < 64; ++i) from_second |= uint64_t{bytes.values[i] >= 64} << i;
  }
  __m512i operator()(const int16_t* block) const {
    const __m512i first = _mm512_permutexvar_epi8(bytes, _mm512_loadu_si512(block));
    return _mm512_mask_permutexvar_epi8(first, from_second, bytes, _mm512_loadu_si512(block + 32));
  }

  Constant<uint8_t> bytes;
  uint64_t from_second = 0;
};

void unzigzag(int16_t* const* outputs, const int16_t* blocks, int count) {
  static constexpr Selection kUpper([](int i) { return i; }), kLower([](int i) { return 32 + i; });
  for (int i = 0; i < count; ++i) {
    _mm512_storeu_si512(outputs[i], kUpper(blocks + 64 * i));
    _mm512_storeu_si512(outputs[i] + 32, kLower(blocks + 64 * i));
  }
}

// Each pass of libjpeg's accurate transform rounds only at its end, so it equals a product with this matrix. Row i
// gives output i from the frequencies in kOrder. Output 7 - i subtracts the odd frequencies instead.
constexpr int kOrder[8] = {0, 4, 2, 6, 1, 3, 5, 7};
constexpr int kBasis[4][8] = {{8192, 8192, 10703, 4433, 11363, 9633, 6437, 2260},
                              {8192, -8192, 4433, -10704, 9633, -2259, -11362, -6436},
                              {8192, -8192, -4433, 10704, 6437, -11362, 2261, 9633},
                              {8192, 8192, -10703, -4433, 2260, -6436, 9633, -11363}};
constexpr int kFirstShift = 11, kSecondShift = 18;
// The first pass gives up to about 4096 for an image. Below this, none of libjpeg-turbo's 16-bit sums overflows.
constexpr int kSafeBound = 8192;

// For the even columns or the odd ones: quarter p holds the rows kOrder[2p] and kOrder[2p + 1], in four pairs.
template <int kOdd>
constexpr auto kColumnPlace = [](int i) { return kOrder[i / 8 * 2 + i % 2] * 8 + kOrder[4 * kOdd + i / 2 % 4]; };
template <int kOdd>
constexpr Selection kColumns(kColumnPlace<kOdd>);
template <int kOdd>
constexpr Constant<uint16_t> kStepColumns(kColumnPlace<kOdd>);
// Quarter r makes row r.
template <int kPair>
constexpr Constant<int16_t> kColumnWeights([](int i) { return kBasis[i / 8][2 * kPair + i % 2]; });
// Every 64 bits hold a row's four even or odd frequencies, and make its outputs kFirst and kFirst + 1.
template <int kFirst, int kOdd, int kSwapped>
constexpr Constant<int16_t> kRowWeights([](int i) {
  return kBasis[kFirst + i / 2 % 2][4 * kOdd + (i % 4 ^ 2 * kSwapped)];
});

// Quarter r of the result is four columns of row r, then of row 7 - r.
[[gnu::always_inline]] inline __m512i transform_columns(const __m512i& columns) {
  // From memory, where a broadcast needs no shuffle.
  const auto* pairs = reinterpret_cast<const __m128i*>(&columns);
  __m512i even = _mm512_set1_epi32(1 << (kFirstShift - 1));
  even = _mm512_dpwssd_epi32(even, _mm512_broadcast_i32x4(pairs[0]), kColumnWeights<0>);
  even = _mm512_dpwssd_epi32(even, _mm512_broadcast_i32x4(pairs[1]), kColumnWeights<1>);
  __m512i odd = _mm512_madd_epi16(_mm512_broadcast_i32x4(pairs[2]), kColumnWeights<2>);
  odd = _mm512_dpwssd_epi32(odd, _mm512_broadcast_i32x4(pairs[3]), kColumnWeights<3>);
  return _mm512_packs_epi32(_mm512_srai_epi32(_mm512_add_epi32(even, odd), kFirstShift),
                            _mm512_srai_epi32(_mm512_sub_epi32(even, odd), kFirstShift));
}

// Quarter r of the result: columns kFirst and kFirst + 1 of rows r and 7 - r, then the columns that mirror them.
template <int kFirst>
[[gnu::always_inline]] inline __m512i transform_rows(__m512i evens, __m512i odds) {
  __m512i even = _mm512_set1_epi32((1 << (kSecondShift - 1)) + (128 << kSecondShift));
  even = _mm512_dpwssd_epi32(even, evens, kRowWeights<kFirst, 0, 0>);
  even = _mm512_dpwssd_epi32(even, _mm512_shuffle_epi32(evens, _MM_PERM_CDAB), kRowWeights<kFirst, 0, 1>);
  __m512i odd = _mm512_madd_epi16(odds, kRowWeights<kFirst, 1, 0>);
  odd = _mm512_dpwssd_epi32(odd, _mm512_shuffle_epi32(odds, _MM_PERM_CDAB), kRowWeights<kFirst, 1, 1>);
  return _mm512_packs_epi32(_mm512_srai_epi32(_mm512_add_epi32(even, odd), kSecondShift),
                            _mm512_srai_epi32(_mm512_sub_epi32(even, odd), kSecondShift));
}

[[gnu::always_inline]] inline __m512i finish_block(__m512i evens, __m512i odds) {
  static constexpr Constant<uint8_t> kRows([](int i) {
    const int row = i / 8, column = i % 8, r = row < 4 ? row : 7 - row, c = column < 4 ? column : 7 - column;
    return 16 * r + c / 2 * 8 + column / 4 * 4 + row / 4 * 2 + c % 2;
  });
  return _mm512_permutexvar_epi8(kRows,
                                 _mm512_packus_epi16(transform_rows<0>(evens, odds), transform_rows<2>(evens, odds)));
}

[[gnu::always_inline]] inline void store_quarters(uint8_t* first, int64_t pitch, __m512i bytes) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(first), _mm512_castsi512_si128(bytes));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(first + pitch), _mm512_extracti32x4_epi32(bytes, 1));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(first + 2 * pitch), _mm512_extracti32x4_epi32(bytes, 2));
  _mm_storeu_si128(reinterpret_cast<__m128i*>(first + 3 * pitch), _mm512_extracti32x4_epi32(bytes, 3));
}

bool transform(uint8_t* rows, int64_t pitch, const int16_t* const* blocks, int64_t count, const uint16_t* steps) {
  const __m512i upper = _mm512_loadu_si512(steps), lower = _mm512_loadu_si512(steps + 32);
  const __m512i even_steps = _mm512_permutex2var_epi16(upper, kStepColumns<0>, lower);
  const __m512i odd_steps = _mm512_permutex2var_epi16(upper, kStepColumns<1>, lower);
  __m512i magnitudes = _mm512_setzero_si512();
  // One loop for all stages would be bound by their latency.
  constexpr int64_t kChunk = 32;
  __m512i halves[2 * kChunk];
  for (; count > 0; count -= kChunk, blocks += kChunk, rows += 8 * kChunk) {
    const int64_t size = std::min(count, kChunk);
    for (int64_t i = 0; i < size; ++i) {
      halves[2 * i] = _mm512_mullo_epi16(kColumns<0>(blocks[i]), even_steps);
      halves[2 * i + 1] = _mm512_mullo_epi16(kColumns<1>(blocks[i]), odd_steps);
    }
    for (int64_t i = 0; i < 2 * size; ++i) {
      halves[i] = transform_columns(halves[i]);
      magnitudes |= _mm512_abs_epi16(halves[i]);
    }
    for (int64_t i = 0; i < size; ++i) halves[i] = finish_block(halves[2 * i], halves[2 * i + 1]);
    for (int64_t i = 0; i < size; i += 2) {
      store_quarters(rows + 8 * i, 2 * pitch, _mm512_unpacklo_epi64(halves[i], halves[i + 1]));
      store_quarters(rows + 8 * i + pitch, 2 * pitch, _mm512_unpackhi_epi64(halves[i], halves[i + 1]));
    }
  }
  return !_mm512_test_epi16_mask(magnitudes, _mm512_set1_epi16(-kSafeBound));
}

// Of 64 pixels, in 16 bits each.
struct Samples {
  __m512i even, odd;
};

inline Samples load_samples(const uint8_t* row) {
  const __m512i bytes = _mm512_loadu_si512(row);
  return {bytes & _mm512_set1_epi16(255), _mm512_srli_epi16(bytes, 8)};
}

struct Colors {
  __m512i red, green, blue;
};

[[gnu::always_inline]] inline __m512i weigh_for_green(__m512i pairs) {
  const __m512i weights = _mm512_set1_epi32((65536 - 46802) << 16 | uint16_t(-22554));
  return _mm512_srai_epi32(_mm512_dpwssd_epi32(_mm512_set1_epi32(1 << 15), pairs, weights), 16);
}

// The chroma is centred on zero. For each of its 256 values, the 15-bit factors round as libjpeg's 16-bit ones do.
[[gnu::always_inline]] inline Colors to_colors(__m512i luma, __m512i blue, __m512i red) {
  const __m512i green = _mm512_packs_epi32(weigh_for_green(_mm512_unpacklo_epi16(blue, red)),
                                           weigh_for_green(_mm512_unpackhi_epi16(blue, red)));
  return {_mm512_add_epi16(_mm512_add_epi16(luma, red), _mm512_mulhrs_epi16(red, _mm512_set1_epi16(13173))),
          _mm512_add_epi16(_mm512_sub_epi16(luma, red), green),
          _mm512_add_epi16(_mm512_add_epi16(luma, blue), _mm512_mulhrs_epi16(blue, _mm512_set1_epi16(25297)))};
}

// Writes vector `kPart` of the three that 64 pixels take, or what `bytes` leaves of it. In each channel, a quarter has
// eight even pixels and then eight odd ones.
template <int kPart>
[[gnu::always_inline]] inline void store_interleaved(uint8_t* rgb, const Colors& channels, int64_t bytes) {
  static constexpr Constant<uint8_t> kPixels([](int i) {
    const int pixel = (64 * kPart + i) / 3;
    return pixel / 16 * 16 + pixel % 2 * 8 + pixel % 16 / 2;
  });
  constexpr uint64_t kThirds = 0x9249249249249249;
  __m512i part = _mm512_permutexvar_epi8(kPixels, channels.red);
  part = _mm512_mask_permutexvar_epi8(part, kThirds << (4 - kPart) % 3, kPixels, channels.green);
  part = _mm512_mask_permutexvar_epi8(part, kThirds << (5 - kPart) % 3, kPixels, channels.blue);
  if (bytes >= 64 * (kPart + 1)) {
    _mm512_storeu_si512(rgb + 64 * kPart, part);
  } else if (bytes > 64 * kPart) {
    _mm512_mask_storeu_epi8(rgb + 64 * kPart, _bzhi_u64(~uint64_t{0}, bytes - 64 * kPart), part);
  }
}

[[gnu::always_inline]] inline void store_pixels(uint8_t* rgb, Samples luma, Samples blue, Samples red, int64_t count) {
  const Colors even = to_colors(luma.even, blue.even, red.even), odd = to_colors(luma.odd, blue.odd, red.odd);
  const Colors channels{_mm512_packus_epi16(even.red, odd.red), _mm512_packus_epi16(even.green, odd.green),
                        _mm512_packus_epi16(even.blue, odd.blue)};
  store_interleaved<0>(rgb, channels, 3 * count);
  store_interleaved<1>(rgb, channels, 3 * count);
  store_interleaved<2>(rgb, channels, 3 * count);
}

inline Samples load_chroma(const uint8_t* row) {
  const Samples samples = load_samples(row);
  const __m512i centre = _mm512_set1_epi16(128);
  return {_mm512_sub_epi16(samples.even, centre), _mm512_sub_epi16(samples.odd, centre)};
}

void convert(uint8_t* rgb, const uint8_t* luma, const uint8_t* blue, const uint8_t* red, int64_t width) {
  for (int64_t x = 0; x < width; x += 64)
    store_pixels(rgb + 3 * x, load_samples(luma + x), load_chroma(blue + x), load_chroma(red + x), width - x);
}

// Weighs the four nearest samples by 9, 3, 3 and 1. `kNeighbour` is 0 for the pixel's left one, and 2 for its right.
template <int kNeighbour>
[[gnu::always_inline]] inline __m512i interpolate(const uint8_t* row, int64_t far, int rounding) {
  static constexpr Constant<uint8_t> kPairs([](int i) { return i / 2 + (i % 2 ? kNeighbour : 1); });
  const __m512i near_pairs = _mm512_permutexvar_epi8(kPairs, _mm512_loadu_si512(row - 1));
  const __m512i far_pairs = _mm512_permutexvar_epi8(kPairs, _mm512_loadu_si512(row + far - 1));
  const __m512i sum = _mm512_add_epi16(_mm512_maddubs_epi16(near_pairs, _mm512_set1_epi16(0x0309)),
                                       _mm512_maddubs_epi16(far_pairs, _mm512_set1_epi16(0x0103)));
  return _mm512_srai_epi16(_mm512_add_epi16(sum, _mm512_set1_epi16(int16_t(rounding - 16 * 128))), 4);
}

void upsample_and_convert(uint8_t* rgb, const uint8_t* luma, const uint8_t* blue, const uint8_t* red, int64_t far,
                          bool half_height, int64_t width) {
  const int even = half_height ? 8 : 4, odd = half_height ? 7 : 8;
  for (int64_t x = 0; x < width; x += 64, blue += 32, red += 32) {
    store_pixels(rgb + 3 * x, load_samples(luma + x), {interpolate<0>(blue, far, even), interpolate<2>(blue, far, odd)},
                 {interpolate<0>(red, far, even), interpolate<2>(red, far, odd)}, width - x);
  }
}

STOKER_KERNEL_TABLE(JpegPixelKernels, jpeg_pixel_kernels, unzigzag, transform, convert, upsample_and_convert);

#include "kernels/isa_end.h"
