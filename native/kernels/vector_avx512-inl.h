// What AVX-512 kernels share, beyond AVX2's eight floats.

#include "kernels/vector_avx2-inl.h"

// The mask of the first `count` lanes, for a count of 0 to 255.
inline uint64_t first_lanes(int64_t count) { return _bzhi_u64(~uint64_t(0), unsigned(count)); }

// These two touch only `count` bytes, of at most 64.
inline __m512i load_bytes(const void* source, int64_t count) {
  return _mm512_maskz_loadu_epi8(first_lanes(count), source);
}
inline void store_bytes(void* target, __m512i bytes, int64_t count) {
  _mm512_mask_storeu_epi8(target, first_lanes(count), bytes);
}

// Byte `i` of the result is `function(i)`, for use as a permutation.
template <class Function>
inline __m512i make_order(Function) {
  struct Order {
    alignas(64) uint8_t bytes[64];
  };
  static constexpr Order kOrder = [] {
    Order order{};
    for (int i = 0; i < 64; ++i) order.bytes[i] = uint8_t(Function{}(i));
    return order;
  }();
  return _mm512_load_si512(kOrder.bytes);
}

// The bytes that `order` names in the low byte of each 32-bit lane, as floats.
inline __m512 pick_floats(__m512i bytes, __m512i order) {
  return _mm512_cvtepi32_ps(_mm512_maskz_permutexvar_epi8(0x1111111111111111, order, bytes));
}

// Sixteen pixels of three interleaved channels.
inline void split_rgb(__m512i bytes, __m512 (&channels)[3]) {
  const __m512i red = make_order([](int i) { return i / 4 * 3; });
  for (int c = 0; c < 3; ++c) channels[c] = pick_floats(bytes, _mm512_add_epi32(red, _mm512_set1_epi32(c)));
}

// Clamps three channels to bytes, and interleaves them in the first 48.
inline __m512i join_rgb(__m512i red, __m512i green, __m512i blue) {
  // RRRR GGGG BBBB BBBB in each quarter
  const __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32(red, green), _mm512_packs_epi32(blue, blue));
  return _mm512_permutexvar_epi8(make_order([](int i) { return i / 12 * 16 + i % 3 * 4 + i % 12 / 3; }), bytes);
}

// Clamps four vectors to bytes, which stay in order.
inline __m512i join_bytes(__m512i a, __m512i b, __m512i c, __m512i d) {
  const __m512i bytes = _mm512_packus_epi16(_mm512_packs_epi32(a, b), _mm512_packs_epi32(c, d));
  return _mm512_permutexvar_epi32(_mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), bytes);
}

inline __m512i round_for_bytes(__m512 values) {
  return _mm512_cvttps_epi32(_mm512_add_ps(_mm512_min_ps(_mm512_set1_ps(255), values), _mm512_set1_ps(kAlmostHalf)));
}

inline void store(float* target, __m512 values) { _mm512_storeu_ps(target, values); }

inline void load_rgb(const uint8_t* source, __m512 (&channels)[3]) { split_rgb(load_bytes(source, 48), channels); }

inline void store_rgb(uint8_t* target, const __m512 (&channels)[3]) {
  store_bytes(target,
              join_rgb(round_for_bytes(channels[0]), round_for_bytes(channels[1]), round_for_bytes(channels[2])), 48);
}
