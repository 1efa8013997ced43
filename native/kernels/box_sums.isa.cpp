// clang-format off
#include "kernels/box_sums.h"
#include "kernels/isa_begin.h"
// clang-format on

#if defined(STOKER_TARGET_AVX2)
constexpr int kLanes = 16;
#else
constexpr int kLanes = 8;
#endif
using Words = uint16_t __attribute__((vector_size(2 * kLanes)));
typedef uint16_t StoredWords __attribute__((vector_size(2 * kLanes), aligned(2), may_alias));

#if defined(STOKER_TARGET_AVX2)
inline Words widen(const uint8_t* bytes) { return Words(_mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i*)bytes))); }
#endif

void slide(uint16_t* __restrict sums, const uint8_t* entering, const uint8_t* leaving, int64_t count) {
  int64_t at = 0;
#if defined(STOKER_TARGET_AVX2)
#pragma GCC unroll 4
  for (; at + kLanes <= count; at += kLanes)
    *reinterpret_cast<StoredWords*>(sums + at) += widen(entering + at) - widen(leaving + at);
#endif
  for (; at < count; ++at) sums[at] = uint16_t(sums[at] + entering[at] - leaving[at]);
}

void drop_bits(uint16_t* __restrict output, const uint16_t* sums, int bits, int64_t count) {
  const auto half = uint16_t(1 << (bits - 1)), factor = uint16_t(1 << (16 - bits));
  for (int64_t at = 0; at < count; ++at) output[at] = uint16_t(uint32_t(uint16_t(sums[at] + half)) * factor >> 16);
}

template <int kVectors>
inline void write(uint16_t* output, const Words (&sums)[kVectors], std::nullptr_t) {
  for (int v = 0; v < kVectors; ++v) reinterpret_cast<StoredWords*>(output)[v] = sums[v];
}

template <int kVectors>
inline void write(uint8_t* output, const Words (&sums)[kVectors], Divisor divisor) {
#if defined(STOKER_TARGET_AVX2)
  const auto divide = [&](Words sum) {
    const __m256i high = _mm256_mulhi_epu16(__m256i(sum + divisor.half), _mm256_set1_epi16(divisor.reciprocal));
    return _mm256_srl_epi16(high, _mm_cvtsi32_si128(divisor.shift));
  };
  for (int v = 0; v < kVectors; v += 2) {
    // Packing gives the quarters in the order 0 2 1 3.
    const __m256i packed = _mm256_packus_epi16(divide(sums[v]), divide(sums[std::min(v + 1, kVectors - 1)]));
    const __m256i bytes = _mm256_permute4x64_epi64(packed, 0xd8);
    std::memcpy(output + kLanes * v, &bytes, kVectors > 1 ? 32 : 16);
  }
#else
  for (int v = 0; v < kVectors; ++v)
    for (int i = 0; i < kLanes; ++i) {
      const uint32_t high = uint32_t(uint16_t(sums[v][i] + divisor.half)) * divisor.reciprocal >> 16;
      output[kLanes * v + i] = uint8_t(std::min(high >> divisor.shift, 255u));
    }
#endif
}

template <int kVectors, class T, class Finish>
[[gnu::always_inline]] inline void add_block(T* output, const uint16_t* const* runs, int64_t taps, Finish finish,
                                             int64_t at) {
  Words sums[kVectors];
#pragma GCC unroll 8
  for (int v = 0; v < kVectors; ++v) sums[v] = reinterpret_cast<const StoredWords*>(runs[0] + at)[v];
  for (int64_t k = 1; k < taps; ++k)
#pragma GCC unroll 8
    for (int v = 0; v < kVectors; ++v) sums[v] += reinterpret_cast<const StoredWords*>(runs[k] + at)[v];
  write(output + at, sums, finish);
}

// The last block overlaps the one before it, so as not to pass the end.
template <class T, class Finish>
void add_runs(T* output, const uint16_t* const* runs, int64_t taps, Finish finish, int64_t count) {
  int64_t at = 0;
  for (; at + 8 * kLanes <= count; at += 8 * kLanes) add_block<8>(output, runs, taps, finish, at);
  for (; at + 2 * kLanes <= count; at += 2 * kLanes) add_block<2>(output, runs, taps, finish, at);
  for (; at < count; at += kLanes) add_block<1>(output, runs, taps, finish, std::min(at, count - kLanes));
}

void add(uint16_t* output, const uint16_t* const* runs, int64_t taps, int64_t count) {
  add_runs(output, runs, taps, nullptr, count);
}

STOKER_KERNEL_TABLE(BoxSumKernels, box_sum_kernels, slide, drop_bits, add, add_runs<uint8_t, Divisor>);

#include "kernels/isa_end.h"
