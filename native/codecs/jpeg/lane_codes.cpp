#include "codecs/jpeg/lane_codes.h"

#include <algorithm>

namespace stoker::jpeg {
namespace {

using Entry = LaneCodes::Entry;

constexpr int kFillStep = 8;

Entry make_entry(Symbol symbol) {
  if (symbol.run == Symbol::kInvalid) return {uint8_t(symbol.length + LaneCodes::kInvalid), 1, 0};
  return {symbol.length, uint8_t(symbol.run + 1), symbol.bias};
}

// Higher bits have lower indices, so the table fills from its end. It overshoots by up to a step.
bool fill_table(Entry* table, const HuffmanCodes& codes) {
  int unfilled = LaneCodes::kTableSize;
  uint64_t next = 0;  // the first 32 bits that no code so far starts
  const auto fill_down_to = [&](int index, Entry entry) {
    std::array<Entry, kFillStep> step;
    step.fill(entry);
    for (int end = unfilled; end > index; end -= kFillStep) std::memcpy(table + end - kFillStep, &step, sizeof step);
    unfilled = index;
  };
  const auto add = [&](Symbol symbol, int length) {
    next += uint64_t{1} << (32 - length);
    const int index = LaneCodes::index_of(uint32_t(next - 1));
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
  if (blocks.size() > LaneCodes::kMaxBlocksInMcu) return nullptr;
  const HuffmanCodes* distinct[2 * MAX_COMPS_IN_SCAN];
  int count = 0;
  const auto number = [&](const HuffmanCodes* codes) {
    const int found = int(std::find(distinct, distinct + count, codes) - distinct);
    if (found == count) distinct[count++] = codes;
    return found;
  };
  LaneCodes& codes = *allocate_array<LaneCodes>(allocate) = {};
  const int states = 2 * int(blocks.size());
  for (int state = 0; state < states; ++state) {
    const Scan::Block& block = blocks[state / 2];
    codes.wrapped[state] = uint8_t(state);
    codes.tables[state] = uint8_t(number(state % 2 ? block.ac : block.dc) * LaneCodes::kTableSize / 256);
  }
  Entry* entries = allocate_array<Entry>(allocate, kFillStep + count * LaneCodes::kTableSize) + kFillStep;
  codes.entries = entries;
  for (int i = count - 1; i >= 0; --i) {
    if (!fill_table(entries + i * LaneCodes::kTableSize, *distinct[i])) return nullptr;
  }
  return &codes;
}

}  // namespace stoker::jpeg
