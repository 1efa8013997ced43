// What the JPEG kernels need of a vector, for AVX2 and AVX-512.

#if defined(STOKER_TARGET_AVX512)
using Vector = __m512i;
#define MM(name) _mm512_##name
#else
using Vector = __m256i;
#define MM(name) _mm256_##name
#endif

constexpr int kWidth = sizeof(Vector) / 4;
using Lanes = uint32_t __attribute__((vector_size(sizeof(Vector))));

inline Lanes each(uint32_t value) { return Lanes{} + value; }
inline Vector load_vector(const void* source) {
  Vector vector;
  std::memcpy(&vector, source, sizeof vector);
  return vector;
}
inline void store_vector(void* target, Vector vector) { std::memcpy(target, &vector, sizeof vector); }
// Within each 16 bytes.
inline Lanes shuffle_bytes(Lanes bytes, Vector order) { return Lanes(MM(shuffle_epi8)(Vector(bytes), order)); }

// A vector whose element i is `element(i)`.
template <class T>
struct alignas(Vector) Constant {
  static constexpr int kCount = sizeof(Vector) / sizeof(T);

  template <class Function>
  consteval explicit Constant(Function element) {
    for (int i = 0; i < kCount; ++i) values[i] = T(element(i));
  }
  operator Vector() const { return load_vector(values); }

  T values[kCount]{};
};

// A mask picks lanes. Comparisons are signed, and shifts are by 0 to 31.
#if defined(STOKER_TARGET_AVX512)

using Mask = __mmask16;

inline Mask every_lane() { return 0xFFFF; }
inline uint32_t bits_of(Mask mask) { return mask; }
inline Mask less(Mask among, Lanes a, Lanes b) { return _mm512_mask_cmplt_epi32_mask(among, Vector(a), Vector(b)); }
inline Mask at_most(Mask among, Lanes a, Lanes b) { return _mm512_mask_cmple_epi32_mask(among, Vector(a), Vector(b)); }
inline Lanes select(Mask mask, Lanes a, Lanes b) { return Lanes(_mm512_mask_mov_epi32(Vector(b), mask, Vector(a))); }
inline Lanes add_where(Mask mask, Lanes a, Lanes b) { return select(mask, a + b, a); }
inline Lanes shift_in(Lanes high, Lanes low, Lanes count) {
  return Lanes(_mm512_shldv_epi32(Vector(high), Vector(low), Vector(count)));
}
inline Vector repeat_16_bytes(const uint8_t* bytes) { return _mm512_broadcast_i32x4(_mm_loadu_epi8(bytes)); }
inline Vector add_products(Vector sums, Vector pairs, Vector weights) {
  return _mm512_dpwssd_epi32(sums, pairs, weights);
}

// The bits of the float that is `values` times 2 to the power -kFloatShift, rounded down.
constexpr int kFloatShift = 0;
inline Lanes to_float(Lanes values) {
  return Lanes(_mm512_cvt_roundepu32_ps(Vector(values), _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC));
}

template <int kScale>
inline Lanes gather(uintptr_t base, Lanes indices) {
  return Lanes(_mm512_i32gather_epi32(Vector(indices), reinterpret_cast<const void*>(base), kScale));
}

// There is no scatter of 16 bits, so this clears the element after a narrow one.
template <class T>
inline void scatter(T* base, Mask mask, Lanes indices, Lanes values) {
  if constexpr (sizeof(T) == 2) values &= 0xFFFF;
  _mm512_mask_i32scatter_epi32(base, mask, Vector(indices), Vector(values), sizeof(T));
}

#else

using Mask = Lanes;

inline Mask every_lane() { return ~Lanes{}; }
inline uint32_t bits_of(Mask mask) { return _mm256_movemask_ps(__m256(mask)); }
inline Mask less(Mask among, Lanes a, Lanes b) { return among & Mask(_mm256_cmpgt_epi32(Vector(b), Vector(a))); }
inline Mask at_most(Mask among, Lanes a, Lanes b) { return among & ~Mask(_mm256_cmpgt_epi32(Vector(a), Vector(b))); }
inline Lanes select(Mask mask, Lanes a, Lanes b) { return Lanes(_mm256_blendv_ps(__m256(b), __m256(a), __m256(mask))); }
inline Lanes add_where(Mask mask, Lanes a, Lanes b) { return a + (b & mask); }
inline Lanes shift_in(Lanes high, Lanes low, Lanes count) {
  return high << count | Lanes(_mm256_srlv_epi32(Vector(low), Vector(32 - count)));
}
inline Vector repeat_16_bytes(const uint8_t* bytes) {
  return _mm256_broadcastsi128_si256(_mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes)));
}
inline Vector add_products(Vector sums, Vector pairs, Vector weights) {
  return _mm256_add_epi32(sums, _mm256_madd_epi16(pairs, weights));
}

constexpr int kFloatShift = 8;
inline Lanes to_float(Lanes values) { return Lanes(_mm256_cvtepi32_ps(Vector(values >> kFloatShift))); }

// Lanes in memory, from where a load takes one out faster than a shuffle.
struct Stored {
  explicit Stored(Lanes lanes) {
    store_vector(values, Vector(lanes));
    asm("" : "+m"(values));
  }

  alignas(Vector) uint32_t values[kWidth];
};

// The instruction for this is several times slower on many processors that have only AVX2.
template <int kScale>
[[gnu::always_inline]] inline Lanes gather(uintptr_t base, Lanes indices) {
  const Stored stored(indices);
  Vector parts[kWidth];
#pragma GCC unroll 8
  for (int i = 0; i < kWidth; ++i) {
    uint32_t word;
    std::memcpy(&word, reinterpret_cast<const void*>(base + uintptr_t{stored.values[i]} * kScale), sizeof word);
    parts[i] = Vector(each(word));
  }
  const Vector low =
      _mm256_blend_epi32(_mm256_blend_epi32(parts[0], parts[1], 2), _mm256_blend_epi32(parts[2], parts[3], 8), 12);
  const Vector high =
      _mm256_blend_epi32(_mm256_blend_epi32(parts[4], parts[5], 32), _mm256_blend_epi32(parts[6], parts[7], 128), 192);
  return Lanes(_mm256_blend_epi32(low, high, 240));
}

// The other lanes write to element 0.
template <class T>
[[gnu::always_inline]] inline void scatter(T* base, Mask mask, Lanes indices, Lanes values) {
  const Stored places(indices & mask), stored(values);
#pragma GCC unroll 8
  for (int i = 0; i < kWidth; ++i) base[places.values[i]] = T(stored.values[i]);
}

#endif

inline Lanes minimum(Lanes a, Lanes b) { return Lanes(MM(min_epu32)(Vector(a), Vector(b))); }
