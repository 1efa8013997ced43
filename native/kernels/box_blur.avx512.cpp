// clang-format off
#include "kernels/box_blur.h"
#include "kernels/isa_begin.h"
// clang-format on

// With kInner of 0 there are `count` inner runs. Even and odd bytes are summed apart, which needs no shuffle.
template <int kInner>
void average_runs(uint8_t* __restrict output, const uint8_t* const* __restrict runs, int count, BoxWeights weights,
                  int64_t length) {
  if (kInner) count = kInner;
  // The low halves are signed, and the high ones make up for that.
  const __m512i lows = _mm512_set1_epi32(int32_t((weights.inner & 0xffff) | weights.outer << 16));
  const __m512i inner_high = _mm512_set1_epi16(int16_t((weights.inner + 0x8000) >> 16));
  const __m512i outer_high = _mm512_set1_epi16(int16_t((weights.outer + 0x8000) >> 16));
  const __m512i half = _mm512_set1_epi32(1 << 23);
  const __m512i high_words = make_order([](int i) { return i / 16 * 16 + i % 8 / 2 * 4 + 2 + i % 2 + i / 8 % 2 * 64; });
  const auto mix = [&](__m512i inner, __m512i outer) {
    const __m512i first = _mm512_dpwssd_epi32(half, _mm512_unpacklo_epi16(inner, outer), lows);
    const __m512i second = _mm512_dpwssd_epi32(half, _mm512_unpackhi_epi16(inner, outer), lows);
    const __m512i whole =
        _mm512_add_epi16(_mm512_mullo_epi16(inner, inner_high), _mm512_mullo_epi16(outer, outer_high));
    return _mm512_add_epi16(whole, _mm512_permutex2var_epi8(first, high_words, second));
  };
  const auto average = [&](const auto& get) {
    // Each sum of words is the even bytes' sum plus 256 times the odd ones'.
    __m512i inner = get(1), odd_inner = _mm512_srli_epi16(inner, 8);
    for (int k = 2; k <= count; ++k)
      inner = _mm512_add_epi16(inner, get(k)), odd_inner = _mm512_add_epi16(odd_inner, _mm512_srli_epi16(get(k), 8));
    const __m512i before = get(0), after = get(count + 1);
    const __m512i odd_outer = _mm512_add_epi16(_mm512_srli_epi16(before, 8), _mm512_srli_epi16(after, 8));
    const auto even = [&](__m512i words, __m512i odd) { return _mm512_sub_epi16(words, _mm512_slli_epi16(odd, 8)); };
    const __m512i evens = mix(even(inner, odd_inner), even(_mm512_add_epi16(before, after), odd_outer));
    return _mm512_permutex2var_epi8(evens, make_order([](int i) { return (i | 1) + i % 2 * 64; }),
                                    mix(odd_inner, odd_outer));
  };
  int64_t i = 0;
  for (; i + 64 <= length; i += 64)
    _mm512_storeu_si512(output + i, average([&](int k) { return _mm512_loadu_si512(runs[k] + i); }));
  if (i < length)
    store_bytes(output + i, average([&](int k) { return load_bytes(runs[k] + i, length - i); }), length - i);
}

void average(uint8_t* output, const uint8_t* const* runs, BoxWeights weights, int64_t length) {
  // A longer box's sums would not be positive as signed words.
  if (weights.radius > 63) return avx2::box_blur_kernels_table.average(output, runs, weights, length);
  const auto run = weights.radius == 0 ? average_runs<1> : weights.radius == 1 ? average_runs<3> : average_runs<0>;
  run(output, runs, 2 * weights.radius + 1, weights, length);
}

STOKER_KERNEL_TABLE(BoxBlurKernels, box_blur_kernels, average);

#include "kernels/isa_end.h"
