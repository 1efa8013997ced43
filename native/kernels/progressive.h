// The AC scans of a progressive JPEG. Each codes a band of one component's coefficients: their upper bits at first,
// then one more bit in each refinement.
#pragma once

#include <bit>
#include <cstring>

#include "kernels/kernels.h"

namespace stoker {

// A scan's Huffman codes, in a table that gives a symbol's number without a branch.
struct ProgressiveCodes {
  static constexpr int kLookahead = 10, kMaxCodeBits = 16;
  enum class Kind : uint8_t { dc, first_ac, refinement };

  // A code, and the bits of the number that follows it: a coefficient, or the length of an end-of-band run.
  struct Symbol {
    static constexpr uint8_t kEndOfBand = 64, kLong = 65, kInvalid = 66;

    uint8_t length;  // in bits
    uint8_t run;     // zeros before the coefficient, or one of the above. Sixteen zeros are a run of 15 and a 0
    uint16_t bias;   // the number is the symbol's bits plus this

    int16_t number(uint64_t bits) const { return int16_t((bits >> (64 - length)) + bias); }
  };

  Symbol make_symbol(uint32_t code, int length, bool positive) const {
    const int value = values[code + to_index[length]];
    const int size = kind == Kind::dc ? value : value & 15, run = kind == Kind::dc ? 0 : value >> 4;
    if (size > max_size) return {uint8_t(length), Symbol::kInvalid, 0};
    if (kind != Kind::dc && size == 0 && run < 15)
      return {uint8_t(length + run), Symbol::kEndOfBand, uint16_t((1 - code) << run)};
    const uint32_t lowest = positive ? 0 : 1 - (1u << size);
    return {uint8_t(length + size), uint8_t(run), uint16_t(lowest - (code << size))};
  }

  const Symbol& read_short(uint64_t bits) const { return shorts[bits >> (64 - kLookahead)]; }
  // For where read_short() gives kLong.
  [[gnu::noinline]] Symbol read_long(uint64_t bits) const {
    int length = kLookahead;
    for (int tried = kLookahead; tried <= kMaxCodeBits; ++tried) length += bits >> (64 - tried) >= end[tried];
    if (length > kMaxCodeBits) return {1, Symbol::kInvalid, 0};
    return make_symbol(uint32_t(bits >> (64 - length)), length, bits << length >> 63);
  }

  Symbol shorts[1 << kLookahead];  // by code and the number's first bit, which is its sign
  uint32_t end[kMaxCodeBits + 1];  // one past the last code of each length
  uint32_t to_index[kMaxCodeBits + 1];
  const uint8_t* values;
  Kind kind;
  int max_size;  // of a coefficient, in bits
};

// At least 57 bits from any bit on, first bit highest.
inline uint64_t read_bits_at(const uint8_t* data, uint64_t bit) {
  uint64_t word;
  std::memcpy(&word, data + bit / 8, sizeof word);
  return (std::endian::native == std::endian::little ? __builtin_bswap64(word) : word) << bit % 8;
}

// Where a block's coefficients lie in memory. In a bitmap of them, the file's coefficient k is bit 63 - k.
struct CoefficientOrder {
  uint8_t places[64];
  uint16_t bytes[64], bits[64];  // for each place: the number of its byte in a bitmap, and its bit's value there
};

struct Band {
  // The data can be read for this many bytes past `end_bit`: the longest block, and what is loaded ahead.
  static constexpr int kPadding = 64 * 4 + 32;

  const ProgressiveCodes* codes;
  const CoefficientOrder* order;
  const uint8_t* data;  // without stuffing
  uint32_t end_bit;
  int first, last;  // coefficients, from 1 to 63
  int shift;        // the bits that later scans supply
};

struct BandCursor {
  uint32_t bit;
  uint32_t empty_blocks;  // what is left of an end-of-band run
};

struct ProgressiveKernels {
  // Decodes consecutive blocks, and marks the coefficients that become non-zero in each one's bitmap. Without `blocks`
  // it keeps only the bitmaps. False for a code that is invalid or leaves the band, and past the end of the data.
  using Decode = bool (*)(const Band& band, BandCursor& cursor, uint64_t* bitmaps, int16_t* const* blocks,
                          uint32_t count);

  Decode decode_first, refine;
};

STOKER_DECLARE_KERNELS(ProgressiveKernels, progressive_kernels)

}  // namespace stoker
