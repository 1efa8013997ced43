// Blocks stay in the order of the file, since a permutation of bytes is cheap.

constexpr auto kLayout = make_layout([](int i) { return i; });
inline Lanes place(Lanes coefficients) { return coefficients; }

// Picks 32 of a block's coefficients. `place(i)` is where word i is to come from, in the order of rows.
struct Selection {
  template <class Place>
  consteval explicit Selection(Place place)
      : bytes([&](int i) { return 2 * (std::ranges::find(kZigzag, place(i / 2)) - kZigzag.begin()) + i % 2; }) {
    for (int i = 0; i < 64; ++i) from_second |= uint64_t{bytes.values[i] >= 64} << i;
  }
  __m512i operator()(const void* block) const {
    const __m512i first = _mm512_permutexvar_epi8(bytes, _mm512_loadu_si512(block));
    return _mm512_mask_permutexvar_epi8(first, from_second, bytes,
                                        _mm512_loadu_si512(static_cast<const __m512i*>(block) + 1));
  }

  Constant<uint8_t> bytes;
  uint64_t from_second = 0;
};

inline void put_in_rows(int16_t* output, const int16_t* block) {
  static constexpr Selection kUpper([](int i) { return i; }), kLower([](int i) { return 32 + i; });
  store_vector(output, kUpper(block)), store_vector(output + 32, kLower(block));
}

// For the even columns or the odd ones: quarter p holds the rows kOrder[2p] and kOrder[2p + 1], in four pairs.
template <int kOdd>
constexpr auto kColumnPlace = [](int i) { return kOrder[i / 8 * 2 + i % 2] * 8 + kOrder[4 * kOdd + i / 2 % 4]; };
template <int kOdd>
constexpr Selection kColumns(kColumnPlace<kOdd>);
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
  const __m512i even_steps = kColumns<0>(steps), odd_steps = kColumns<1>(steps);
  __m512i magnitudes = _mm512_setzero_si512();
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
