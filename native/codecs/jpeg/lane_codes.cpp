#include "codecs/jpeg/lane_codes.h"

#include <algorithm>

namespace stoker::jpeg {
namespace {

using Entry = LaneCodes::Entry;

Entry make_entry(Symbol symbol) {
  if (symbol.run == Symbol::kInvalid) return {uint8_t(symbol.length + LaneCodes::kInvalid), 1, 0};
  return {symbol.length, uint8_t(symbol.run + 1), symbol.bias};
}

// Higher bits have lower indices, so the table fills from its end.
bool fill_table(Entry* table, const HuffmanCodes& codes) {
  uint32_t unfilled = LaneCodes::kTableSize;
  uint64_t next = 0;  // the first 32 bits that no code so far starts
  const auto fill_down_to = [&](uint32_t index, Entry entry) {
    std::fill(reinterpret_cast<uint32_t*>(table) + index, reinterpret_cast<uint32_t*>(table) + unfilled,
              std::bit_cast<uint32_t>(entry));
    unfilled = index;
  };
  const auto add = [&](Symbol symbol, int length) {
    next += uint64_t{1} << (32 - length);
    const uint32_t index = LaneCodes::index_of(uint32_t(next - 1));
    fill_down_to(index, make_entry(symbol));
    return next >> 32 || LaneCodes::index_of(uint32_t(next)) != index;
  };
  const uint8_t* value = codes.values;
  for (int length = 1; length <= kMaxCodeBits; ++length) {
    for (int i = 0; i < codes.counts[length]; ++i, ++value) {
      const auto code = uint32_t(next >> (32 - length));
      const Symbol negative = codes.make_symbol(code, length, *value, false);
      const bool distinct =
          negative.length == length
              ? add(negative, length)
              : add(negative, length + 1) && add(codes.make_symbol(code, length, *value, true), length + 1);
      if (!distinct) return false;
    }
  }
  // Longer than the ones that pad a restart interval, so that a lane stops before them.
  fill_down_to(0, make_entry({kMaxCodeBits, Symbol::kInvalid, 0}));
  return true;
}

}  // namespace

const LaneCodes* build_lane_codes(std::span<const Scan::Block> blocks, const Allocate& allocate) {
  const HuffmanCodes* distinct[2 * MAX_COMPS_IN_SCAN];
  int count = 0;
  const auto number = [&](const HuffmanCodes* codes) {
    const int found = int(std::find(distinct, distinct + count, codes) - distinct);
    if (found == count) distinct[count++] = codes;
    return found;
  };
  LaneCodes& codes = *allocate_array<LaneCodes>(allocate) = {};
  codes.first_state = LaneCodes::make_state(0, number(blocks[0].dc));
  for (int i = 0; i < std::ssize(blocks); ++i) {
    const int next = (i + 1) % int(blocks.size());
    codes.ac_states[i] = LaneCodes::make_state(i, number(blocks[i].ac));
    codes.next_dc_states[i] = LaneCodes::make_state(next, number(blocks[next].dc));
  }
  Entry* entries = allocate_array<Entry>(allocate, count * LaneCodes::kTableSize);
  codes.entries = entries;
  for (int i = 0; i < count; ++i) {
    if (!fill_table(entries + i * LaneCodes::kTableSize, *distinct[i])) return nullptr;
  }
  return &codes;
}

}  // namespace stoker::jpeg
