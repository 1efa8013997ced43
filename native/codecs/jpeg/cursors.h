// Decodes runs of blocks without vectors. A symbol's position depends on the length of the one before, so decoding one
// bit stream is bound by latency. Runs are independent, so several cursors decode one each, interleaved.
#pragma once

#include "codecs/jpeg/scan.h"

namespace stoker::jpeg {

class Cursors {
 public:
  Cursors(const Scan& scan, const Scan::Tables* tables);

  // Writes to zeroed coefficients in the layout of the scan's kernels, each DC as a difference. The runs are whole
  // MCUs.
  void decode_runs(JCOEF* coefficients, std::span<const BlockRun> runs);

 private:
  static constexpr int kCursors = 4;
  // A cursor's state is the block and the coefficient that it wrote last. End-of-block is treated as a run that
  // overshoots the block with a value of zero. States past the block write to its last coefficient, as libjpeg does.
  // Table lookups thus replace branches that could not be predicted.
  static constexpr int kStatesInBlock = DCTSIZE2 + Symbol::kEndOfBlock, kStart = D_MAX_BLOCKS_IN_MCU * kStatesInBlock;

  struct Cursor {
    uint64_t bit;
    JCOEF *output, *end;
    uint32_t state;
  };

  bool start_run(Cursor& cursor);
  void start_mcu(Cursor& cursor);
  bool decode_short_symbols(Cursor& cursor, const uint8_t* data);
  bool decode_slow_path(Cursor& cursor);
  template <int kCount>
  void run_cursors();

  const Scan& scan_;
  JCOEF* coefficients_;
  std::span<const BlockRun> unclaimed_;
  Cursor cursors_[kCursors];
  // By state: the table of the next symbol, the state after it if it has no run, and where the coefficient goes.
  const HuffmanTable* tables_[kStart + 1];
  uint32_t successors_[kStart + 1];
  uint16_t positions_[kStart];
  uint32_t masks_[HuffmanTable::kMaxShortSymbolBits + 1];
};

}  // namespace stoker::jpeg
