// What makes element-wise expressions fast, beyond the single operations in kernels.h.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

constexpr int kMaxVectorBytes = 64;

// value = operation(value, operand), or operation(operand, value) if `reversed`.
struct ChainStep {
  Operation operation;
  bool reversed;
  bool single;  // whether the operand is one number, repeated over kMaxVectorBytes bytes
  const char* operand;
};

// Takes `count` elements through all steps without storing what lies between. The output may be one of the operands.
using Chain = void (*)(char* output, const char* first, const ChainStep* chain_steps, int64_t length, int64_t count);

struct ExpressionKernels {
  // Null unless the operation can be chained. Operations for which it gives one function can share a chain.
  Chain (*chain)(Operation operation, DType dtype);

  // Writes each of `count` items of 1, 2, 4 or 8 bytes `times` times.
  void (*repeat_each)(char* output, const char* input, int64_t item, int64_t times, int64_t count);
};

STOKER_DECLARE_KERNELS_WITH_AVX512(ExpressionKernels, expression_kernels)

}  // namespace stoker
