// JPEG's Huffman codes, in tables that give a coefficient without a branch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace stoker::jpeg {

// A symbol is a code and the bits of the number that follows it. No encoder of 8-bit samples needs more.
constexpr int kMaxCodeBits = 16, kMaxMagnitudeBits = 11, kMaxSymbolBits = kMaxCodeBits + kMaxMagnitudeBits;

// The next 64 bits, first bit highest.
inline uint64_t load_bits(const uint8_t* bytes) {
  uint64_t word;
  std::memcpy(&word, bytes, sizeof word);
  return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? __builtin_bswap64(word) : word;
}

// At least 57 bits, from any bit on.
inline uint64_t load_bits(const uint8_t* bytes, uint64_t bit) { return load_bits(bytes + bit / 8) << bit % 8; }

struct Symbol {
  static constexpr uint8_t kEndOfBlock = 63, kInvalid = 127;

  uint8_t length;  // in bits
  uint8_t run;     // zeros before the coefficient
  uint16_t bias;   // the coefficient is the symbol's bits plus this

  int16_t coefficient(uint64_t bits) const { return int16_t((bits >> (64 - length)) + bias); }
};

// A table as the file gives it. libjpeg has checked that the codes fit, and that there are at most 256.
struct HuffmanCodes {
  const uint8_t* counts;  // of the codes with each length
  const uint8_t* values;
  bool dc;

  Symbol make_symbol(uint32_t code, int length, uint8_t value, bool positive) const {
    constexpr uint8_t kSixteenZeros = 0xF0;
    const int size = dc ? value : value & 15;
    if (size > kMaxMagnitudeBits) return {uint8_t(length), Symbol::kInvalid, 0};
    const int run = dc ? 0 : size > 0 || value == kSixteenZeros ? value >> 4 : Symbol::kEndOfBlock;
    const uint32_t lowest = positive ? 0 : 1 - (1u << size);
    return {uint8_t(length + size), uint8_t(run), uint16_t(lowest - (code << size))};
  }
};

class HuffmanTable {
 public:
  static constexpr int kLookahead = 10, kMaxShortSymbolBits = 19;

  void build(const HuffmanCodes& codes);

  // The symbol at the start of `bits`. It has at least one bit, even if it is invalid.
  Symbol read(uint64_t bits) const {
    const Symbol& symbol = read_short(bits);
    if (symbol.length == 0) [[unlikely]]
      return read_long(bits);
    return symbol;
  }
  // The same for the common symbols. The others have a length of 0.
  const Symbol& read_short(uint64_t bits) const { return short_[bits >> (64 - kLookahead)]; }

 private:
  friend class SkipTable;

  Symbol read_long(uint64_t bits) const;

  // By code and the number's first bit, which is its sign.
  Symbol short_[1 << kLookahead];
  uint8_t code_lengths_[1 << kLookahead];  // 0 for a code that leaves no room for the sign
  uint32_t end_[kMaxCodeBits + 1];         // one past the last code of each length
  uint32_t to_index_[kMaxCodeBits + 1];
  HuffmanCodes codes_;
};

// Skips several AC symbols at once, where their values are not wanted.
class SkipTable {
 public:
  static constexpr int kLookahead = 11;

  struct Group {
    uint8_t length;   // in bits
    uint8_t advance;  // in coefficients
    uint16_t lead;    // the advance before its last symbol. If that ends the block, the group does not apply
  };

  // For up to `depth` bits. No group has a longer lead than `max_lead`.
  void build(const HuffmanTable& table, int depth = kLookahead, int max_lead = 63);
  const Group& read(uint64_t bits) const { return groups_[1 << kLookahead | bits >> (64 - kLookahead)]; }

  // The symbols whose codes lie in the highest `known` bits. After the first, at most `depth` of those may be left.
  Group make_group(uint32_t bits, int known) const {
    const uint32_t index = bits >> (32 - HuffmanTable::kLookahead);
    const Symbol first = table_->short_[index];
    if (first.length == 0 || table_->code_lengths_[index] > known) return {0, 0, 64};
    const int left = std::max(known - first.length, 0), advance = first.run + 1;
    const Group rest = groups_[(uint64_t{1} << 32 | bits << first.length) >> (32 - left)];
    if (advance + rest.lead > max_lead_) return {first.length, uint8_t(advance), 0};
    return {uint8_t(first.length + rest.length), uint8_t(advance + rest.advance), uint16_t(advance + rest.lead)};
  }

 private:
  const HuffmanTable* table_;
  int max_lead_;
  Group groups_[2 << kLookahead];  // by the known bits, with a one before them
};

}  // namespace stoker::jpeg
