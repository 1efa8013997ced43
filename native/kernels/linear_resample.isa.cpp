// clang-format off
#include "kernels/linear_resample.h"

#include <span>

#include "kernels/isa_begin.h"
// clang-format on

constexpr int kWindow = 16, kLongestRun = 8;

// A weight's bits beyond the seven that a signed byte holds.
constexpr int count_fine_bits(WeightBits bits) { return int(bits) - 7; }

bool fits_windows(const RowTaps& row, int64_t run) {
  int64_t lowest = row.length, highest = 0, slot = 0;
  for (const TapPair& taps : std::span(row.taps, row.pixels)) {
    const auto [low, high] = std::minmax({taps.first, taps.second});
    for (int64_t c = 0; c < row.channels; ++c) {
      lowest = std::min(lowest, low + c), highest = std::max(highest, high + c);
      if (highest - lowest >= kWindow) return false;
      if (++slot == run) lowest = row.length, highest = slot = 0;
    }
  }
  return true;
}

int64_t choose_run(const RowTaps& row) {
  if (InstructionSet::STOKER_ISA == InstructionSet::portable || row.length < kWindow) return 0;
  int64_t run = kLongestRun;
  while (run && !fits_windows(row, run)) --run;
  return run;
}

void fill_blocks(const BytePlan& original) {
  const BytePlan plan = original;  // which no store of bytes can change
  PairBlock* blocks = plan.blocks;
  const int fine_bits = count_fine_bits(plan.bits), unit = 1 << int(plan.bits);
  const std::span all(blocks, plan.count_blocks());
  std::ranges::fill(all, PairBlock{{}, {}, {}, {plan.length - kWindow, plan.length - kWindow}});
  int64_t half = 0, slot = 0;
  for (const auto [first, second, weight, share] : std::span(plan.taps, plan.pixels)) {
    const int other = unit - weight, most[] = {std::min(other >> fine_bits, 127), std::min(weight >> fine_bits, 127)};
    const int8_t coarse[] = {int8_t(most[0]), int8_t(most[1])};
    const int8_t fine[] = {int8_t(other - (most[0] << fine_bits)), int8_t(weight - (most[1] << fine_bits))};
    for (int64_t c = 0; c < plan.channels; ++c) {
      blocks->from[half] = std::min(blocks->from[half], std::min(first, second) + c);
      blocks->order[half][2 * slot] = uint8_t(first + c), blocks->order[half][2 * slot + 1] = uint8_t(second + c);
      std::memcpy(&blocks->coarse[half][2 * slot], coarse, 2), std::memcpy(&blocks->fine[half][2 * slot], fine, 2);
      if (++slot == plan.run) slot = 0, blocks += half, half ^= 1;
    }
  }
  // Only now is each window known. The low bytes of the offsets suffice for the differences.
  for (PairBlock& block : all)
    for (half = 0; half < 2; ++half) {
      const auto from = uint8_t(block.from[half]);
      for (uint8_t& place : block.order[half]) place -= from;
    }
}

template <WeightBits kBits>
void across_by_pixels(uint16_t* __restrict output, const uint8_t* __restrict row, const BytePlan plan) {
  constexpr int kUnit = 1 << int(kBits), kShift = kBits == WeightBits::eleven ? 4 : 0;
  for (int64_t x = 0; x < plan.pixels; ++x, output += plan.channels) {
    const auto [first, second, weight, share] = plan.taps[x];
    for (int64_t c = 0; c < plan.channels; ++c)
      output[c] = uint16_t((row[first + c] * (kUnit - weight) + row[second + c] * weight) >> kShift);
  }
}

#if defined(STOKER_TARGET_AVX2)

inline __m256i load_256(const void* source) { return _mm256_loadu_si256((const __m256i*)source); }

// A block in registers, where it stays for both rows.
struct Mixer {
  explicit Mixer(const PairBlock& block)
      : order(load_256(block.order)),
        coarse(load_256(block.coarse)),
        fine(load_256(block.fine)),
        low(block.from[0]),
        high(block.from[1]) {}

  // In each half: 16 bytes of the row -> a0 b0 a1 b1 ... a7 b7 -> eight sums.
  template <WeightBits kBits, bool kWholeRuns>
  void mix(uint16_t* output, const uint8_t* row, int64_t run) const {
    const __m256i pairs =
        _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i*)(row + high), (const __m128i*)(row + low)), order);
    const __m256i most = _mm256_maddubs_epi16(pairs, coarse), rest = _mm256_maddubs_epi16(pairs, fine);
    const __m256i sums = kBits == WeightBits::eleven ? _mm256_add_epi16(most, _mm256_srli_epi16(rest, 4))
                                                     : _mm256_add_epi16(_mm256_add_epi16(most, most), rest);
    if constexpr (kWholeRuns) return _mm256_storeu_si256((__m256i*)output, sums);
    _mm_storeu_si128((__m128i*)output, _mm256_castsi256_si128(sums));
    _mm_storeu_si128((__m128i*)(output + run), _mm256_extracti128_si256(sums, 1));
  }

  __m256i order, coarse, fine;
  int64_t low, high;
};

#elif defined(STOKER_TARGET_NEON)

struct Mixer {
  template <WeightBits kBits, bool>
  void mix(uint16_t* output, const uint8_t* row, int64_t run) const {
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

  const PairBlock& block;
};

#endif

#if !defined(STOKER_TARGET_PORTABLE)

template <WeightBits kBits, bool kWholeRuns>
void across_by_blocks(uint16_t* __restrict upper, uint16_t* __restrict lower, const uint8_t* const* rows,
                      const BytePlan plan) {
  const uint8_t *first = rows[0], *second = rows[1], *third = rows[2], *fourth = rows[3];
  const int64_t run = kWholeRuns ? kLongestRun : plan.run, count = plan.pixels * plan.channels;
  const PairBlock* next = plan.blocks;
  for (int64_t at = 0; at < count; at += 2 * run, ++next) {
    const Mixer mixer{*next};
    __builtin_prefetch(third + next->from[0]), __builtin_prefetch(fourth + next->from[0]);
    mixer.mix<kBits, kWholeRuns>(upper + at, first, run);
    mixer.mix<kBits, kWholeRuns>(lower + at, second, run);
  }
}

#endif

template <WeightBits kBits>
void across_with(uint16_t* const* outputs, const uint8_t* const* rows, const BytePlan& plan) {
#if !defined(STOKER_TARGET_PORTABLE)
  if (plan.run == kLongestRun) return across_by_blocks<kBits, true>(outputs[0], outputs[1], rows, plan);
  if (plan.run) return across_by_blocks<kBits, false>(outputs[0], outputs[1], rows, plan);
#endif
  for (int r = 0; r < 2; ++r) across_by_pixels<kBits>(outputs[r], rows[r], plan);
}

void bytes_across(uint16_t* const* outputs, const uint8_t* const* rows, const BytePlan& plan) {
  (plan.bits == WeightBits::eleven ? across_with<WeightBits::eleven> : across_with<WeightBits::eight>)(outputs, rows,
                                                                                                       plan);
}

void bytes_down(uint8_t* __restrict output, const uint16_t* first, const uint16_t* second, int32_t weight,
                WeightBits bits, int64_t count) {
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

void halve_bytes(uint8_t* __restrict output, const uint8_t* top, const uint8_t* bottom, int64_t pixels) {
  const auto add_pair = [](const uint8_t* pair) {
    uint16_t both;  // as one word, which vectorizes without a shuffle
    std::memcpy(&both, pair, 2);
    return uint16_t((both & 255) + (both >> 8));
  };
  for (int64_t x = 0; x < pixels; ++x)
    output[x] = uint8_t(uint16_t(add_pair(top + 2 * x) + add_pair(bottom + 2 * x) + 2) >> 2);
}

#include "kernels/linear_floats-inl.h"

STOKER_KERNEL_TABLE(LinearResampleKernels, linear_resample_kernels, choose_run, fill_blocks, bytes_across, bytes_down,
                    fill_float_blocks, floats_across, floats_down, halve_bytes, halve_floats);

#include "kernels/isa_end.h"
