// clang-format off
#include "kernels/linear_resample.h"

#include "kernels/isa_begin.h"
// clang-format on

constexpr int kWindow = 16, kLongestRun = 8;

// A weight's bits beyond the seven that a signed byte holds.
constexpr int count_fine_bits(WeightBits bits) { return int(bits) - 7; }

// Goes through a row's results. Past the last one, it stays there.
struct Cursor {
  int64_t first() const { return taps->first + channel; }
  int64_t second() const { return taps->second + channel; }
  void advance() {
    if (channel + 1 < channels) {
      ++channel;
    } else if (taps != last) {
      ++taps, channel = 0;
    }
  }

  const TapPair *taps, *last;
  int64_t channels, channel = 0;
};

Cursor start_of(const AcrossPlan& plan) { return {plan.taps, plan.taps + plan.pixels - 1, plan.channels}; }

bool fits_windows(const AcrossPlan& plan, int64_t run) {
  Cursor cursor = start_of(plan);
  for (int64_t done = 0; done < plan.pixels * plan.channels; done += run) {
    int64_t lowest = plan.length, highest = 0;
    for (int64_t i = 0; i < run; ++i, cursor.advance()) {
      lowest = std::min({lowest, cursor.first(), cursor.second()});
      highest = std::max({highest, cursor.first(), cursor.second()});
    }
    if (highest - lowest >= kWindow) return false;
  }
  return true;
}

int64_t choose_run(const AcrossPlan& plan) {
  if (InstructionSet::STOKER_ISA == InstructionSet::portable || plan.length < kWindow) return 0;
  int64_t run = kLongestRun;
  while (run && !fits_windows(plan, run)) --run;
  return run;
}

void plan(PairBlock* blocks, const AcrossPlan& plan) {
  const int64_t count = count_blocks(plan), run = plan.run, last_window = plan.length - kWindow;
  const int fine_bits = count_fine_bits(plan.bits), unit = 1 << int(plan.bits);
  Cursor cursor = start_of(plan);
  for (int64_t index = 0; index < 2 * count; ++index) {
    PairBlock& block = blocks[index / 2];
    const int64_t half = index % 2;
    uint8_t places[kWindow] = {};
    int16_t weights[kWindow] = {};
    int64_t from = last_window;
    for (int64_t i = 0; i < run; ++i, cursor.advance()) {
      from = std::min({from, cursor.first(), cursor.second()});
      places[2 * i] = uint8_t(cursor.first()), places[2 * i + 1] = uint8_t(cursor.second());
      weights[2 * i] = int16_t(unit - cursor.taps->weight), weights[2 * i + 1] = int16_t(cursor.taps->weight);
    }
    block.from[half] = from;
    for (int i = 0; i < kWindow; ++i) {
      const int16_t coarse = std::min<int16_t>(int16_t(weights[i] >> fine_bits), 127);
      block.order[half][i] = uint8_t(places[i] - from);
      block.coarse[half][i] = int8_t(coarse), block.fine[half][i] = int8_t(weights[i] - (coarse << fine_bits));
    }
  }
}

template <WeightBits kBits>
void across_by_pixels(uint16_t* __restrict output, const uint8_t* __restrict row, const AcrossPlan plan) {
  constexpr int kUnit = 1 << int(kBits), kShift = kBits == WeightBits::eleven ? 4 : 0;
  for (int64_t x = 0; x < plan.pixels; ++x, output += plan.channels) {
    const auto [first, second, weight] = plan.taps[x];
    for (int64_t c = 0; c < plan.channels; ++c)
      output[c] = uint16_t((row[first + c] * (kUnit - weight) + row[second + c] * weight) >> kShift);
  }
}

#if defined(STOKER_TARGET_AVX2)

inline __m256i load_256(const void* source) { return _mm256_loadu_si256((const __m256i*)source); }

// In each half: 16 bytes of the row -> a0 b0 a1 b1 ... a7 b7 -> eight sums.
template <WeightBits kBits, bool kWholeRuns>
inline void mix_block(uint16_t* output, const uint8_t* row, const PairBlock& block, int64_t run) {
  const __m256i bytes =
      _mm256_loadu2_m128i((const __m128i*)(row + block.from[1]), (const __m128i*)(row + block.from[0]));
  const __m256i pairs = _mm256_shuffle_epi8(bytes, load_256(block.order));
  const __m256i coarse = _mm256_maddubs_epi16(pairs, load_256(block.coarse));
  const __m256i fine = _mm256_maddubs_epi16(pairs, load_256(block.fine));
  const __m256i sums = kBits == WeightBits::eleven ? _mm256_add_epi16(coarse, _mm256_srli_epi16(fine, 4))
                                                   : _mm256_add_epi16(_mm256_add_epi16(coarse, coarse), fine);
  if constexpr (kWholeRuns) return _mm256_storeu_si256((__m256i*)output, sums);
  _mm_storeu_si128((__m128i*)output, _mm256_castsi256_si128(sums));
  _mm_storeu_si128((__m128i*)(output + run), _mm256_extracti128_si256(sums, 1));
}

#elif defined(STOKER_TARGET_NEON)

template <WeightBits kBits, bool>
inline void mix_block(uint16_t* output, const uint8_t* row, const PairBlock& block, int64_t run) {
  for (int half = 0; half < 2; ++half) {
    const uint8x16_t pairs = vqtbl1q_u8(vld1q_u8(row + block.from[half]), vld1q_u8(block.order[half]));
    const auto sum = [&](const int8_t* digits) {
      const uint8x16_t weights = vreinterpretq_u8_s8(vld1q_s8(digits));
      return vpaddq_u16(vmull_u8(vget_low_u8(pairs), vget_low_u8(weights)), vmull_high_u8(pairs, weights));
    };
    const uint16x8_t coarse = sum(block.coarse[half]), fine = sum(block.fine[half]);
    vst1q_u16(output + half * run,
              kBits == WeightBits::eleven ? vsraq_n_u16(coarse, fine, 4) : vmlaq_n_u16(fine, coarse, 2));
  }
}

#endif

#if !defined(STOKER_TARGET_PORTABLE)

template <WeightBits kBits, bool kWholeRuns>
void across_by_blocks(uint16_t* __restrict upper, uint16_t* __restrict lower, const uint8_t* const* rows,
                      const AcrossPlan plan) {
  const uint8_t *first = rows[0], *second = rows[1], *third = rows[2], *fourth = rows[3];
  const int64_t run = kWholeRuns ? kLongestRun : plan.run, count = plan.pixels * plan.channels;
  const PairBlock* next = plan.blocks;
  for (int64_t at = 0; at < count; at += 2 * run, ++next) {
    const PairBlock& __restrict block = *next;
    __builtin_prefetch(third + block.from[0]), __builtin_prefetch(fourth + block.from[0]);
    mix_block<kBits, kWholeRuns>(upper + at, first, block, run);
    mix_block<kBits, kWholeRuns>(lower + at, second, block, run);
  }
}

#endif

template <WeightBits kBits>
void across_with(uint16_t* const* outputs, const uint8_t* const* rows, const AcrossPlan& plan) {
#if !defined(STOKER_TARGET_PORTABLE)
  if (plan.run == kLongestRun) return across_by_blocks<kBits, true>(outputs[0], outputs[1], rows, plan);
  if (plan.run) return across_by_blocks<kBits, false>(outputs[0], outputs[1], rows, plan);
#endif
  for (int r = 0; r < 2; ++r) across_by_pixels<kBits>(outputs[r], rows[r], plan);
}

void across(uint16_t* const* outputs, const uint8_t* const* rows, const AcrossPlan& plan) {
  (plan.bits == WeightBits::eleven ? across_with<WeightBits::eleven> : across_with<WeightBits::eight>)(outputs, rows,
                                                                                                       plan);
}

void down(uint8_t* __restrict output, const uint16_t* first, const uint16_t* second, int32_t weight, WeightBits bits,
          int64_t count) {
  const uint16_t upper = uint16_t((1 << int(bits)) - weight), lower = uint16_t(weight);
  if (bits == WeightBits::eight) {
    // By bytes, so that all sums fit 16 bits.
    for (int64_t i = 0; i < count; ++i) {
      const uint16_t high = uint16_t((first[i] >> 8) * upper + (second[i] >> 8) * lower);
      const uint16_t low = uint16_t((first[i] & 255) * upper + (second[i] & 255) * lower);
      output[i] = uint8_t(uint16_t(high + (low >> 8) + 128) >> 8);
    }
    return;
  }
#if defined(STOKER_TARGET_AVX2)
  if (count >= 32) {
    const auto mix = [&](int64_t at) {
      const __m256i sum =
          _mm256_add_epi16(_mm256_mulhi_epu16(load_256(first + at), _mm256_set1_epi16(int16_t(upper))),
                           _mm256_mulhi_epu16(load_256(second + at), _mm256_set1_epi16(int16_t(lower))));
      return _mm256_mulhrs_epi16(sum, _mm256_set1_epi16(1 << 13));  // (sum + 2) >> 2
    };
    const auto store_32 = [&](int64_t at) {
      // Packing gives the quarters in the order 0 2 1 3.
      const __m256i bytes = _mm256_permute4x64_epi64(_mm256_packus_epi16(mix(at), mix(at + 16)), 0xd8);
      _mm256_storeu_si256((__m256i*)(output + at), bytes);
    };
#pragma GCC unroll 2
    for (int64_t at = 0; at < count - 32; at += 32) store_32(at);
    return store_32(count - 32);
  }
#endif
  const auto high_half = [](uint16_t a, uint16_t b) { return uint16_t(uint32_t(a) * b >> 16); };
  for (int64_t i = 0; i < count; ++i)
    output[i] = uint8_t(uint16_t(high_half(first[i], upper) + high_half(second[i], lower) + 2) >> 2);
}

STOKER_KERNEL_TABLE(LinearResampleKernels, linear_resample_kernels, choose_run, plan, across, down);

#include "kernels/isa_end.h"
