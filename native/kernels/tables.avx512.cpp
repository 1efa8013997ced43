// clang-format off
#include "kernels/tables.h"
#include "kernels/isa_begin.h"
// clang-format on

// Half a table is one permutation of bytes.
template <int kChannels>
void look_up_bytes(char* output, const uint8_t* input, const char* tables, int64_t pixels) {
  __m512i quarters[kChannels][4];
  for (int i = 0; i < 4 * kChannels; ++i) quarters[i / 4][i % 4] = _mm512_loadu_si512(tables + 64 * i);
  uint64_t first_channel = 0;
  for (int lane = 0; lane < 64; lane += kChannels) first_channel |= uint64_t(1) << lane;
  const auto find = [&](__m512i bytes) {
    __m512i low = bytes, high = bytes;
    // Each pass replaces the indices of one channel with their entries, and leaves the other lanes.
    for (int c = 0; c < kChannels; ++c) {
      low = _mm512_mask2_permutex2var_epi8(quarters[c][0], low, first_channel << c, quarters[c][1]);
      high = _mm512_mask2_permutex2var_epi8(quarters[c][2], high, first_channel << c, quarters[c][3]);
    }
    return _mm512_mask_blend_epi8(_mm512_movepi8_mask(bytes), low, high);
  };
  const int64_t count = pixels * kChannels;
  int64_t at = 0;
  for (; at + 64 <= count; at += 64 / kChannels * kChannels)
    _mm512_storeu_si512(output + at, find(_mm512_loadu_si512(input + at)));
  store_bytes(output + at, find(load_bytes(input + at, count - at)), count - at);
}

// Each byte of the entries has a table of its own.
void look_up_words(char* output, const uint8_t* input, const char* table, int64_t count) {
  const __m512i first_bytes = make_order([](int i) { return i % 32 * 4; });
  __m512i quarters[4][4];
  for (int i = 0; i < 16; ++i) {
    const __m512i order = _mm512_add_epi8(first_bytes, _mm512_set1_epi8(char(i / 4)));
    const auto half = [&](const char* entries) {
      return _mm512_permutex2var_epi8(_mm512_loadu_si512(entries), order, _mm512_loadu_si512(entries + 64));
    };
    quarters[i / 4][i % 4] = _mm512_mask_blend_epi64(0xf0, half(table + i % 4 * 256), half(table + i % 4 * 256 + 128));
  }
  // Interleaving works within quarters of a vector, which this undoes in advance.
  const __m512i spread = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
  for (int64_t next = 0; next < count; next += 64) {
    const int64_t at = std::min(next, count - 64);
    prefetch_ahead<64>(input + at), prefetch_ahead<256>(output + 4 * at);
    const __m512i levels = _mm512_permutexvar_epi32(spread, _mm512_loadu_si512(input + at));
    __m512i bytes[4];
    for (int b = 0; b < 4; ++b)
      bytes[b] = _mm512_mask_blend_epi8(_mm512_movepi8_mask(levels),
                                        _mm512_permutex2var_epi8(quarters[b][0], levels, quarters[b][1]),
                                        _mm512_permutex2var_epi8(quarters[b][2], levels, quarters[b][3]));
    const __m512i low[2] = {_mm512_unpacklo_epi8(bytes[0], bytes[1]), _mm512_unpackhi_epi8(bytes[0], bytes[1])};
    const __m512i high[2] = {_mm512_unpacklo_epi8(bytes[2], bytes[3]), _mm512_unpackhi_epi8(bytes[2], bytes[3])};
    for (int half = 0; half < 2; ++half) {
      _mm512_storeu_si512(output + 4 * at + 128 * half, _mm512_unpacklo_epi16(low[half], high[half]));
      _mm512_storeu_si512(output + 4 * at + 128 * half + 64, _mm512_unpackhi_epi16(low[half], high[half]));
    }
  }
}

void look_up(char* output, const uint8_t* input, const char* tables, int64_t item, int64_t channels, int64_t pixels) {
  if (item == 1 && channels == 1) return look_up_bytes<1>(output, input, tables, pixels);
  if (item == 1 && channels == 3) return look_up_bytes<3>(output, input, tables, pixels);
  if (item == 1 && channels == 4) return look_up_bytes<4>(output, input, tables, pixels);
  if (item == 4 && channels == 1 && pixels >= 64) return look_up_words(output, input, tables, pixels);
  avx2::table_kernels_table.look_up(output, input, tables, item, channels, pixels);
}

STOKER_OVERRIDE_KERNELS(TableKernels, table_kernels, table.look_up = look_up)

#include "kernels/isa_end.h"
