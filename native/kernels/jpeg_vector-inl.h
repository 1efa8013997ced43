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

// A mask picks lanes. Comparisons are signed, and a shift by over 31 gives any value.
// Gathers take indices that were `Stored` earlier, and a `Scatter` is noted before it is written. AVX2 does both
// through memory, which is slow unless other work lies between.
#if defined(STOKER_TARGET_AVX512)

using Mask = __mmask16;

inline Mask every_lane() { return 0xFFFF; }
inline uint32_t bits_of(Mask mask) { return mask; }
inline Mask less(Lanes a, Lanes b) { return _mm512_cmplt_epi32_mask(Vector(a), Vector(b)); }
inline Mask is_zero(Lanes a) { return _mm512_testn_epi32_mask(Vector(a), Vector(a)); }
inline Lanes select(Mask mask, Lanes a, Lanes b) { return Lanes(_mm512_mask_mov_epi32(Vector(b), mask, Vector(a))); }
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

using Stored = Lanes;

template <int kScale>
inline Lanes gather(uintptr_t base, Lanes indices) {
  return Lanes(_mm512_i32gather_epi32(Vector(indices), reinterpret_cast<const void*>(base), kScale));
}

// The words at `base` that the upper half of each key counts.
inline Lanes gather_words(uintptr_t base, Stored keys) { return gather<4>(base, keys >> 16); }

// The two words from each offset on.
inline void gather_pairs(Lanes& first, Lanes& second, const uint8_t* bytes, Stored offsets) {
  first = gather<1>(uintptr_t(bytes), offsets), second = gather<1>(uintptr_t(bytes + 4), offsets);
}

template <class T>
class Scatter {
 public:
  void note(Mask mask, Lanes indices, Lanes values) { mask_ = mask, indices_ = indices, values_ = values; }

  // There is no scatter of 16 bits, so this clears the element after a narrow one.
  void write(T* base) const {
    const Lanes values = sizeof(T) == 2 ? values_ & 0xFFFF : values_;
    _mm512_mask_i32scatter_epi32(base, mask_, Vector(indices_), Vector(values), sizeof(T));
  }

 private:
  Mask mask_;
  Lanes indices_, values_;
};

#else

using Mask = Lanes;

inline Mask every_lane() { return ~Lanes{}; }
inline uint32_t bits_of(Mask mask) { return _mm256_movemask_ps(__m256(mask)); }
inline Mask less(Lanes a, Lanes b) { return Mask(_mm256_cmpgt_epi32(Vector(b), Vector(a))); }
inline Mask is_zero(Lanes a) { return Mask(a == 0); }
inline Lanes select(Mask mask, Lanes a, Lanes b) { return Lanes(_mm256_blendv_ps(__m256(b), __m256(a), __m256(mask))); }
inline Lanes shift_in(Lanes high, Lanes low, Lanes count) {
  return Lanes(_mm256_sllv_epi32(Vector(high), Vector(count)) | _mm256_srlv_epi32(Vector(low), Vector(32 - count)));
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
  void operator=(Lanes lanes) {
    store_vector(words, Vector(lanes));
    asm("" : "+m"(words));
  }
  template <class T>
  T get(int i) const {
    T part;
    std::memcpy(&part, reinterpret_cast<const char*>(words) + i * sizeof part, sizeof part);
    return part;
  }

  alignas(Vector) uint32_t words[kWidth];
};

// The instruction for this is several times slower on many processors that have only AVX2.
[[gnu::always_inline]] inline Lanes gather_words(uintptr_t base, const Stored& keys) {
  const auto word = [&](int i) {
    uint32_t value;
    std::memcpy(&value, reinterpret_cast<const void*>(base + uintptr_t{keys.get<uint16_t>(2 * i + 1)} * 4),
                sizeof value);
    return Vector(each(value));
  };
  const Vector low =
      _mm256_blend_epi32(_mm256_blend_epi32(word(0), word(1), 2), _mm256_blend_epi32(word(2), word(3), 8), 12);
  const Vector high =
      _mm256_blend_epi32(_mm256_blend_epi32(word(4), word(5), 32), _mm256_blend_epi32(word(6), word(7), 128), 192);
  return Lanes(_mm256_blend_epi32(low, high, 240));
}

[[gnu::always_inline]] inline void gather_pairs(Lanes& first, Lanes& second, const uint8_t* bytes,
                                                const Stored& offsets) {
  const auto pair = [&](int i) { return _mm256_broadcastq_epi64(_mm_loadu_si64(bytes + offsets.words[i])); };
  // The pairs i, i + 1, i + 4 and i + 5.
  const auto four = [&](int i) {
    return __m256(_mm256_blend_epi32(_mm256_blend_epi32(pair(i), pair(i + 1), 12),
                                     _mm256_blend_epi32(pair(i + 4), pair(i + 5), 192), 240));
  };
  const __m256 a = four(0), b = four(2);
  first = Lanes(_mm256_shuffle_ps(a, b, 0b10'00'10'00)), second = Lanes(_mm256_shuffle_ps(a, b, 0b11'01'11'01));
}

// Loads and stores bound the kernels, so each load takes 64 bits.
template <class T>
class Scatter {
 public:
  // The other lanes write to element 0.
  void note(Mask mask, Lanes indices, Lanes values) {
    static constexpr Constant<uint8_t> kLowerHalves([](int i) { return i % 8 / 2 * 4 + i % 2; });
    indices_ = indices & mask, values_ = sizeof(T) == 2 ? shuffle_bytes(values, kLowerHalves) : values;
  }

  [[gnu::always_inline]] void write(T* base) const {
    uint64_t indices = 0, values = 0;
#pragma GCC unroll 8
    for (int i = 0; i < kWidth; ++i) {
      indices = i % 2 ? indices >> 32 : indices_.get<uint64_t>(i / 2);
      values = i % (8 / sizeof(T)) ? values >> 8 * sizeof(T) : values_.get<uint64_t>(i / 2);
      asm("" : "+r"(values));
      base[uint32_t(indices)] = T(values);
    }
  }

 private:
  Stored indices_, values_;
};

#endif

inline Lanes shift_left(Lanes a, Lanes count) { return Lanes(MM(sllv_epi32)(Vector(a), Vector(count))); }
inline Lanes minimum(Lanes a, Lanes b) { return Lanes(MM(min_epu32)(Vector(a), Vector(b))); }
// These two take the halves of a lane one by one.
inline Lanes minimum_of_halves(Lanes a, Lanes b) { return Lanes(MM(min_epu16)(Vector(a), Vector(b))); }
inline Mask halves_at_most(Lanes a, Lanes b) { return is_zero(Lanes(MM(subs_epu16)(Vector(a), Vector(b)))); }
