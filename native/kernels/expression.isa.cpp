// clang-format off
#include "kernels/expression.h"
#include "kernels/isa_begin.h"
// clang-format on

#if defined(STOKER_TARGET_AVX512)
constexpr int kVectorBytes = 64;
#elif defined(STOKER_TARGET_AVX2)
constexpr int kVectorBytes = 32;
#else
constexpr int kVectorBytes = 16;
#endif
// Enough independent vectors to hide an operation's latency.
constexpr int kVectors = 8;

// Takes `kCount` vectors of `kBytes`, from byte `at` on, through the steps.
template <class T, int kBytes, int kCount>
inline void follow(char* output, const char* first, const ChainStep* chain_steps, int64_t length, int64_t at) {
  typedef T Vector __attribute__((vector_size(kBytes)));
  typedef T Stored __attribute__((vector_size(kBytes), aligned(1), may_alias));
  Vector values[kCount];
#pragma GCC unroll 8
  for (int k = 0; k < kCount; ++k) values[k] = reinterpret_cast<const Stored*>(first + at)[k];
  for (const ChainStep* chain_step = chain_steps; chain_step < chain_steps + length; ++chain_step) {
    // clang-format off
#define STOKER_EACH_WITH(operand, result)                      \
    _Pragma("GCC unroll 8") for (int k = 0; k < kCount; ++k) { \
      const Vector a = values[k], b = (operand);               \
      values[k] = (result);                                    \
    }
#define STOKER_EACH(result)                                                                         \
    if (chain_step->single) { STOKER_EACH_WITH(*reinterpret_cast<const Stored*>(chain_step->operand), result) } \
    else { STOKER_EACH_WITH(reinterpret_cast<const Stored*>(chain_step->operand + at)[k], result) }
    using enum Operation;
    const Operation operation = chain_step->operation;
    if (operation == multiply_) [[likely]] { STOKER_EACH(a * b) }
    else if (operation == add_) { STOKER_EACH(a + b) }
    else if (operation == subtract_ && chain_step->reversed) { STOKER_EACH(b - a) }
    else if (operation == subtract_) { STOKER_EACH(a - b) }
    else if (operation == minimum_ && chain_step->reversed) { STOKER_EACH(a < b ? a : b) }
    else if (operation == minimum_) { STOKER_EACH(b < a ? b : a) }
    else if (operation == maximum_ && chain_step->reversed) { STOKER_EACH(b < a ? a : b) }
    else if (operation == maximum_) { STOKER_EACH(a < b ? b : a) }
    else if constexpr (std::is_floating_point_v<T>) {
      if (chain_step->reversed) { STOKER_EACH(b / a) }
      else { STOKER_EACH(a / b) }
    }
    else if (operation == bit_and_) { STOKER_EACH(a & b) }
    else if (operation == bit_or_) { STOKER_EACH(a | b) }
    else { STOKER_EACH(a ^ b) }
#undef STOKER_EACH
#undef STOKER_EACH_WITH
    // clang-format on
  }
#pragma GCC unroll 8
  for (int k = 0; k < kCount; ++k) reinterpret_cast<Stored*>(output + at)[k] = values[k];
}

template <class T>
void chain(char* output, const char* first, const ChainStep* chain_steps, int64_t length, int64_t count) {
  const int64_t bytes = count * int64_t(sizeof(T));
  int64_t at = 0;
  for (; at + kVectors * kVectorBytes <= bytes; at += kVectors * kVectorBytes) {
    prefetch_ahead<kVectors * kVectorBytes>(first + at), prefetch_ahead<kVectors * kVectorBytes>(output + at);
    follow<T, kVectorBytes, kVectors>(output, first, chain_steps, length, at);
  }
  for (; at + kVectorBytes <= bytes; at += kVectorBytes)
    follow<T, kVectorBytes, 1>(output, first, chain_steps, length, at);
  for (; at < bytes; at += sizeof(T)) follow<T, sizeof(T), 1>(output, first, chain_steps, length, at);
}

Chain find_chain(Operation operation, DType dtype) {
  using enum Operation;
  const bool wraps = operation == add_ || operation == subtract_ || operation == multiply_;
  const bool orders = operation == minimum_ || operation == maximum_;
  if (dtype == DType::f32 || dtype == DType::f64)
    return !wraps && !orders && operation != divide_ ? nullptr : dtype == DType::f32 ? chain<float> : chain<double>;
  // Except for their order, signed integers behave as unsigned ones.
  const bool bitwise = operation == bit_and_ || operation == bit_or_ || operation == bit_xor_;
  if (dtype > DType::i64 || !(wraps || bitwise || (orders && dtype <= DType::u64))) return nullptr;
  const int64_t item = item_size(dtype);
  return item == 1 ? chain<uint8_t> : item == 2 ? chain<uint16_t> : item == 4 ? chain<uint32_t> : chain<uint64_t>;
}

// A constant count becomes shuffles. Zero stands for any count.
template <class T, int kTimes>
void repeat_items(char* __restrict output, const char* __restrict input, int64_t times, int64_t count) {
  if (kTimes) times = kTimes;
  for (int64_t i = 0; i < count; ++i)
    for (int64_t k = 0; k < times; ++k)
      reinterpret_cast<T*>(output)[i * times + k] = reinterpret_cast<const T*>(input)[i];
}

template <class T>
void repeat_typed(char* output, const char* input, int64_t times, int64_t count) {
  const auto repeat = times == 2   ? repeat_items<T, 2>
                      : times == 3 ? repeat_items<T, 3>
                      : times == 4 ? repeat_items<T, 4>
                                   : repeat_items<T, 0>;
  repeat(output, input, times, count);
}

void repeat_each(char* output, const char* input, int64_t item, int64_t times, int64_t count) {
  const auto repeat = item == 1   ? repeat_typed<uint8_t>
                      : item == 2 ? repeat_typed<uint16_t>
                      : item == 4 ? repeat_typed<uint32_t>
                                  : repeat_typed<uint64_t>;
  repeat(output, input, times, count);
}

STOKER_KERNEL_TABLE(ExpressionKernels, expression_kernels, find_chain, repeat_each);

#include "kernels/isa_end.h"
