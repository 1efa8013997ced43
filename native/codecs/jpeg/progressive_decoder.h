// Decodes a progressive JPEG a row of MCUs at a time, taking each row through all the scans. So its coefficients stay
// in cache, and memory does not grow with the image's height.
#pragma once

#include "codecs/jpeg/scan_script.h"

namespace stoker::jpeg {

// Its seek table has an entry point before every `interval`-th row of MCUs. It stores the interval in 32 bits, then
// each point but the first. That has for each scan a bit position in 32 bits, and in 16 bits each either the rest of
// an end-of-band run or, in a first DC scan, the predictors. All numbers are in the machine's byte order.
class ProgressiveDecoder {
 public:
  // `info` is for the file's sequential header, after jpeg_start_decompress. Blocks are laid out as `layout` says.
  ProgressiveDecoder(std::span<const uint8_t> file, const jpeg_decompress_struct& info, const McuWindow& window,
                     const BlockLayout& layout, const Allocate& allocate);
  ProgressiveDecoder(const ProgressiveDecoder&) = delete;

  // False once the file is found irregular in any way. Its rows then mean nothing.
  bool is_regular() const { return is_regular_; }

  // One of these two comes first, if the file is regular so far. Each moves to the window's top.
  // A wrong table gives wrong rows or makes the file irregular, but is memory-safe.
  void seek(SeekTable seek_table);
  void start_first_pass(size_t max_table_bytes, const Allocate& allocate);

  // The MCUs of the window's next row, which last until the next call.
  const JCOEF* const* decode_row();
  void rewind();

  // Reads the rest of the file. The table is empty if it is irregular.
  SeekTable finish_first_pass();

 private:
  struct Cursor : BandCursor {
    int32_t predictors[MAX_COMPS_IN_SCAN];
  };
  // A row of MCUs, as `down` lines of `pitch` blocks.
  struct Component {
    uint32_t across, down;  // blocks in an MCU
    uint32_t pitch;
    uint64_t* bitmaps;
    JCOEF** blocks;  // those beside the window share a spare one
  };

  template <class Visit>
  void visit_entry_point(const Visit& visit);
  void skip_to(uint32_t row);
  void advance(bool keeps);
  bool decode_line(const ProgressiveScan& scan, Cursor& cursor, uint32_t line, bool keeps);
  bool decode_dc(const ProgressiveScan& scan, Cursor& cursor, uint32_t offset, uint32_t count);

  const McuWindow window_;
  const uint32_t row_count_, mcu_size_;
  const ProgressiveKernels& kernels_ = progressive_kernels();
  CoefficientOrder order_;
  const std::span<const ProgressiveScan> scans_;
  bool is_regular_;
  Component components_[MAX_COMPS_IN_SCAN];
  std::span<uint64_t> bitmaps_;
  std::span<JCOEF> coefficients_;
  const JCOEF** mcus_;
  Cursor *cursors_, *cursors_at_top_;
  uint32_t row_ = 0;
  size_t point_size_ = 0;
  std::span<uint8_t> new_table_;  // in a first pass
  uint32_t interval_ = 0;
};

}  // namespace stoker::jpeg
