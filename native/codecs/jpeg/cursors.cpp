#include "codecs/jpeg/cursors.h"

#include <algorithm>
#include <bit>

namespace stoker::jpeg {
namespace {

// Follows an MCU's last block, so that one test finds both a long symbol and the end of the MCU.
const HuffmanTable kNoSymbols{};

}  // namespace

Cursors::Cursors(const Scan& scan, const Scan::Tables* tables) : scan_(scan) {
  tables_[kStart] = tables[0].dc, successors_[kStart] = 0;
  for (int block = 0; block < scan.blocks_in_mcu; ++block) {
    const HuffmanTable* following = block + 1 < scan.blocks_in_mcu ? tables[block + 1].dc : &kNoSymbols;
    for (int i = 0, state = block * kStatesInBlock; i < kStatesInBlock; ++i, ++state) {
      const bool ends_block = i >= DCTSIZE2 - 1;
      tables_[state] = ends_block ? following : tables[block].ac;
      successors_[state] = ends_block ? (block + 1) * kStatesInBlock : state + 1;
      positions_[state] = uint16_t(block * DCTSIZE2 + scan.kernels.layout[std::min(i, DCTSIZE2 - 1)]);
    }
  }
  for (size_t length = 0; length < std::size(masks_); ++length) masks_[length] = (1 << length) - 1;
}

void Cursors::start_mcu(Cursor& cursor) {
  cursor.state = kStart;
  cursor.bit = std::min(cursor.bit, scan_.bit_count());  // only a wrong seek table leads past the end
}

// False if no run is left.
bool Cursors::start_run(Cursor& cursor) {
  if (unclaimed_.empty()) return false;
  const BlockRun& run = unclaimed_.front();
  unclaimed_ = unclaimed_.subspan(1);
  cursor.bit = run.bit, cursor.output = coefficients_ + run.first, cursor.end = coefficients_ + run.end;
  start_mcu(cursor);
  return true;
}

// Decodes as many short symbols as one load is sure to hold. False at a long symbol or the end of the MCU.
[[gnu::always_inline]] inline bool Cursors::decode_short_symbols(Cursor& cursor, const uint8_t* data) {
  uint64_t bit = cursor.bit, bits = load_bits(data, bit);
  uint32_t state = cursor.state;
  JCOEF* const output = cursor.output;
  bool all_short = true;
#pragma GCC unroll 8
  for (int turn = 0; turn < (64 - 7) / HuffmanTable::kMaxShortSymbolBits; ++turn) {
    const Symbol& symbol = tables_[state]->read_short(bits);
    const uint32_t length = symbol.length;
    if (length == 0) [[unlikely]] {
      all_short = false;
      break;
    }
    bit += length;
    bits = std::rotl(bits, int(length));
    state = successors_[state] + symbol.run;
    output[positions_[state]] = JCOEF((bits & masks_[length]) + symbol.bias);
  }
  cursor.bit = bit, cursor.state = state;
  return all_short;
}

// Decodes a long symbol, or ends the MCU. False if the cursor has nothing more to do.
[[gnu::noinline]] bool Cursors::decode_slow_path(Cursor& cursor) {
  if (tables_[cursor.state] == &kNoSymbols) {
    cursor.output += scan_.blocks_in_mcu * DCTSIZE2;
    if (cursor.output == cursor.end) return start_run(cursor);
    start_mcu(cursor);
    return true;
  }
  const uint64_t bits = load_bits(scan_.data(), cursor.bit);
  const Symbol symbol = tables_[cursor.state]->read(bits);
  cursor.bit += symbol.length;
  cursor.state = successors_[cursor.state] + std::min(symbol.run, Symbol::kEndOfBlock);
  cursor.output[positions_[cursor.state]] = symbol.coefficient(bits);
  return true;
}

// Runs the first `kCount` cursors until no run is left.
template <int kCount>
void Cursors::run_cursors() {
  const uint8_t* const data = scan_.data();
  int idle = 0;
  const auto advance = [&](int index) __attribute__((always_inline)) {
    if (decode_short_symbols(cursors_[index], data) || decode_slow_path(cursors_[index])) [[likely]]
      return true;
    idle = index;
    return false;
  };
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) __attribute__((always_inline)) {
    while ((advance(kIndex) && ...)) {
    }
  }(std::make_integer_sequence<int, kCount>());
  if constexpr (kCount > 1) {
    cursors_[idle] = cursors_[kCount - 1];
    run_cursors<kCount - 1>();
  }
}

void Cursors::decode_runs(JCOEF* coefficients, std::span<const BlockRun> runs) {
  coefficients_ = coefficients, unclaimed_ = runs;
  int busy = 0;
  while (busy < kCursors && start_run(cursors_[busy])) ++busy;
  [&]<int... kIndex>(std::integer_sequence<int, kIndex...>) {
    ((busy == kIndex + 1 ? run_cursors<kIndex + 1>() : void()), ...);
  }(std::make_integer_sequence<int, kCursors>());
}

}  // namespace stoker::jpeg
