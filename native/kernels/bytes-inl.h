// A vector of bytes as wide as the instruction set's, in lanes of 16.

#if defined(STOKER_TARGET_AVX512)
constexpr int kWidth = 64;
#elif defined(STOKER_TARGET_AVX2)
constexpr int kWidth = 32;
#else
constexpr int kWidth = 16;
#endif
using Bytes = uint8_t __attribute__((vector_size(kWidth)));
typedef uint8_t StoredBytes __attribute__((vector_size(kWidth), aligned(1), may_alias));

inline Bytes load_whole(const uint8_t* source) { return *reinterpret_cast<const StoredBytes*>(source); }
inline void store_whole(uint8_t* target, Bytes bytes) { *reinterpret_cast<StoredBytes*>(target) = bytes; }

// These two touch only `count` bytes, of at most kWidth.
#if defined(STOKER_TARGET_AVX512)
inline Bytes load_part(const uint8_t* source, int64_t count) { return Bytes(load_bytes(source, count)); }
inline void store_part(uint8_t* target, Bytes bytes, int64_t count) { store_bytes(target, __m512i(bytes), count); }
#else
inline Bytes load_part(const uint8_t* source, int64_t count) {
  Bytes bytes = {};
  std::memcpy(&bytes, source, count);
  return bytes;
}
inline void store_part(uint8_t* target, Bytes bytes, int64_t count) { std::memcpy(target, &bytes, count); }
#endif

// In each lane, interleave_low gives a0 b0 a1 b1 ... a7 b7, and interleave_high a8 b8 ... a15 b15.
// load_lanes reads lane `i` at `source(i)`.
#if defined(STOKER_TARGET_AVX512)

inline Bytes interleave_low(Bytes a, Bytes b) { return Bytes(_mm512_unpacklo_epi8(__m512i(a), __m512i(b))); }
inline Bytes interleave_high(Bytes a, Bytes b) { return Bytes(_mm512_unpackhi_epi8(__m512i(a), __m512i(b))); }

template <class Source>
inline Bytes load_lanes(const Source& source) {
  const auto lane = [&](int i) { return _mm_loadu_si128((const __m128i*)source(i)); };
  const __m512i half = _mm512_inserti32x4(_mm512_castsi128_si512(lane(0)), lane(1), 1);
  return Bytes(_mm512_inserti32x4(_mm512_inserti32x4(half, lane(2), 2), lane(3), 3));
}

#elif defined(STOKER_TARGET_AVX2)

inline Bytes interleave_low(Bytes a, Bytes b) { return Bytes(_mm256_unpacklo_epi8(__m256i(a), __m256i(b))); }
inline Bytes interleave_high(Bytes a, Bytes b) { return Bytes(_mm256_unpackhi_epi8(__m256i(a), __m256i(b))); }

template <class Source>
inline Bytes load_lanes(const Source& source) {
  return Bytes(_mm256_loadu2_m128i((const __m128i*)source(1), (const __m128i*)source(0)));
}

#else

#if defined(__clang__)
#define STOKER_SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define STOKER_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, Bytes{__VA_ARGS__})
#endif
inline Bytes interleave_low(Bytes a, Bytes b) {
  return STOKER_SHUFFLE(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
inline Bytes interleave_high(Bytes a, Bytes b) {
  return STOKER_SHUFFLE(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31);
}
#undef STOKER_SHUFFLE

template <class Source>
inline Bytes load_lanes(const Source& source) {
  return load_whole(source(0));
}

#endif

// In each lane, byte j of `get(i)` becomes byte i of what `put(j, bytes)` receives, for i and j up to 16.
template <class Get, class Put>
[[gnu::always_inline]] inline void transpose_lanes(const Get& get, const Put& put) {
  Bytes rows[16], mixed[16];
#pragma GCC unroll 16
  for (int i = 0; i < 16; ++i) rows[i] = get(i);
#pragma GCC unroll 4
  for (int round = 0; round < 4; ++round) {
#pragma GCC unroll 8
    for (int i = 0; i < 8; ++i)
      mixed[2 * i] = interleave_low(rows[i], rows[i + 8]), mixed[2 * i + 1] = interleave_high(rows[i], rows[i + 8]);
#pragma GCC unroll 16
    for (int i = 0; i < 16; ++i) rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < 16; ++i) put(i, rows[i]);
}
