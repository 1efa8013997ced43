// clang-format off
#include <array>

#include "kernels/convolution.h"
#include "kernels/isa_begin.h"
// clang-format on

template <int kVectors, class T>
inline void store_vectors(T* output, const Floats (&sums)[kVectors]) {
#if defined(STOKER_TARGET_AVX2)
  if constexpr (std::is_same_v<T, uint8_t> && kVectors % 4 == 0) {
    const __m256i order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
    for (int v = 0; v < kVectors; v += 4) {
      const __m256i bytes = pack_bytes(sums[v], sums[v + 1], sums[v + 2], sums[v + 3]);
      _mm256_storeu_si256((__m256i*)(output + 8 * v), _mm256_permutevar8x32_epi32(bytes, order));
    }
    return;
  }
#endif
  for (int v = 0; v < kVectors; ++v) store(output + 8 * v, sums[v]);
}

template <int kVectors, class T>
inline void weigh_block(T* output, const float* const* runs, const float* weights, int64_t taps, int64_t at) {
  Floats sums[kVectors];
  for (Floats& sum : sums) sum = broadcast(0);
  for (int64_t k = 0; k < taps; ++k) {
    const Floats weight = broadcast(weights[k]);
    const float* run = runs[k] + at;
    for (int v = 0; v < kVectors; ++v) sums[v] = multiply_add(load(run + 8 * v), weight, sums[v]);
  }
  store_vectors(output + at, sums);
}

// The last block overlaps the one before it, so as not to pass the end.
template <class T>
void weigh_into(T* output, const float* const* runs, const float* weights, int64_t taps, int64_t count) {
  if (count >= 64) {
    for (int64_t at = 0; at < count; at += 64) weigh_block<8>(output, runs, weights, taps, std::min(at, count - 64));
  } else if (count >= 8) {
    for (int64_t at = 0; at < count; at += 8) weigh_block<1>(output, runs, weights, taps, std::min(at, count - 8));
  } else {
    for (int64_t at = 0; at < count; ++at) {
      float sum = 0;
      for (int64_t k = 0; k < taps; ++k) sum = multiply_add(runs[k][at], weights[k], sum);
      output[at] = saturate<T>(sum);
    }
  }
}

void sum_weighted(void* output, DType dtype, const float* const* runs, const float* weights, int64_t taps,
                  int64_t count) {
  if (dtype == DType::u8) return weigh_into(static_cast<uint8_t*>(output), runs, weights, taps, count);
  weigh_into(static_cast<float*>(output), runs, weights, taps, count);
}

template <int kCount>
inline void sum_groups(uint8_t* output, const uint8_t* const* runs, std::span<const TapGroup> groups, int64_t at) {
  float totals[kCount] = {};
  for (const auto [taps, weight] : groups) {
    uint16_t sums[kCount] = {};
    for (int64_t k = 0; k < taps; ++k, ++runs)
      for (int i = 0; i < kCount; ++i) sums[i] += (*runs)[at + i];
    for (int i = 0; i < kCount; ++i) totals[i] = multiply_add(float(sums[i]), weight, totals[i]);
  }
  for (int i = 0; i < kCount; ++i) output[at + i] = saturate<uint8_t>(totals[i]);
}

#if defined(STOKER_TARGET_AVX2)
// Bytes are added in pairs as words, without widening. Taking away the odd ones' sums then leaves the even ones'.
template <>
inline void sum_groups<64>(uint8_t* output, const uint8_t* const* runs, std::span<const TapGroup> groups, int64_t at) {
  Floats totals[2][4] = {};  // of each byte of a 32-bit lane
  for (const auto [taps, weight] : groups) {
    __m256i pairs[2] = {}, odd[2] = {};
    for (int64_t k = 0; k < taps; ++k, ++runs)
      for (int v = 0; v < 2; ++v) {
        const __m256i bytes = _mm256_loadu_si256((const __m256i*)(*runs + at) + v);
        pairs[v] = _mm256_add_epi16(pairs[v], bytes), odd[v] = _mm256_add_epi16(odd[v], _mm256_srli_epi16(bytes, 8));
      }
    for (int v = 0; v < 2; ++v) {
      const __m256i even = _mm256_sub_epi16(pairs[v], _mm256_slli_epi16(odd[v], 8)), low = _mm256_set1_epi32(0xffff);
      const __m256i sums[4] = {even & low, odd[v] & low, _mm256_srli_epi32(even, 16), _mm256_srli_epi32(odd[v], 16)};
      for (int b = 0; b < 4; ++b)
        totals[v][b] = multiply_add(_mm256_cvtepi32_ps(sums[b]), broadcast(weight), totals[v][b]);
    }
  }
  const __m256i order =
      _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
  for (int v = 0; v < 2; ++v) {
    const __m256i bytes = pack_bytes(totals[v][0], totals[v][1], totals[v][2], totals[v][3]);
    _mm256_storeu_si256((__m256i*)(output + at) + v, _mm256_shuffle_epi8(bytes, order));
  }
}
#endif

void sum_grouped(uint8_t* output, const uint8_t* const* runs, std::span<const TapGroup> groups, int64_t count) {
  if (count >= 64) {
    for (int64_t at = 0; at < count; at += 64) sum_groups<64>(output, runs, groups, std::min(at, count - 64));
  } else {
    for (int64_t at = 0; at < count; ++at) sum_groups<1>(output, runs, groups, at);
  }
}

// The arithmetic of the symmetric passes, in float.
struct FloatLanes {
  using Pixel = float;
  using Sum = float;
  using Vector = Floats;
  static constexpr int kCount = 8;

  static Vector read(const float* source) { return load(source); }
  static void write(float* target, Vector sums) { store(target, sums); }
  static Vector spread(float weight) { return broadcast(weight); }
  static Vector middle(Vector values, Vector weight) { return multiply_add(values, weight, broadcast(0)); }
  static Vector add_pair(Vector sums, Vector a, Vector b, Vector weight) {
#if defined(STOKER_TARGET_AVX2)
    return multiply_add(a + b, weight, sums);  // many processors add on other ports than they multiply
#else
    return multiply_add(multiply_add(a, broadcast(1), b), weight, sums);
#endif
  }
};

// The same in 16 bits, with twice the lanes. Values are in 64ths, so that two can be added, and sums in 128ths.
struct WordLanes {
  using Pixel = uint8_t;
  using Sum = int16_t;
#if defined(STOKER_TARGET_AVX2)
  static constexpr int kCount = 16;
#else
  static constexpr int kCount = 8;
#endif
  using Vector = int16_t __attribute__((vector_size(2 * kCount)));
  using Bytes = uint8_t __attribute__((vector_size(kCount)));

  static Vector read(const int16_t* source) {
    Vector values;
    std::memcpy(&values, source, sizeof values);
    return values;
  }
  static Vector read(const uint8_t* source) {
    Bytes bytes;
    std::memcpy(&bytes, source, sizeof bytes);
#if defined(STOKER_TARGET_AVX2)
    return Vector(_mm256_cvtepu8_epi16(__m128i(bytes))) << 6;
#else
    return __builtin_convertvector(bytes, Vector) << 6;
#endif
  }
  static void write(int16_t* target, Vector sums) {
    sums >>= 1;
    std::memcpy(target, &sums, sizeof sums);
  }
  static void write(uint8_t* target, Vector sums) {
    sums = product(sums, spread(256));
#if defined(STOKER_TARGET_AVX2)
    const auto bytes =
        _mm_packus_epi16(_mm256_castsi256_si128(__m256i(sums)), _mm256_extracti128_si256(__m256i(sums), 1));
#else
    const auto bytes = __builtin_convertvector(sums, Bytes);
#endif
    std::memcpy(target, &bytes, sizeof bytes);
  }
  static Vector spread(int16_t weight) { return Vector{} + weight; }
  static Vector middle(Vector values, Vector weight) { return values + values - product(values + values, weight); }
  static Vector add_pair(Vector sums, Vector a, Vector b, Vector weight) { return sums + product(a + b, weight); }

  // a * b / 32768, rounded.
  static Vector product(Vector a, Vector b) {
#if defined(STOKER_TARGET_AVX2)
    return Vector(_mm256_mulhrs_epi16(__m256i(a), __m256i(b)));
#elif defined(STOKER_TARGET_NEON)
    return vqrdmulhq_s16(a, b);
#else
    for (int i = 0; i < kCount; ++i) a[i] = int16_t((a[i] * b[i] + 0x4000) >> 15);
    return a;
#endif
  }
};

// Each step outwards loads one row above and one below, and takes the others from the step before. A kRadius of 0 is
// any radius.
template <class Lanes, int kRadius>
void sum_band(typename Lanes::Sum* const* output, const typename Lanes::Pixel* const* rows,
              Symmetric<typename Lanes::Sum> window, int64_t count) {
  const int64_t radius = kRadius ? kRadius : window.radius;
  rows += radius;
  for (int64_t next = 0; next < count; next += Lanes::kCount) {
    const int64_t at = std::min(next, count - Lanes::kCount);
    typename Lanes::Vector sums[kBandRows], above[kBandRows], below[kBandRows];
    for (int r = 0; r < kBandRows; ++r) {
      above[r] = below[r] = Lanes::read(rows[r] + at);
      sums[r] = Lanes::middle(above[r], Lanes::spread(window.weights[0]));
    }
#pragma GCC unroll 12
    for (int64_t k = 1; k <= radius; ++k) {
      for (int r = 1; r < kBandRows; ++r) above[kBandRows - r] = above[kBandRows - r - 1], below[r - 1] = below[r];
      above[0] = Lanes::read(rows[-k] + at);
      below[kBandRows - 1] = Lanes::read(rows[kBandRows - 1 + k] + at);
      const auto weight = Lanes::spread(window.weights[k]);
      for (int r = 0; r < kBandRows; ++r) sums[r] = Lanes::add_pair(sums[r], above[r], below[r], weight);
    }
    for (int r = 0; r < kBandRows; ++r) Lanes::write(output[r] + at, sums[r]);
  }
}

template <class Lanes>
void down(typename Lanes::Sum* const* output, const typename Lanes::Pixel* const* rows,
          Symmetric<typename Lanes::Sum> window, int64_t count) {
  static constexpr auto by_radius = []<int... kRadius>(std::integer_sequence<int, kRadius...>) {
    return std::array{sum_band<Lanes, kRadius>...};
  }(std::make_integer_sequence<int, 10>());
  by_radius[window.radius < std::ssize(by_radius) ? window.radius : 0](output, rows, window, count);
}

template <class Lanes, int kVectors>
inline void sum_across(typename Lanes::Pixel* output, const typename Lanes::Sum* row, int64_t spacing,
                       Symmetric<typename Lanes::Sum> window) {
  constexpr int n = Lanes::kCount;
  typename Lanes::Vector sums[kVectors];
  for (int v = 0; v < kVectors; ++v)
    sums[v] = Lanes::middle(Lanes::read(row + n * v), Lanes::spread(window.weights[0]));
  for (int64_t k = 1; k <= window.radius; ++k) {
    const auto weight = Lanes::spread(window.weights[k]);
    const auto *left = row - k * spacing, *right = row + k * spacing;
    for (int v = 0; v < kVectors; ++v)
      sums[v] = Lanes::add_pair(sums[v], Lanes::read(left + n * v), Lanes::read(right + n * v), weight);
  }
  for (int v = 0; v < kVectors; ++v) Lanes::write(output + n * v, sums[v]);
}

template <class Lanes>
void across(typename Lanes::Pixel* output, const typename Lanes::Sum* row, int64_t spacing,
            Symmetric<typename Lanes::Sum> window, int64_t count) {
  constexpr int n = Lanes::kCount, kVectors = 7;  // which divide a row of 224 pixels
  int64_t at = 0;
  for (; at + kVectors * n <= count; at += kVectors * n)
    sum_across<Lanes, kVectors>(output + at, row + at, spacing, window);
  for (; at < count; at += n) {
    const int64_t start = std::min(at, count - n);
    sum_across<Lanes, 1>(output + start, row + start, spacing, window);
  }
}

STOKER_KERNEL_TABLE(ConvolutionKernels, convolution_kernels, sum_weighted, sum_grouped,
                    {down<FloatLanes>, across<FloatLanes>}, {down<WordLanes>, across<WordLanes>});

#include "kernels/isa_end.h"
