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

// Starting from a half makes the final truncation round.
template <int kCount, int kGroups>
inline void sum_groups(uint8_t* output, const uint8_t* const* runs, const TapGroups& groups, int64_t at) {
  float totals[kCount];
  for (int g = 0; g < kGroups; ++g) {
    uint16_t sums[kCount] = {};
    for (int64_t k = 0; k < groups[g].taps; ++k, ++runs)
      for (int i = 0; i < kCount; ++i) sums[i] += (*runs)[at + i];
    for (int i = 0; i < kCount; ++i) totals[i] = multiply_add(float(sums[i]), groups[g].weight, g ? totals[i] : 0.5f);
  }
  for (int i = 0; i < kCount; ++i) output[at + i] = uint8_t(std::clamp(int32_t(totals[i]), 0, 255));
}

#if defined(STOKER_TARGET_AVX2)
// Bytes are added in pairs as words, without widening. Taking away the odd ones' sums then leaves the even ones'.
template <int kGroups>
[[gnu::always_inline]] inline void sum_64_bytes(uint8_t* output, const uint8_t* const* runs, const TapGroups& groups,
                                                int64_t at) {
  using Words = uint16_t __attribute__((vector_size(32)));
  typedef uint16_t Stored __attribute__((vector_size(32), aligned(1), may_alias));
  Words pairs[kGroups][2], odd[kGroups][2];
#pragma GCC unroll 2
  for (int g = 0; g < kGroups; runs += groups[g++].taps) {
    for (int v = 0; v < 2; ++v)
      pairs[g][v] = reinterpret_cast<const Stored*>(runs[0] + at)[v], odd[g][v] = pairs[g][v] >> 8;
    for (int64_t k = 1; k < groups[g].taps; ++k)
      for (int v = 0; v < 2; ++v) {
        const Words bytes = reinterpret_cast<const Stored*>(runs[k] + at)[v];
        pairs[g][v] += bytes, odd[g][v] += bytes >> 8;
      }
  }
#pragma GCC unroll 2
  for (int v = 0; v < 2; ++v) {
    // Byte b of each 32-bit lane.
    const auto weigh = [&](int b) {
      Floats total = broadcast(0.5f);
      for (int g = 0; g < kGroups; ++g) {
        const auto words = __m256i(b % 2 ? odd[g][v] : pairs[g][v] - (odd[g][v] << 8));
        const __m256i sums = b < 2 ? words & _mm256_set1_epi32(0xffff) : _mm256_srli_epi32(words, 16);
        total = multiply_add(_mm256_cvtepi32_ps(sums), broadcast(groups[g].weight), total);
      }
      return _mm256_cvttps_epi32(total);
    };
    const __m256i bytes =
        _mm256_packus_epi16(_mm256_packs_epi32(weigh(0), weigh(1)), _mm256_packs_epi32(weigh(2), weigh(3)));
    const __m128i order = _mm_setr_epi8(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    _mm256_storeu_si256((__m256i*)(output + at) + v, _mm256_shuffle_epi8(bytes, _mm256_broadcastsi128_si256(order)));
  }
}
#else
template <int kGroups>
constexpr auto sum_64_bytes = sum_groups<64, kGroups>;
#endif

template <int kGroups>
[[gnu::flatten]] void sum_grouped_by(uint8_t* output, const uint8_t* const* runs, const TapGroups groups,
                                     int64_t count) {
  if (count >= 64) {
    for (int64_t at = 0; at < count; at += 64) sum_64_bytes<kGroups>(output, runs, groups, std::min(at, count - 64));
  } else {
    for (int64_t at = 0; at < count; ++at) sum_groups<1, kGroups>(output, runs, groups, at);
  }
}

void sum_grouped(uint8_t* output, const uint8_t* const* runs, const TapGroups& groups, int64_t count) {
  (groups[1].taps ? sum_grouped_by<2> : sum_grouped_by<1>)(output, runs, groups, count);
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
  for (; at + 4 * n <= count; at += 4 * n) sum_across<Lanes, 4>(output + at, row + at, spacing, window);
  for (; at + 2 * n <= count; at += 2 * n) sum_across<Lanes, 2>(output + at, row + at, spacing, window);
  for (; at < count; at += n) {
    const int64_t start = std::min(at, count - n);
    sum_across<Lanes, 1>(output + start, row + start, spacing, window);
  }
}

STOKER_KERNEL_TABLE(ConvolutionKernels, convolution_kernels, sum_weighted, sum_grouped,
                    {down<FloatLanes>, across<FloatLanes>}, {down<WordLanes>, across<WordLanes>});

#include "kernels/isa_end.h"
