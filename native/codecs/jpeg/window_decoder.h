// Decodes the coefficients of only the MCUs under a window, from the entry points before them.
#pragma once

#include "codecs/jpeg/cursors.h"
#include "codecs/jpeg/scan.h"

namespace stoker::jpeg {

class WindowDecoder {
 public:
  // The seek table must fit the scan, and both must outlast the decoder. Only this allocates.
  WindowDecoder(const McuWindow& window, Scan& scan, SeekTable seek_table, const Allocate& allocate);

  // The MCUs of the window's next row, which last until the next call. Blocks have the kernels' layout.
  const JCOEF* const* decode_row();
  void rewind() { row_ = band_bottom_ = window_.top; }

 private:
  // The MCUs from an entry point or a restart marker to the last one that is wanted before the next.
  struct Run {
    uint32_t first, end;
    uint32_t offset;  // of its coefficients in the band
    EntryPoint state;
    uint32_t bits;  // about how many an MCU has
  };

  Run make_run(uint32_t mcu) const;
  void decode_band();
  void add_predictors(const Run& run);

  const McuWindow window_;
  const Scan& scan_;
  const SeekTable seek_table_;
  const uint32_t interval_, width_, mcu_size_;
  uint32_t band_height_;
  Cursors* cursors_ = nullptr;  // if the kernels do not decode the window
  JCOEF* band_;
  Run *runs_, *next_run_;  // the first whose DCs are still differences
  uint64_t* order_;        // of the runs: each one's length in bits, and below it its number
  BlockRun* block_runs_;
  const JCOEF** mcus_;
  uint32_t row_, band_bottom_;
};

}  // namespace stoker::jpeg
