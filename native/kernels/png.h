// Undoes PNG's filters for many rows at once.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

enum PngFilter : uint8_t { kNoFilter, kSubFilter, kUpFilter, kAverageFilter, kPaethFilter };

constexpr int kMaxDiagonalRows = 32;
// Bytes that the diagonal passes over at a row's ends.
constexpr int64_t kDiagonalMargin = kMaxDiagonalRows * 8 + 16;

struct FilteredRows {
  const uint8_t* first;  // each row comes after its filter's number, which is valid
  int64_t stride, count;
  int64_t size;     // how many bytes of each are wanted
  int pixel_bytes;  // 1, 2, 3, 4, 6 or 8
};

struct PngKernels {
  int diagonal_rows;

  // Takes up to `diagonal_rows` rows, but touches the memory of that many. It reads up to kDiagonalMargin bytes after
  // each and after `above`, and overwrites as many between the rows of `output` and after them.
  void (*unfilter_diagonally)(uint8_t* output, int64_t output_stride, const uint8_t* above, const FilteredRows& rows);
};

STOKER_DECLARE_KERNELS(PngKernels, png_kernels)

}  // namespace stoker
