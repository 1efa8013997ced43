// Kernels that read tables with bytes as the indices. A table has kLevels entries.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

constexpr int kLevels = 256;

// For each element of a row: where the tables to its left and right start, and the weight of the right one.
struct TableBlend {
  const int32_t *left, *right;
  const float* weight;
};

// Byte `to + i` of a row is byte `from + order[i]` of another, for `i` up to `count`. Sixteen bytes can be read at
// `from`, and written at `to`.
struct Shuffle {
  int64_t from, to, count;
  uint8_t order[16];
};

struct TableKernels {
  // Interleaved pixels, with a table for each channel. Entries are `item` bytes long.
  void (*look_up)(char* output, const uint8_t* input, const char* tables, int64_t item, int64_t channels,
                  int64_t pixels);
  // Byte i of each pixel of the output is byte order[i] of the input's. A pixel has `size` bytes, at most 16.
  void (*shuffle_pixels)(uint8_t* output, const uint8_t* input, const uint8_t* order, int size, int64_t pixels);
  // Applies shuffles whose `to` rises. What lies beyond the last one's count is left undefined.
  void (*shuffle_row)(uint8_t* output, const uint8_t* input, const Shuffle* shuffles, int64_t count);
  // Interpolates between four tables, and rounds to even. `pairs` has an upper table's entries in its low bytes and a
  // lower table's in its high bytes.
  void (*blend_tables)(uint8_t* output, const uint8_t* input, const uint16_t* pairs, TableBlend across, float down,
                       int64_t count);
};

STOKER_DECLARE_KERNELS_WITH_AVX512(TableKernels, table_kernels)

}  // namespace stoker
