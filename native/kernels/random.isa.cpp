// clang-format off
#include <numbers>

#include "kernels/random.h"
#include "kernels/isa_begin.h"
// clang-format on

#if defined(STOKER_TARGET_AVX2)
// Enough independent work to hide a multiplication's latency.
constexpr int kGroups = 4;

// Returns how many blocks it made. Each word lies in the low half of a 64-bit lane, and the high half is ignored. The
// compiler's own vectors spend more on packing the products than on computing them.
int64_t vector_words(uint32_t* output, uint64_t key, RandomWords counter, int64_t blocks) {
  if (blocks < 4 * kGroups) return 0;
  __m256i keys[10][2];
  for (uint32_t round = 0; round < 10; ++round) {
    keys[round][0] = _mm256_set1_epi32(uint32_t(key) + round * 0x9e3779b9);
    keys[round][1] = _mm256_set1_epi32(uint32_t(key >> 32) + round * 0xbb67ae85);
  }
  const __m256i factors[2] = {_mm256_set1_epi32(0xd2511f53), _mm256_set1_epi32(0xcd9e8d57)};
  // In this order, interleaving the two 128-bit halves puts the blocks in sequence.
  __m256i next = _mm256_add_epi32(_mm256_set1_epi32(counter[0]), _mm256_setr_epi64x(0, 2, 1, 3));
  int64_t done = 0;
  for (; done + 4 * kGroups <= blocks; done += 4 * kGroups) {
    __m256i state[kGroups][4];
    for (auto& group : state) {
      group[0] = next, next = _mm256_add_epi32(next, _mm256_set1_epi32(4));
      for (int i = 1; i < 4; ++i) group[i] = _mm256_set1_epi32(counter[i]);
    }
#pragma GCC unroll 10
    for (const auto& round_key : keys) {
#pragma GCC unroll 4
      for (auto& group : state) {
        const __m256i first = _mm256_mul_epu32(group[0], factors[0]), second = _mm256_mul_epu32(group[2], factors[1]);
        group[0] = _mm256_srli_epi64(second, 32) ^ (group[1] ^ round_key[0]), group[1] = second;
        group[2] = _mm256_srli_epi64(first, 32) ^ (group[3] ^ round_key[1]), group[3] = first;
      }
    }
    auto* target = reinterpret_cast<__m256i*>(output + 4 * done);
    for (const auto& group : state) {
      const __m256i front = _mm256_blend_epi32(group[0], _mm256_slli_epi64(group[1], 32), 0xaa);
      const __m256i back = _mm256_blend_epi32(group[2], _mm256_slli_epi64(group[3], 32), 0xaa);
      _mm256_storeu_si256(target++, _mm256_unpacklo_epi64(front, back));
      _mm256_storeu_si256(target++, _mm256_unpackhi_epi64(front, back));
    }
  }
  return done;
}
#else
int64_t vector_words(uint32_t*, uint64_t, RandomWords, int64_t) { return 0; }
#endif

void words(uint32_t* __restrict output, uint64_t key, RandomWords counter, int64_t blocks) {
  for (int64_t i = vector_words(output, key, counter, blocks); i < blocks; ++i) {
    const RandomWords block = philox(key, {counter[0] + uint32_t(i), counter[1], counter[2], counter[3]});
    for (int k = 0; k < 4; ++k) output[4 * i + k] = block[k];
  }
}

inline float fraction(uint32_t word) { return float(int32_t(word >> 8)) * 0x1p-24f; }

void uniform(float* __restrict output, const uint32_t* words, int64_t count) {
  for (int64_t i = 0; i < count; ++i) output[i] = fraction(words[i]);
}

// The lowest power's coefficient comes first.
template <class... Rest>
inline float polynomial(float x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return first;
  } else {
    return multiply_add(polynomial(x, rest...), x, first);
  }
}

// For a positive normal float: x = m 2^e with m between the roots of 1/2 and 2, and log m = 2 atanh((m - 1) / (m + 1)).
inline float minus_twice_logarithm(float x) {
  constexpr int32_t kRootOfHalf = 0x3f3504f3;
  const int32_t bits = __builtin_bit_cast(int32_t, x) - kRootOfHalf;
  const float m = __builtin_bit_cast(float, (bits & 0x7fffff) + kRootOfHalf), s = (1 - m) / (1 + m);
  return multiply_add(float(bits >> 23), -2 * std::numbers::ln2_v<float>,
                      s * polynomial(s * s, 4.f, 4.f / 3, 4.f / 5, 4.f / 7));
}

void normal(float* __restrict output, const uint32_t* words, int64_t pairs) {
  // Short loops, because one long chain of dependent instructions would leave the processor waiting.
  constexpr int64_t kRun = 256;
  float radii[kRun];
  for (; pairs > 0; pairs -= kRun, words += 2 * kRun, output += 2 * kRun) {
    const int64_t count = pairs < kRun ? pairs : kRun;
    for (int64_t i = 0; i < count; ++i) radii[i] = minus_twice_logarithm(1 - fraction(words[2 * i]));
    for (int64_t i = 0; i < count; ++i) radii[i] = __builtin_sqrtf(radii[i]);
    for (int64_t i = 0; i < count; ++i) {
      // The angle is a quarter turn minus x, and half a turn more if the top bit is set.
      const uint32_t word = words[2 * i + 1];
      const float x = float(0x400000 - int32_t(word >> 8 & 0x7fffff)) * (std::numbers::pi_v<float> * 0x1p-23f);
      const float radius = __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, radii[i]) ^ (word & 0x80000000));
      // Least-squares fits of the sine and the cosine, as close as a float can be.
      const float square = x * x;
      output[2 * i] =
          radius * x *
          polynomial(square, 9.99999996e-01f, -1.66666580e-01f, 8.33305060e-03f, -1.98090458e-04f, 2.60516624e-06f);
      output[2 * i + 1] = radius * polynomial(square, 9.99999953e-01f, -4.99999050e-01f, 4.16635787e-02f,
                                              -1.38536664e-03f, 2.31531737e-05f);
    }
  }
}

// A word's top 20 bits give the radius, the next 11 an angle within half a turn, and the last the sign.
template <class T>
void quick_normal(T* __restrict output, const uint32_t* words, float mean, float stddev, int64_t pairs) {
  constexpr int64_t kRun = 256;
  constexpr int32_t kRootOfHalf = 0x3f3504f3;
  constexpr float kStep = std::numbers::pi_v<float> / 2048, kLimit = 1 << 14;
  float radii[kRun];
  for (; pairs > 0; pairs -= kRun, words += kRun, output += 2 * kRun) {
    const int64_t count = pairs < kRun ? pairs : kRun;
    for (int64_t i = 0; i < count; ++i) {
      const int32_t bits = __builtin_bit_cast(int32_t, float(int32_t(words[i] >> 11 | 1))) - (kRootOfHalf + (21 << 23));
      const float t = __builtin_bit_cast(float, (bits & 0x7fffff) + kRootOfHalf) - 1;
      const float rest = t * polynomial(t, -1.999934f, 0.9988817f, -0.6726506f, 0.5422228f, -0.3544372f);
      radii[i] = multiply_add(float(bits >> 23), -2 * std::numbers::ln2_v<float>, rest);
    }
    for (int64_t i = 0; i < count; ++i)
      radii[i] =
          __builtin_bit_cast(float, __builtin_bit_cast(uint32_t, __builtin_sqrtf(radii[i]) * stddev) ^ words[i] << 31);
    for (int64_t i = 0; i < count; ++i) {
      const float x = multiply_add(float(int32_t(words[i] & 0xffe)), kStep / 2, -1023.5f * kStep), square = x * x;
      const float first = multiply_add(radii[i], x * polynomial(square, 0.9996948f, -0.1656698f, 0.007513279f), mean);
      const float second =
          multiply_add(radii[i], polynomial(square, 0.9999932f, -0.4999121f, 0.04148734f, -0.001271096f), mean);
      if constexpr (std::is_same_v<T, float>) {
        output[2 * i] = first, output[2 * i + 1] = second;
      } else {
        const auto whole = [](float value) {
          value = value > -kLimit ? value : -kLimit;
          return uint32_t(int32_t(value < kLimit ? value : kLimit));
        };
        const uint32_t a = whole(first), b = whole(second);
        const uint32_t pair =
            std::endian::native == std::endian::little ? (a & 0xffff) | b << 16 : (b & 0xffff) | a << 16;
        std::memcpy(output + 2 * i, &pair, 4);
      }
    }
  }
}

// Below this rate, no count up to the mean has a probability below kNegligible.
constexpr float kLargeRate = 16, kNegligible = 0x1p-26f;

// For x from 0 to kLargeRate.
inline float exponential_of_minus(float x) {
  const int32_t halvings = int32_t(multiply_add(x, std::numbers::log2e_v<float>, 0.5f));
  const float rest = multiply_add(float(halvings), std::numbers::ln2_v<float>, -x);
  return __builtin_bit_cast(float, (127 - halvings) << 23) *
         polynomial(rest, 1.f, 1.f, 1.f / 2, 1.f / 6, 1.f / 24, 1.f / 120, 1.f / 720);
}

// The quantile's expansion in the normal one (Giles, "Algorithm 955"), which from kLargeRate on is within 0.0001 of
// the true distribution function.
inline float large_poisson(float rate, float z) {
  const float root = __builtin_sqrtf(rate), square = z * z;
  const float small =
      polynomial(1 / root, polynomial(square, 1.f / 3, 1.f / 6), z * polynomial(square, -1.f / 36, -1.f / 72),
                 polynomial(square, -8.f / 405, 7.f / 810, 1.f / 270));
  const float count = __builtin_floorf(rate + multiply_add(root, z, small));
  return rate > std::numeric_limits<float>::max() ? rate : count > 0 ? count : 0;
}

void poisson(float* __restrict output, const float* rates, const float* uniforms, const float* normals, int64_t count) {
  // A run takes as many steps as its largest count.
  constexpr int64_t kRun = 64;
  for (; count > 0; count -= kRun, output += kRun, rates += kRun, uniforms += kRun, normals += kRun) {
    const int length = int(count < kRun ? count : kRun);
    float rate[kRun] = {}, chance[kRun] = {}, left[kRun] = {}, events[kRun] = {};
    int32_t any_large = 0;
    for (int i = 0; i < length; ++i) {
      rate[i] = (rates[i] > 0) & (rates[i] < kLargeRate) ? rates[i] : 0;
      chance[i] = exponential_of_minus(rate[i]), left[i] = uniforms[i];
      any_large |= rates[i] >= kLargeRate;
    }
    for (int32_t k = 1, any_left = 1; any_left; ++k) {
      const float share = 1.f / float(k);
      any_left = 0;
      for (int i = 0; i < kRun; ++i) {
        left[i] -= chance[i];
        // The second test ends a draw that rounding has left beyond the sum of all chances.
        const bool more = (left[i] >= 0) & (chance[i] > kNegligible);
        events[i] += more ? 1.f : 0.f;
        chance[i] *= more ? rate[i] * share : 0.f;
        any_left |= more ? -1 : 0;
      }
    }
    for (int i = 0; i < length; ++i) output[i] = events[i];
    if (!any_large) continue;
    for (int i = 0; i < length; ++i) {
      const float large = large_poisson(rates[i], normals[i]);
      output[i] = rates[i] >= kLargeRate ? large : events[i];
    }
  }
}

STOKER_KERNEL_TABLE(RandomKernels, random_kernels, words, uniform, normal, quick_normal<float>, quick_normal<int16_t>,
                    poisson);

#include "kernels/isa_end.h"
