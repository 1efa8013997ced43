// The stages of decoding a JPEG. Only AVX2 and AVX-512 have them. Elsewhere the codes are read by the codec's scalar
// decoders, and libjpeg-turbo's own routines make the pixels.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "kernels/kernels.h"

namespace stoker {

// For each of a block's coefficients, in the order of the file, where it lies in memory.
using BlockLayout = std::array<uint8_t, 64>;

template <class Function>
consteval BlockLayout make_layout(Function place) {
  BlockLayout places{};
  for (int i = 0; i < 64; ++i) places[i] = uint8_t(place(i));
  return places;
}

// The layout in rows, which the file crosses along diagonals, in alternating directions.
inline constexpr auto kZigzag = [] {
  BlockLayout positions{};
  for (int sum = 0, next = 0; sum < 15; ++sum) {
    for (int step = 0; step <= sum; ++step) {
      const int row = sum % 2 ? step : sum - step, column = sum - row;
      if (row < 8 && column < 8) positions[next++] = uint8_t(row * 8 + column);
    }
  }
  return positions;
}();

// A scan's Huffman codes, for decoding a bit stream in each lane of a vector.
struct LaneCodes {
  // Long codes start with many ones. So the inverted bits, read as a float, tell all codes apart by the exponent and
  // seven bits of the fraction: its upper half. `kFloor` lies past the longest code and the sign that follows it.
  static constexpr uint32_t kFloor = 1 << 14, kFirstKey = (127 + 14) * 128, kTableSize = 18 * 128;
  static constexpr uint32_t kInvalid = 128, kMaxBlocksInMcu = 8, kMaxDataBytes = INT32_MAX / 8 - 16;
  // A group of symbols passes at most this many coefficients before its last symbol.
  static constexpr int kMaxLead = 8;

  static int index_of(uint32_t bits) {
    const uint32_t inverted = ~bits | kFloor, exponent = std::bit_width(inverted) - 1;
    return int((127 + exponent) * 128 + (inverted >> (exponent - 7) & 127) - kFirstKey);
  }

  // A move's high byte is the length of its codes and their numbers in bits, or kInvalid. Its low byte is four times
  // the coefficients that it passes, of which 63 end any block. A DC passes one.
  static uint32_t make_move(int advance, int length) { return length << 8 | 4 * std::min(advance, 63); }

  // Its upper half is a symbol's move. For decoding, the coefficient is the lower half less the symbol's inverted bits.
  // For finding blocks, the lower half is the move past a group: that symbol, and any after it that the index tells.
  using Entry = uint32_t;

  const Entry* entries;
  // By block, counted on past the MCU's end: which of the MCU it is, and where its tables start, in 256 entries.
  uint8_t wrapped[16], dc_tables[17], ac_tables[16];
};

// Consecutive blocks, up to the end of an MCU.
struct BlockRun {
  uint32_t bit;
  uint32_t first, end;  // in coefficients. Blocks start at multiples of 64
  uint32_t position;    // the kernel's own, and 0 at the start of an MCU
};

constexpr int kJpegLanes = 32;

// Parts of the data, in each of which the first bit is taken for the start of an MCU.
struct BlockSearches {
  uint32_t bits[kJpegLanes], end_bits[kJpegLanes];
  uint32_t slots[kJpegLanes];       // where the next start of a block is noted, with `room` for more
  uint32_t valid_from[kJpegLanes];  // result: a bit past the start of the last invalid code, or 0
  uint32_t room;
};

// The arithmetic is libjpeg's, to the last bit. Unlike other kernels, these need margins around their memory.
struct JpegKernels {
  // Rows can be read for this many samples past their ends, and written for as many pixels.
  static constexpr int kMargin = 64;

  BlockLayout layout;  // the DC comes first in all
  void (*to_rows)(int16_t* const* outputs, const int16_t* blocks, int count);

  // Copies up to 64 bytes short of the end, without the zero after each 0xFF, and stops short of any marker. It moves
  // both pointers. There must be as much room as input.
  void (*unstuff)(uint8_t*& output, const uint8_t*& input, const uint8_t* end) = nullptr;

  // In these two, `data` is without stuffing, and can be read for 8 bytes past its last bit. Element 0 of the output
  // is scratch. The first writes to zeroed coefficients, each DC as a difference, and may clear the one after a run.
  void (*decode_runs)(int16_t* coefficients, const LaneCodes& codes, const uint8_t* data, uint32_t bit_count,
                      std::span<const BlockRun> runs) = nullptr;
  void (*find_blocks)(uint32_t* starts, const LaneCodes& codes, const uint8_t* data, BlockSearches& searches) = nullptr;

  // Dequantizes and transforms an even count of blocks, into eight rows. `steps` has the layout of a block. False if
  // the values are too large to come from any image, where libjpeg's results depend on how its sums overflow.
  bool (*transform)(uint8_t* rows, int64_t pitch, const int16_t* const* blocks, int64_t count,
                    const uint16_t* steps) = nullptr;

  void (*convert)(uint8_t* rgb, const uint8_t* luma, const uint8_t* blue, const uint8_t* red, int64_t width) = nullptr;

  // The same from chroma of half the width, which is read from one sample before the row. `far` is the way from it to
  // the second nearest row, or 0 if there is none.
  void (*upsample_and_convert)(uint8_t* rgb, const uint8_t* luma, const uint8_t* blue, const uint8_t* red, int64_t far,
                               bool half_height, int64_t width) = nullptr;
};

STOKER_DECLARE_KERNELS_WITH_AVX512(JpegKernels, jpeg_kernels)

}  // namespace stoker
