// Finds where blocks start, in many parts of a scan at once. Each search takes its first bit for the start of an MCU,
// which is mostly wrong, but a Huffman decoder falls into step within a few MCUs. Once a search has an MCU start at a
// bit where one truly does, all that it found from there on is right.
#pragma once

#include "codecs/jpeg/scan.h"

namespace stoker::jpeg {

class BlockFinder {
 public:
  // The scan must be wholly unstuffed. Without lane codes, nothing is ever found.
  BlockFinder(const Scan& scan, const Scan::Tables* tables, const Allocate& allocate);

  // For the MCU that starts at `bit`: where each block starts, and the last ends. They have no invalid code. Null if no
  // search was in step there. Ask in rising order.
  const uint32_t* find_mcu(uint32_t bit) {
    if ((left_ <= blocks_ || *next_ != bit) && !catch_up(bit)) return nullptr;
    left_ -= blocks_, next_ += blocks_;
    return next_ - blocks_;
  }

 private:
  bool catch_up(uint32_t bit);
  bool open_next_search();
  void run_searches();

  const Scan& scan_;
  const LaneCodes* const codes_;
  const uint32_t blocks_, part_bits_, room_;
  uint32_t* const starts_;
  BlockSearches searches_;
  int next_search_ = kJpegLanes;
  uint32_t next_bit_ = 0, restart_ = 0;  // where the next part begins, and in which restart interval
  const uint32_t* next_ = nullptr;       // the open search's next MCU
  uint32_t left_ = 0;                    // its starts from there on
};

}  // namespace stoker::jpeg
