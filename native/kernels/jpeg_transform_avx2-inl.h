// A block is four vectors. Vector p has the rows kOrder[2p] and kOrder[2p + 1], in a pair for each column of kOrder.

constexpr int find_in_order(int frequency) { return int(std::ranges::find(kOrder, frequency) - kOrder); }
constexpr int place_of(int position) {
  const int row = find_in_order(position / 8);
  return row / 2 * 16 + find_in_order(position % 8) * 2 + row % 2;
}
constexpr auto kLayout = make_layout([](int i) { return place_of(kZigzag[i]); });

// Byte b of lane i is what turns coefficient 32 kHalf + 8b + i into its place.
template <int kHalf>
constexpr Constant<uint8_t> kChanges([](int i) {
  const int coefficient = 32 * kHalf + i % 4 * 8 + i / 4;
  return coefficient ^ kLayout[coefficient];
});

inline Lanes place(Lanes coefficients) {
  const auto first = Lanes(_mm256_permutevar8x32_epi32(kChanges<0>, Vector(coefficients)));
  const auto second = Lanes(_mm256_permutevar8x32_epi32(kChanges<1>, Vector(coefficients)));
  return coefficients ^ (select(coefficients << 26, second, first) >> (coefficients & 24) & 63);
}

inline void put_in_rows(int16_t* output, const int16_t* block) {
  static constexpr Constant<uint32_t> kColumns([](int i) { return find_in_order(i); });
  static constexpr Constant<uint8_t> kApart([](int i) { return i % 8 / 2 * 4 + i % 16 / 8 * 2 + i % 2; });
  for (int p = 0; p < 4; ++p) {
    const Vector halves =
        _mm256_shuffle_epi8(_mm256_permutevar8x32_epi32(load_vector(block + 16 * p), kColumns), kApart);
    _mm256_storeu2_m128i((__m128i*)output + kOrder[2 * p + 1], (__m128i*)output + kOrder[2 * p],
                         _mm256_permute4x64_epi64(halves, 0b11'01'10'00));
  }
}

[[gnu::always_inline]] inline Vector weigh(const Vector* pairs, int output, int pair) {
  const int* weights = kBasis[output] + 2 * pair;
  return _mm256_madd_epi16(pairs[pair], Vector(each(uint32_t(weights[1]) << 16 | uint16_t(weights[0]))));
}

// One pass, in each lane. In a half of vector i are four lanes' outputs 2i, then their outputs 2i + 1.
template <int kShift, int kOffset>
[[gnu::always_inline]] inline void transform_lanes(Vector* packed, const Vector* pairs) {
  Vector outputs[8];
#pragma GCC unroll 4
  for (int i = 0; i < 4; ++i) {
    const int same = std::min(i, 3 - i);  // whose even weights differ only in sign
    const Lanes first = Lanes(weigh(pairs, same, 0)) + ((2 * kOffset + 1) << (kShift - 1)),
                second = Lanes(weigh(pairs, same, 1));
    const Lanes even = i == same ? first + second : first - second;
    const Lanes odd = Lanes(weigh(pairs, i, 2)) + Lanes(weigh(pairs, i, 3));
    outputs[i] = _mm256_srai_epi32(Vector(even + odd), kShift);
    outputs[7 - i] = _mm256_srai_epi32(Vector(even - odd), kShift);
  }
  for (int i = 0; i < 4; ++i) packed[i] = _mm256_packs_epi32(outputs[2 * i], outputs[2 * i + 1]);
}

// From what a pass gives to what it takes.
[[gnu::always_inline]] inline void transpose_pairs(Vector* pairs, const Vector* packed) {
  const auto a = __m256(packed[0]), b = __m256(packed[1]), c = __m256(packed[2]), d = __m256(packed[3]);
  const __m256 upper[] = {_mm256_shuffle_ps(a, b, 0b10'00'10'00), _mm256_shuffle_ps(a, b, 0b11'01'11'01)};
  const __m256 lower[] = {_mm256_shuffle_ps(c, d, 0b10'00'10'00), _mm256_shuffle_ps(c, d, 0b11'01'11'01)};
  for (int i = 0; i < 2; ++i) {
    pairs[i] = Vector(_mm256_permute2f128_ps(upper[i], lower[i], 0x20));
    pairs[i + 2] = Vector(_mm256_permute2f128_ps(upper[i], lower[i], 0x31));
  }
}

// Vector i gets the rows 2i and 2i + 1, then the rows four below them.
[[gnu::always_inline]] inline void pack_rows(Vector* rows, const Vector* packed) {
  static constexpr Constant<uint8_t> kTransposed([](int i) { return i % 4 * 4 + i % 16 / 4; });
  const Vector left = _mm256_shuffle_epi8(_mm256_packus_epi16(packed[0], packed[1]), kTransposed);
  const Vector right = _mm256_shuffle_epi8(_mm256_packus_epi16(packed[2], packed[3]), kTransposed);
  rows[0] = _mm256_unpacklo_epi32(left, right), rows[1] = _mm256_unpackhi_epi32(left, right);
}

bool transform(uint8_t* rows, int64_t pitch, const int16_t* const* blocks, int64_t count, const uint16_t* steps) {
  Vector magnitudes{}, work[kChunk][4], packed[4];
  for (; count > 0; count -= kChunk, blocks += kChunk, rows += 8 * kChunk) {
    const int64_t size = std::min(count, kChunk);
    for (int64_t i = 0; i < size; ++i) {
      Vector pairs[4];
      for (int p = 0; p < 4; ++p)
        pairs[p] = _mm256_mullo_epi16(load_vector(blocks[i] + 16 * p), load_vector(steps + 16 * p));
      transform_lanes<kFirstShift, 0>(packed, pairs);
      for (int p = 0; p < 4; ++p) magnitudes |= _mm256_abs_epi16(packed[p]);
      transpose_pairs(work[i], packed);
    }
    for (int64_t i = 0; i < size; ++i) transform_lanes<kSecondShift, 128>(packed, work[i]), pack_rows(work[i], packed);
    for (int64_t i = 0; i < size; i += 2) {
      for (int y = 0; y < 4; ++y) {
        const Vector left = work[i][y / 2], right = work[i + 1][y / 2];
        _mm256_storeu2_m128i((__m128i*)(rows + 8 * i + (y + 4) * pitch), (__m128i*)(rows + 8 * i + y * pitch),
                             y % 2 ? _mm256_unpackhi_epi64(left, right) : _mm256_unpacklo_epi64(left, right));
      }
    }
  }
  return _mm256_testz_si256(magnitudes, _mm256_set1_epi16(-kSafeBound));
}
