// A symbol's length is known only from the symbol before, so these loops are bound by latency. The next look-up
// therefore takes its bits from the word at hand, while the next word is still being loaded.

#include <array>

// clang-format off
#include "kernels/progressive.h"
#include "kernels/isa_begin.h"
// clang-format on

#if defined(STOKER_TARGET_AVX2)
#define WITH_BMI [[gnu::target("avx2,bmi,bmi2")]]
#else
#define WITH_BMI
#endif

using Symbol = ProgressiveCodes::Symbol;

// Taking more of a word would leave too little for the next look-up.
constexpr uint32_t kMaxStepBits = 57 - ProgressiveCodes::kLookahead;

template <bool kKeeps>
WITH_BMI bool decode_first(const Band& band, BandCursor& cursor, uint64_t* bitmaps, int16_t* const* blocks,
                           uint32_t count) {
  const ProgressiveCodes& codes = *band.codes;
  const uint8_t *const data = band.data, *const places = band.order->places;
  const uint64_t last = band.last;
  const int shift = band.shift;
  uint64_t bit = cursor.bit, ahead = read_bits_at(data, bit), i = cursor.empty_blocks;
  while (i < count) {
    int16_t* const block = kKeeps ? blocks[i] : nullptr;
    uint64_t bitmap = bitmaps[i], step = 1;
    for (uint64_t k = band.first; k <= last; ++k) {
      const uint64_t word = read_bits_at(data, bit);
      const Symbol& found = codes.read_short(ahead);
      uint64_t length = found.length, run = found.run, bias = found.bias;
      if (k + run > last) {
        if (run == Symbol::kLong) [[unlikely]] {
          const Symbol symbol = codes.read_long(word);
          length = symbol.length, run = symbol.run, bias = symbol.bias;
        }
        if (run == Symbol::kEndOfBand) [[likely]] {
          step = uint16_t((word >> (64 - length)) + bias);
          ahead = word << length, bit += length;
          break;
        }
        if (k + run > last) return false;
      }
      k += run;
      ahead = word << length, bit += length;
      const auto value = uint16_t((word >> (64 - length)) + bias);
      bitmap |= uint64_t{value != 0} << (63 - k);
      if (kKeeps) block[places[k]] = int16_t(value << shift);
    }
    bitmaps[i] = bitmap;
    i += step;
    if (bit > band.end_bit) return false;
  }
  cursor = {uint32_t(bit), uint32_t(i - count)};
  return true;
}

// For each byte, where its set bits are, counting from the highest, and how many there are.
struct SetBits {
  std::array<uint8_t, 8> places[256];
  uint8_t counts[256];
};
constexpr SetBits kSetBits = [] {
  SetBits table{};
  for (int byte = 0; byte < 256; ++byte) {
    for (int i = 0; i < 8; ++i) {
      if (byte << i & 128) table.places[byte][table.counts[byte]++] = uint8_t(i);
    }
  }
  return table;
}();

// Lists the bitmap's coefficients, and then 255 for as far as a run can reach.
WITH_BMI inline void list_coefficients(uint8_t* list, uint64_t bitmap) {
#pragma GCC unroll 8
  for (uint64_t i = 0; i < 8; ++i) {
    const auto byte = uint8_t(bitmap >> (56 - 8 * i));
    const uint64_t places = std::bit_cast<uint64_t>(kSetBits.places[byte]) + i * 0x0808080808080808;
    std::memcpy(list, &places, sizeof places);
    list += kSetBits.counts[byte];
  }
  std::memset(list, 255, 16);
}

// Up to 63 bits.
WITH_BMI inline uint64_t read_number(const uint8_t* data, uint64_t bit, uint64_t length) {
  uint64_t word = read_bits_at(data, bit);
  if (length > 57) [[unlikely]]
    word |= read_bits_at(data, bit + 32) >> 32;
  return word >> 1 >> (63 - length);
}

// `corrections` has a bit for each coefficient of `bitmap`, the last one's lowest. A 1 moves it away from zero.
WITH_BMI inline void correct(int16_t* block, const Band& band, uint64_t bitmap, uint64_t corrections) {
#if defined(STOKER_TARGET_AVX2)
  // pdep is slow on AMD's processors before Zen 3, so it is used once for a block, and not to find each run's end.
  const __m256i moved = _mm256_set1_epi64x(int64_t(_pdep_u64(corrections, bitmap)));
  const __m256i step = _mm256_set1_epi16(int16_t(1 << band.shift));
  const auto *bytes = (const __m256i*)band.order->bytes, *bits = (const __m256i*)band.order->bits;
  for (int i = 0; i < 4; ++i) {
    const __m256i values = _mm256_loadu_si256((__m256i*)block + i), wanted = _mm256_loadu_si256(bits + i);
    const __m256i is_moved = _mm256_shuffle_epi8(moved, _mm256_loadu_si256(bytes + i)) & wanted;
    const __m256i change = _mm256_sign_epi16(_mm256_sign_epi16(step, is_moved), values);
    _mm256_storeu_si256((__m256i*)block + i, _mm256_add_epi16(values, change));
  }
#else
  for (; corrections; bitmap &= bitmap - 1, corrections >>= 1) {
    int16_t& value = block[band.order->places[63 - std::countr_zero(bitmap)]];
    value = int16_t(value + (value >> 15 | 1) * (int(corrections & 1) << band.shift));
  }
#endif
}

// A run counts only the coefficients that are still zero, and each other one that it passes takes a bit of correction.
// So a list of the zeros gives both where a run ends and how many bits follow its symbol.
template <bool kKeeps>
WITH_BMI bool refine(const Band& band, BandCursor& cursor, uint64_t* bitmaps, int16_t* const* blocks, uint32_t count) {
  const ProgressiveCodes& codes = *band.codes;
  const uint8_t *const data = band.data, *const places = band.order->places;
  const uint64_t last = band.last, in_band = ~uint64_t{0} >> band.first & ~uint64_t{0} << (63 - last);
  const int shift = band.shift;
  uint64_t bit = cursor.bit;
  uint32_t empty_blocks = cursor.empty_blocks;
  uint8_t zeros[64 + 16];
  for (uint32_t i = 0; i < count; ++i) {
    int16_t* const block = kKeeps ? blocks[i] : nullptr;
    const uint64_t known = bitmaps[i] & in_band;
    uint64_t k = band.first, corrections = 0;
    if (empty_blocks > 0) {
      --empty_blocks;
    } else {
      uint64_t ahead = read_bits_at(data, bit), bitmap = bitmaps[i];
      list_coefficients(zeros, known ^ in_band);
      for (const uint8_t* zero = zeros; k <= last; ++k) {
        const uint64_t word = read_bits_at(data, bit);
        const Symbol& found = codes.read_short(ahead);
        uint64_t length = found.length, run = found.run, bias = found.bias;
        if (run >= Symbol::kEndOfBand) {
          if (run == Symbol::kLong) [[unlikely]] {
            const Symbol symbol = codes.read_long(word);
            length = symbol.length, run = symbol.run, bias = symbol.bias;
          }
          if (run == Symbol::kEndOfBand) [[likely]] {
            empty_blocks = uint16_t((word >> (64 - length)) + bias) - 1;
            bit += length;
            break;
          }
          if (run == Symbol::kInvalid) return false;
        }
        const uint64_t start = k + run;
        k = zero[run], zero += run + 1;
        const uint64_t passed = k - start, used = length + passed;
        if (used <= kMaxStepBits) [[likely]] {
          ahead = word << used;
          corrections = corrections << passed | (word >> (64 - used) & ((uint64_t{1} << passed) - 1));
        } else {
          if (k > last) return false;
          ahead = read_bits_at(data, bit + used);
          corrections = corrections << passed | read_number(data, bit + length, passed);
        }
        bit += used;
        const uint64_t value = (word >> (64 - length)) + bias;
        bitmap |= value << 63 >> k;
        if (kKeeps) block[places[k]] = int16_t(value << shift);
      }
      bitmaps[i] = bitmap;
    }
    const uint64_t rest = std::popcount(known << 1 << (k - 1));
    if (kKeeps) correct(block, band, known, corrections << rest | read_number(data, bit, rest));
    bit += rest;
    if (bit > band.end_bit) return false;
  }
  cursor = {uint32_t(bit), empty_blocks};
  return true;
}

template <ProgressiveKernels::Decode kKeeping, ProgressiveKernels::Decode kSkipping>
bool keep_or_skip(const Band& band, BandCursor& cursor, uint64_t* bitmaps, int16_t* const* blocks, uint32_t count) {
  return (blocks ? kKeeping : kSkipping)(band, cursor, bitmaps, blocks, count);
}

STOKER_KERNEL_TABLE(ProgressiveKernels, progressive_kernels, keep_or_skip<decode_first<true>, decode_first<false>>,
                    keep_or_skip<refine<true>, refine<false>>);

#include "kernels/isa_end.h"
