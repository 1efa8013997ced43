// Kernels that fold many elements into few. Every instruction set adds in the same order, and gives the same bits.
#pragma once

#include "kernels/kernels.h"
#include "kernels/named_enum.h"

namespace stoker {

STOKER_ENUM(Reduction, sum, squares, minimum, maximum)

struct Reducer {
  // The source's type for the extremes, a 64-bit integer for a sum of integers, and otherwise f64.
  DType total;
  void (*start)(char* totals, int64_t count);
  // Folds a dense source of `blocks` x `length` x `channels` into `blocks` x `channels` totals. Squares are those of
  // the distances from `centers`, of which there is one for each total.
  void (*fold)(char* totals, const char* source, const double* centers, int64_t blocks, int64_t length,
               int64_t channels);
};

struct ReduceKernels {
  // Its functions are null for float16 and bool.
  Reducer (*reducer)(Reduction reduction, DType source);
};

STOKER_DECLARE_KERNELS(ReduceKernels, reduce_kernels)

}  // namespace stoker
