// clang-format off
#include <numeric>
#include <optional>

#include "kernels/tables.h"
#include "kernels/isa_begin.h"
#include "kernels/bytes-inl.h"
#include "kernels/rgb_bytes-inl.h"
// clang-format on

// Each look_up_vectors does a whole number of pixels from the start, and returns how many.

#if defined(STOKER_TARGET_AVX2)

#include "kernels/tables_avx2-inl.h"

inline void shuffle_16(uint8_t* output, const uint8_t* input, const uint8_t* order) {
  _mm_storeu_si128((__m128i*)output,
                   _mm_shuffle_epi8(_mm_loadu_si128((const __m128i*)input), _mm_loadu_si128((const __m128i*)order)));
}

#elif defined(STOKER_TARGET_NEON)

template <int kChannels>
int64_t look_up_vectors(uint8_t* output, const uint8_t* input, const uint8_t* table, int64_t pixels) {
  if (kChannels != 1) return 0;  // one table fills half of the registers
  uint8x16x4_t quarters[4];
  for (int i = 0; i < 4; ++i) quarters[i] = vld1q_u8_x4(table + 64 * i);
  int64_t x = 0;
  for (; x + 16 <= pixels; x += 16) {
    const uint8x16_t bytes = vld1q_u8(input + x);
    uint8x16_t found = vqtbl4q_u8(quarters[0], bytes);
    for (int i = 1; i < 4; ++i) found = vorrq_u8(found, vqtbl4q_u8(quarters[i], vsubq_u8(bytes, vdupq_n_u8(64 * i))));
    vst1q_u8(output + x, found);
  }
  return x;
}

inline void shuffle_16(uint8_t* output, const uint8_t* input, const uint8_t* order) {
  vst1q_u8(output, vqtbl1q_u8(vld1q_u8(input), vld1q_u8(order)));
}

#else

template <int kChannels>
int64_t look_up_vectors(uint8_t*, const uint8_t*, const uint8_t*, int64_t) {
  return 0;
}

inline void shuffle_16(uint8_t* output, const uint8_t* input, const uint8_t* order) {
  for (int i = 0; i < 16; ++i) output[i] = input[order[i]];
}

#endif

// `Count` is an integer, or an integral constant that lets the compiler unroll the channels.
template <class Entry, class Count>
void look_up_pixels(Entry* output, const uint8_t* input, const Entry* tables, Count channels, int64_t pixels) {
  int64_t x = 0;
  if constexpr (sizeof(Entry) == 1 && !std::is_integral_v<Count>)
    x = look_up_vectors<Count::value>(output, input, tables, pixels);
#pragma GCC unroll 4
  for (; x < pixels; ++x)
    for (int64_t c = 0; c < channels; ++c) output[x * channels + c] = tables[c * kLevels + input[x * channels + c]];
}

template <class Entry>
void look_up_entries(char* output, const uint8_t* input, const char* tables, int64_t channels, int64_t pixels) {
  const auto run = [&](auto count) { look_up_pixels((Entry*)output, input, (const Entry*)tables, count, pixels); };
  if (channels == 1) return run(std::integral_constant<int, 1>());
  if (channels == 3) return run(std::integral_constant<int, 3>());
  if (channels == 4) return run(std::integral_constant<int, 4>());
  run(channels);
}

void look_up(char* output, const uint8_t* input, const char* tables, int64_t item, int64_t channels, int64_t pixels) {
  (item == 1   ? look_up_entries<uint8_t>
   : item == 2 ? look_up_entries<uint16_t>
   : item == 4 ? look_up_entries<uint32_t>
               : look_up_entries<uint64_t>)(output, input, tables, channels, pixels);
}

void shuffle_pixels(uint8_t* output, const uint8_t* input, const uint8_t* order, int size, int64_t pixels) {
  const int step = 16 / size * size;
  uint8_t lanes[16] = {};
  for (int i = 0; i < step; ++i) lanes[i] = uint8_t(i / size * size + order[i % size]);
  const int64_t count = pixels * size;
  int64_t at = 0;
#pragma GCC unroll 4
  for (; at <= count - 16; at += step) shuffle_16(output + at, input + at, lanes);
  for (; at < count; at += size)
    for (int i = 0; i < size; ++i) output[at + i] = input[at + order[i]];
}

void shuffle_row(uint8_t* __restrict output, const uint8_t* input, const Shuffle* shuffles, int64_t count) {
#pragma GCC unroll 4
  for (const Shuffle* shuffle = shuffles; shuffle < shuffles + count; ++shuffle) {
#if defined(STOKER_TARGET_PORTABLE)
    for (int64_t i = 0; i < shuffle->count; ++i) output[shuffle->to + i] = input[shuffle->from + shuffle->order[i]];
#else
    shuffle_16(output + shuffle->to, input + shuffle->from, shuffle->order);
#endif
  }
}

void blend_tables(uint8_t* __restrict output, const uint8_t* input, const uint16_t* pairs, TableBlend across,
                  float down, int64_t count) {
  constexpr int64_t kTile = 256;
  uint32_t corners[kTile];
  for (int64_t start = 0; start < count; start += kTile) {
    const int64_t size = std::min(kTile, count - start);
#pragma GCC unroll 4
    for (int64_t i = 0; i < size; ++i) {
      const uint16_t* entries = pairs + input[start + i];
      corners[i] = entries[across.left[start + i]] | uint32_t(entries[across.right[start + i]]) << 16;
    }
    for (int64_t i = 0; i < size; ++i) {
      const float weight = across.weight[start + i];
      const auto corner = [&](int k) { return float(int32_t(corners[i] >> 8 * k & 255)); };
      const float upper = corner(0) * (1 - weight) + corner(2) * weight;
      const float lower = corner(1) * (1 - weight) + corner(3) * weight;
      // Floats near 2^23 are whole numbers, so the addition rounds.
      output[start + i] = uint8_t(std::bit_cast<uint32_t>(upper * (1 - down) + lower * down + 0x1p23f));
    }
  }
}

STOKER_KERNEL_TABLE(TableKernels, table_kernels, look_up, shuffle_pixels, shuffle_row, blend_tables);

#include "kernels/isa_end.h"
