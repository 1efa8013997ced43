// Minima, maxima and medians of shifted runs. The rules at the top of kernels.h hold here too, except that every run
// must be readable for kRankVectorBytes, however short it is.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

constexpr int64_t kRankVectorBytes = 32;
constexpr int kSquareSide = 5;
constexpr int kMedianBand = 4;

template <class T>
struct RankKernelsOf {
  // output[i] = the least, greatest or middle of runs[k][i] over k < taps.
  using Select = void (*)(T* output, const T* const* runs, int64_t taps, int64_t count);
  Select minimum, maximum;
  // `taps` is odd, and no more than an unsigned integer of T's size holds.
  Select median;

  // kMedianBand rows of the medians of 3 x 3, from two rows more. Each is read at three offsets, `spacing` apart.
  void (*band_median)(T* const* output, const T* const* rows, int64_t spacing, int64_t count);

  // The two halves of the median of a square of kSquareSide. The first sorts each column, once for all the squares that
  // hold it. The second reads the sorted rows at kSquareSide offsets that are `spacing` apart.
  void (*sort_columns)(T* const* sorted, const T* const* rows, int64_t count);
  void (*square_median)(T* output, const T* const* sorted, int64_t spacing, int64_t count);
};

struct RankKernels {
  RankKernelsOf<uint8_t> u8;
  RankKernelsOf<uint16_t> u16;
  RankKernelsOf<int16_t> i16;
  RankKernelsOf<float> f32;
};

STOKER_DECLARE_KERNELS(RankKernels, rank_kernels)

}  // namespace stoker
