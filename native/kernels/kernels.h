// The inner loops. They are compiled once for each instruction set, allocate nothing, and touch no byte outside the
// ranges that they are given. An element's result never depends on where in a run it lies.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/dtype.h"

namespace stoker {

// clang-format off
#define STOKER_FLOAT_FUNCTIONS(X) \
  X(sqrt) X(cbrt) X(exp) X(log) X(log2) X(log10) X(floor) X(ceil) X(sin) X(cos) X(tan) X(asin) X(acos) X(atan) \
  X(sinh) X(cosh) X(tanh) X(asinh) X(acosh) X(atanh)
#define STOKER_OPERATIONS(X) \
  X(convert) X(saturate) X(add) X(subtract) X(multiply) X(divide) X(remainder) X(power) X(minimum) X(maximum) \
  X(atan2) X(bit_and) X(bit_or) X(bit_xor) X(shift_left) X(shift_right) X(equal) X(not_equal) X(less) \
  X(less_equal) X(negate) X(absolute) X(quick_power) STOKER_FLOAT_FUNCTIONS(X)
// clang-format on

enum class Operation : uint8_t {
#define STOKER_ENUMERATOR(name) name##_,
  STOKER_OPERATIONS(STOKER_ENUMERATOR)
#undef STOKER_ENUMERATOR
};

// Applies one operation to `count` elements; unary ones ignore `right`. The output overlaps neither input.
// False means an integer division by zero.
using Elementwise = bool (*)(void* output, const void* left, const void* right, int64_t count);

// Rows that the horizontal pass of resampling takes at once: the lanes of one vector.
constexpr int kStripRows = 8;

// Output `i` is the sum over `k < support` of `weights[i * support + k]` times the input at the same entry of
// `offsets`.
struct Taps {
  const int64_t* offsets;
  const float* weights;
  int64_t support;
};

enum class InstructionSet : uint8_t { portable, neon, avx2, avx512 };

struct Kernels {
  InstructionSet instruction_set;
  const char* name;

  // Null when the operation is not defined for the type. `result` matters to the two conversions only.
  Elementwise (*elementwise)(Operation operation, DType operand, DType result);

  // output[i] = sum of weights[k] * source[offsets[k] + i]. The source is u8 or f32, and offsets are in bytes.
  void (*sum_rows)(float* output, const char* source, DType dtype, Taps taps, int64_t count);

  // Resamples kStripRows rows along their length, to `width` pixels of u8 or f32. Offsets are in elements. The pitch
  // is a multiple of kStripRows, and `work` holds kStripRows * (input_pitch + width * channels) floats.
  void (*resample_strip)(char* const* output_rows, DType dtype, const float* input, int64_t input_pitch, Taps taps,
                         int64_t width, int64_t channels, float* work);

  // values[i] = values[i] * scale[i] + bias[i]
  void (*scale_and_shift)(float* values, const float* scale, const float* bias, int64_t count);

  // planes[c][x] = pixel x's channel c * scale[c] + bias[c]. `pixels` is pixel 0; mirrored rows run down from it.
  void (*split_rgb)(float* const* planes, const uint8_t* pixels, bool mirrored, const float* scale, const float* bias,
                    int64_t width);

  // Multiplies interleaved pixels by a matrix of `outputs` rows, each `inputs` weights and then an offset.
  void (*mix_channels)(float* output, const float* input, const float* matrix, int inputs, int outputs, int64_t count);
  // The same from three u8 channels to one or three.
  void (*mix_rgb)(uint8_t* output, const uint8_t* input, const float* matrix, int outputs, int64_t count);
};

// Those that this processor runs, best first.
const std::vector<const Kernels*>& supported_kernels();
const Kernels& kernels();
// Throws std::invalid_argument for a name that is not supported.
void select_kernels(std::string_view name);

#if defined(__x86_64__)
#define STOKER_VECTOR_ISA avx2
#define STOKER_IF_X86(...) __VA_ARGS__
#elif defined(__aarch64__)
#define STOKER_VECTOR_ISA neon
#define STOKER_IF_X86(...)
#else
#define STOKER_VECTOR_ISA portable
#define STOKER_IF_X86(...)
#endif

// For a family of kernels with a table of its own: `name()` gives the table of the instruction set in use. The second
// form is for a family that has a *.avx512.cpp file too. The others run their AVX2 kernels under AVX-512.
// clang-format off
#define STOKER_DECLARE_KERNELS(Table, name) STOKER_DISPATCH(Table, name, )
#define STOKER_DECLARE_KERNELS_WITH_AVX512(Table, name)           \
  STOKER_IF_X86(namespace avx512 { const Table& name##_table(); }) \
  STOKER_DISPATCH(Table, name, STOKER_IF_X86(case InstructionSet::avx512: return avx512::name##_table();))

#define STOKER_DISPATCH(Table, name, cases)                        \
  namespace portable { extern const Table name##_table; }          \
  namespace STOKER_VECTOR_ISA { extern const Table name##_table; } \
  inline const Table& name() {                                     \
    switch (kernels().instruction_set) {                           \
      cases                                                        \
      case InstructionSet::portable: return portable::name##_table; \
      default: return STOKER_VECTOR_ISA::name##_table;             \
    }                                                              \
  }
// clang-format on

}  // namespace stoker
