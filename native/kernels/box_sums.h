// The mean of a box of bytes, from sums in 16 bits. The rules at the top of kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

// The two sums of runs take no shorter run.
constexpr int64_t kMinBoxRun = 16;

// Divides as ((sum + half) * reciprocal >> 16) >> shift.
struct Divisor {
  uint16_t half, reciprocal;
  int shift;
};

struct BoxSumKernels {
  // sums[i] += entering[i] - leaving[i]
  void (*slide)(uint16_t* sums, const uint8_t* entering, const uint8_t* leaving, int64_t count);
  // Divides by 2^bits and rounds. `bits` is positive, and `sums` are below 2^15.
  void (*drop_bits)(uint16_t* output, const uint16_t* sums, int bits, int64_t count);
  // output[i] = the sum of runs[k][i] over k < taps, which is positive.
  void (*add)(uint16_t* output, const uint16_t* const* runs, int64_t taps, int64_t count);
  void (*add_and_divide)(uint8_t* output, const uint16_t* const* runs, int64_t taps, Divisor divisor, int64_t count);
};

STOKER_DECLARE_KERNELS(BoxSumKernels, box_sum_kernels)

}  // namespace stoker
