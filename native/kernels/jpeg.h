// The stages of decoding a JPEG. Only AVX-512 has them. Elsewhere the codes are read by the codec's scalar decoders,
// and libjpeg-turbo's own vector routines make the pixels.
#pragma once

#include <array>
#include <bit>

#include "kernels/kernels.h"

namespace stoker {

// Where each coefficient lies in its block, in the order of the file: diagonals, in alternating directions.
inline constexpr auto kZigzag = [] {
  std::array<uint8_t, 64> positions{};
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
  static constexpr uint8_t kInvalid = 128;

  static uint32_t index_of(uint32_t bits) {
    const uint32_t inverted = ~bits | kFloor, exponent = std::bit_width(inverted) - 1;
    return (127 + exponent) * 128 + (inverted >> (exponent - 7) & 127) - kFirstKey;
  }
  // A state is the number of a block in its MCU, and above it what turns a key into an index of `entries`.
  static uint32_t make_state(int block, int table) { return (table * kTableSize - kFirstKey) << 16 | block; }

  struct Entry {
    uint8_t length;   // of the code and its number, in bits, plus kInvalid if it is
    uint8_t advance;  // in coefficients: 64 ends the block. A DC's is always 1
    uint16_t bias;    // the coefficient is those bits plus this
  };

  const Entry* entries;
  uint32_t first_state;
  uint32_t ac_states[16], next_dc_states[16];  // by block
};

// Consecutive blocks from the start of an MCU.
struct BlockRun {
  uint32_t bit;
  uint32_t first, end;  // in coefficients
  uint32_t cost;        // about how many bits it has
};

// A part of the data, in which the first bit is taken for the start of an MCU.
struct BlockSearch {
  uint32_t bit, end_bit;
  uint32_t count;       // result: how many blocks start there, with the first
  uint32_t valid_from;  // result: the bit after the last invalid code, or 0
};

constexpr int kJpegLanes = 32;

// `data` is without stuffing, and can be read for 8 bytes past `bit_count` or any `end_bit`.
struct JpegCodeKernels {
  // Copies whole steps of 64 bytes, without the zero after each 0xFF, and stops short of any marker. It moves both
  // pointers. There must be as much room as input.
  void (*unstuff)(uint8_t*& output, const uint8_t*& input, const uint8_t* end);

  // Writes to zeroed coefficients in the file's order, each DC as a difference, and a zero after each run.
  void (*decode_runs)(int16_t* coefficients, const LaneCodes& codes, const uint8_t* data, uint32_t bit_count,
                      const BlockRun* runs, int64_t count);

  // For kJpegLanes searches: search i notes the bit at which each block starts from starts[i * room] on.
  void (*find_blocks)(uint32_t* starts, uint32_t room, const LaneCodes& codes, const uint8_t* data,
                      BlockSearch* searches);
};

// Blocks are in the file's order. The arithmetic is libjpeg's, to the last bit. Rows of samples can be read for 64
// bytes past their ends.
struct JpegPixelKernels {
  // Puts consecutive blocks in the order of rows.
  void (*unzigzag)(int16_t* const* outputs, const int16_t* blocks, int count);

  // Dequantizes and transforms an even count of blocks, into eight rows. `steps` is in the order of rows. False if the
  // values are too large to come from any image, where libjpeg's results depend on how its sums overflow.
  bool (*transform)(uint8_t* rows, int64_t pitch, const int16_t* const* blocks, int64_t count, const uint16_t* steps);

  void (*convert)(uint8_t* rgb, const uint8_t* luma, const uint8_t* blue, const uint8_t* red, int64_t width);

  // The same from chroma of half the width, which is read from one sample before the row. `far` is the way from it to
  // the second nearest row, or 0 if there is none.
  void (*upsample_and_convert)(uint8_t* rgb, const uint8_t* luma, const uint8_t* blue, const uint8_t* red, int64_t far,
                               bool half_height, int64_t width);
};

// clang-format off
STOKER_IF_X86(namespace avx512 {
extern const JpegCodeKernels jpeg_code_kernels_table;
extern const JpegPixelKernels jpeg_pixel_kernels_table;
})
// clang-format on

struct JpegKernels {
  const JpegCodeKernels* codes;
  const JpegPixelKernels* pixels;

  explicit operator bool() const { return codes; }
};

// Those of the instruction set in use, if it has them.
inline JpegKernels jpeg_kernels() {
#if defined(__x86_64__)
  if (kernels().instruction_set == InstructionSet::avx512)
    return {&avx512::jpeg_code_kernels_table, &avx512::jpeg_pixel_kernels_table};
#endif
  return {};
}

}  // namespace stoker
