// Eight floats in AVX2. vector_portable-inl.h defines what each function means.

using Floats = __m256;

inline float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
inline Floats broadcast(float value) { return _mm256_set1_ps(value); }
inline Floats reverse_lanes(Floats v) { return _mm256_permutevar8x32_ps(v, _mm256_setr_epi32(7, 6, 5, 4, 3, 2, 1, 0)); }

inline Floats load(const float* source) { return _mm256_loadu_ps(source); }
inline Floats load(const uint8_t* source) { return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(_mm_loadu_si64(source))); }
inline Floats load(const Half* source) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)source)); }

// At most 255. Negative values and not-a-number come out negative, and packing then clamps them to zero.
inline __m256i round_for_bytes(Floats values) {
  return _mm256_cvttps_epi32(_mm256_add_ps(_mm256_min_ps(broadcast(255), values), broadcast(kAlmostHalf)));
}

// In each half: a0-a3 b0-b3 c0-c3 d0-d3 in the low one, lanes 4-7 of each in the high one.
inline __m256i pack_bytes(Floats a, Floats b, Floats c, Floats d) {
  return _mm256_packus_epi16(_mm256_packs_epi32(round_for_bytes(a), round_for_bytes(b)),
                             _mm256_packs_epi32(round_for_bytes(c), round_for_bytes(d)));
}

inline void store(float* target, Floats values) { _mm256_storeu_ps(target, values); }

inline void store(uint8_t* target, Floats values) {
  const __m256i integers = round_for_bytes(values);
  const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(integers), _mm256_extracti128_si256(integers, 1));
  _mm_storeu_si64(target, _mm_packus_epi16(words, words));
}

inline void store(Half* target, Floats values) {
  _mm_storeu_si128((__m128i*)target, _mm256_cvtps_ph(values, _MM_FROUND_TO_NEAREST_INT));
}

inline void load_rgb(const uint8_t* source, Floats (&channels)[3]) {
  // Low half: bytes 0-15, with pixels 0-3 from its byte 0. High half: bytes 8-23, with pixels 4-7 from its byte 4.
  const __m256i bytes = _mm256_loadu2_m128i((const __m128i*)(source + 8), (const __m128i*)source);
  const __m256i red = _mm256_or_si256(_mm256_setr_epi32(0, 3, 6, 9, 4, 7, 10, 13), _mm256_set1_epi32(-256));
  for (int c = 0; c < 3; ++c)
    channels[c] = _mm256_cvtepi32_ps(_mm256_shuffle_epi8(bytes, _mm256_add_epi32(red, _mm256_set1_epi32(c))));
}

inline void store_rgb(uint8_t* target, const Floats (&channels)[3]) {
  // RRRR GGGG BBBB BBBB -> RGB RGB RGB RGB ---- in each half; then the gap between the halves is closed.
  const __m128i order = _mm_setr_epi8(0, 4, 8, 1, 5, 9, 2, 6, 10, 3, 7, 11, -1, -1, -1, -1);
  __m256i bytes = pack_bytes(channels[0], channels[1], channels[2], channels[2]);
  bytes = _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order));
  bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
  _mm_storeu_si128((__m128i*)target, _mm256_castsi256_si128(bytes));
  _mm_storeu_si64(target + 16, _mm256_extracti128_si256(bytes, 1));
}

inline void transpose(Floats (&rows)[8]) {
  Floats quads[8];
  for (int i = 0; i < 8; i += 4) {
    // a0 b0 a1 b1 and c0 d0 c1 d1 -> a0 b0 c0 d0 and a1 b1 c1 d1, in each half
    const Floats ab01 = _mm256_unpacklo_ps(rows[i], rows[i + 1]), ab23 = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    const Floats cd01 = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
    const Floats cd23 = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
    quads[i] = _mm256_shuffle_ps(ab01, cd01, 0x44);
    quads[i + 1] = _mm256_shuffle_ps(ab01, cd01, 0xee);
    quads[i + 2] = _mm256_shuffle_ps(ab23, cd23, 0x44);
    quads[i + 3] = _mm256_shuffle_ps(ab23, cd23, 0xee);
  }
  for (int i = 0; i < 4; ++i) {
    rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
    rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
  }
}

inline void store_transposed(uint8_t* const* rows, int64_t column, const float* vectors) {
  // Each half of a group holds four rows (0-3 low, 4-7 high) of four columns, a row in each 32-bit lane.
  const __m128i by_row = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  __m256i groups[4];
  for (int g = 0; g < 4; ++g) {
    const float* v = vectors + 32 * g;
    groups[g] = _mm256_shuffle_epi8(pack_bytes(load(v), load(v + 8), load(v + 16), load(v + 24)),
                                    _mm256_broadcastsi128_si256(by_row));
  }
  // A 4 x 4 transposition of those lanes joins each row's sixteen bytes.
  const __m256i ab01 = _mm256_unpacklo_epi32(groups[0], groups[1]), ab23 = _mm256_unpackhi_epi32(groups[0], groups[1]);
  const __m256i cd01 = _mm256_unpacklo_epi32(groups[2], groups[3]), cd23 = _mm256_unpackhi_epi32(groups[2], groups[3]);
  const __m256i joined[4] = {_mm256_unpacklo_epi64(ab01, cd01), _mm256_unpackhi_epi64(ab01, cd01),
                             _mm256_unpacklo_epi64(ab23, cd23), _mm256_unpackhi_epi64(ab23, cd23)};
  for (int r = 0; r < 4; ++r)
    _mm256_storeu2_m128i((__m128i*)(rows[r + 4] + column), (__m128i*)(rows[r] + column), joined[r]);
}
