#include "codecs/jpeg/huffman.h"

#include <algorithm>

namespace stoker::jpeg {

void HuffmanTable::build(const HuffmanCodes& codes) {
  codes_ = codes;
  std::memset(short_, 0, sizeof short_);
  std::memset(code_lengths_, 0, sizeof code_lengths_);
  uint32_t code = 0, index = 0;
  for (int length = 1; length <= kMaxCodeBits; ++length, code *= 2) {
    to_index_[length] = index - code;
    end_[length] = code + codes.counts[length];
    for (; length < kLookahead && code < end_[length]; ++code) {
      const uint32_t half = 1 << (kLookahead - length - 1), first = 2 * half * code;
      for (const bool positive : {false, true}) {
        const Symbol symbol = codes.make_symbol(code, length, codes.values[code + to_index_[length]], positive);
        if (symbol.run != Symbol::kInvalid && symbol.length <= kMaxShortSymbolBits)
          std::fill_n(short_ + first + positive * half, half, symbol);
      }
      std::fill_n(code_lengths_ + first, 2 * half, length);
    }
    code = end_[length];
    index += codes.counts[length];
  }
}

Symbol HuffmanTable::read_long(uint64_t bits) const {
  int length = code_lengths_[bits >> (64 - kLookahead)];
  if (length == 0) {
    // Counted without branches, as the length is unpredictable.
    length = kLookahead;
    for (int tried = kLookahead; tried <= kMaxCodeBits; ++tried) length += bits >> (64 - tried) >= end_[tried];
    if (length > kMaxCodeBits) return {1, Symbol::kInvalid, 0};
  }
  const auto code = uint32_t(bits >> (64 - length));
  return codes_.make_symbol(code, length, codes_.values[code + to_index_[length]], bits << length >> 63);
}

void SkipTable::build(const HuffmanTable& table, int depth, int max_lead) {
  table_ = &table, max_lead_ = max_lead;
  for (int known = 0; known <= depth; ++known) {
    for (uint64_t bits = 0; bits < 1u << known; ++bits)
      groups_[1 << known | bits] = make_group(uint32_t(bits << (32 - known)), known);
  }
}

}  // namespace stoker::jpeg
