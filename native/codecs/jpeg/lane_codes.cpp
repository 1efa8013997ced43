#include "codecs/jpeg/lane_codes.h"

#include <algorithm>

namespace stoker::jpeg {
namespace {

using Entry = LaneCodes::Entry;

constexpr int kFillStep = 8;
// Bits with more leading ones are too rare to be worth grouping.
constexpr int kMaxGroupedOnes = 4;

Entry make_entry(Symbol symbol) {
  if (symbol.run == Symbol::kInvalid) return LaneCodes::make_move(1, LaneCodes::kInvalid) << 16;
  return LaneCodes::make_move(symbol.run + 1, symbol.length) << 16 | uint16_t(symbol.bias + (1 << symbol.length) - 1);
}

// Higher bits have lower indices, so the table fills from its end. It overshoots by up to a step.
bool fill_table(Entry* table, const HuffmanCodes& codes) {
  int unfilled = LaneCodes::kTableSize;
  uint64_t next = 0;  // the first 32 bits that no code so far starts
  const auto fill_down_to = [&](int index, Entry entry) {
    for (int end = unfilled; end > index; end -= kFillStep) std::fill_n(table + end - kFillStep, kFillStep, entry);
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
  fill_down_to(0, make_entry({kMaxCodeBits, Symbol::kInvalid, 0}));
  return true;
}

// An index tells the leading ones, the zero after them, and seven more bits.
void add_groups(Entry* table, const HuffmanTable& codes) {
  SkipTable groups;
  groups.build(codes, 7, LaneCodes::kMaxLead);
  Entry* entry = table + LaneCodes::kTableSize;
  for (uint32_t ones = 0, bits = 0; ones <= kMaxGroupedOnes; ++ones) {
    for (int i = 0; i < 128; ++i, bits += 1 << (24 - ones)) {
      const SkipTable::Group group = groups.make_group(bits, ones + 8);
      --entry;
      if (group.length) *entry = (*entry & ~0xFFFFu) | LaneCodes::make_move(group.advance, group.length);
    }
  }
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
  const auto start_of = [&](const HuffmanCodes* table) { return uint8_t(number(table) * LaneCodes::kTableSize / 256); };
  for (size_t i = 0; i < std::size(codes.wrapped); ++i) {
    const Scan::Block& block = blocks[codes.wrapped[i] = uint8_t(i % blocks.size())];
    codes.dc_tables[i] = start_of(block.dc), codes.ac_tables[i] = start_of(block.ac);
  }
  Entry* entries = allocate_array<Entry>(allocate, kFillStep + count * LaneCodes::kTableSize) + kFillStep;
  codes.entries = entries;
  for (int i = count - 1; i >= 0; --i) {
    if (!fill_table(entries + i * LaneCodes::kTableSize, *distinct[i])) return nullptr;
  }
  return &codes;
}

const LaneCodes* group_symbols(const LaneCodes& single, std::span<const Scan::Tables> tables,
                               const Allocate& allocate) {
  const int size =
      256 * std::max(std::ranges::max(single.dc_tables), std::ranges::max(single.ac_tables)) + LaneCodes::kTableSize;
  Entry* entries = allocate_array<Entry>(allocate, size);
  for (int i = 0; i < size; ++i) entries[i] = (single.entries[i] & ~0xFFFFu) | single.entries[i] >> 16;
  for (size_t i = 0; i < tables.size(); ++i) {
    const uint8_t* start = single.ac_tables + i;
    if (std::find(single.ac_tables, start, *start) == start) add_groups(entries + 256 * *start, *tables[i].ac);
  }
  LaneCodes& codes = *allocate_array<LaneCodes>(allocate) = single;
  codes.entries = entries;
  return &codes;
}

}  // namespace stoker::jpeg
