// Medians of bytes in a time that hardly depends on the window (Perreault and Hébert, "Median filtering in constant
// time"). The rules at the top of kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

// For each column, 17 cumulative histograms of 16 counts: of the low four bits for each value of the high four, and
// last of the high four. The columns' histograms of one kind lie side by side.
struct ColumnHistograms {
  uint16_t* counts;
  int64_t columns;

  // An odd pitch keeps the kinds from sharing the cache's sets.
  static int64_t size(int64_t columns) { return 17 * (columns | 1) * 16; }
  uint16_t* at(int kind, int64_t column) const { return counts + (kind * (columns | 1) + column) * 16; }
};

// The bytes of neighbouring columns are `spacing` apart.
struct SlidingMedianKernels {
  // Counts a row, and takes one out unless `leaving` is null.
  void (*tally)(ColumnHistograms histograms, const uint8_t* entering, const uint8_t* leaving, int64_t spacing);
  // For each `width` neighbouring columns, the byte that has `rank` before it in order. They hold more than that many,
  // and fewer than 2^16.
  void (*find_medians)(uint8_t* output, int64_t spacing, ColumnHistograms histograms, int64_t width, uint16_t rank);
};

STOKER_DECLARE_KERNELS(SlidingMedianKernels, sliding_median_kernels)

}  // namespace stoker
