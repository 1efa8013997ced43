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

void look_up(char* output, const uint8_t* input, const char* tables, int64_t item, int64_t channels, int64_t pixels) {
  if (item == 1 && channels == 1) return look_up_bytes<1>(output, input, tables, pixels);
  if (item == 1 && channels == 3) return look_up_bytes<3>(output, input, tables, pixels);
  if (item == 1 && channels == 4) return look_up_bytes<4>(output, input, tables, pixels);
  avx2::table_kernels_table.look_up(output, input, tables, item, channels, pixels);
}

STOKER_OVERRIDE_KERNELS(TableKernels, table_kernels, table.look_up = look_up)

#include "kernels/isa_end.h"
