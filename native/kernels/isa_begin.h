// A *.isa.cpp file is compiled once for each instruction set, with STOKER_ISA naming it. It includes everything else
// first, then this header, then defines its kernels, and ends with STOKER_KERNEL_TABLE and isa_end.h.
// A *.avx512.cpp file has the same form, but is compiled for AVX-512 alone and ends with STOKER_OVERRIDE_KERNELS.
// Or it includes a *.isa.cpp that is written for vectors of any width. STOKER_TARGET_AVX2 is defined there too.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "kernels/kernels.h"

// The target is switched on here, not by compiler flags: the linker keeps one copy of each inline function from the
// headers above, and that copy has to run on every processor.
#if defined(STOKER_TARGET_AVX512) && defined(__clang__)
// clang-format off
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c,bmi,bmi2,avx512f,avx512bw,avx512vl,avx512dq,avx512vbmi,avx512vbmi2,avx512vnni"))), apply_to = function)
// clang-format on
#elif defined(STOKER_TARGET_AVX512)
#pragma GCC target("avx2,fma,f16c,bmi,bmi2,avx512f,avx512bw,avx512vl,avx512dq,avx512vbmi,avx512vbmi2,avx512vnni")
#elif defined(STOKER_TARGET_AVX2) && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#elif defined(STOKER_TARGET_AVX2)
#pragma GCC target("avx2,fma,f16c")
#endif

// Closes the file's private namespace, and defines the table that STOKER_DECLARE_KERNELS declared.
// AVX-512's tables are made on first use, since nothing in such a file may run when the library is loaded.
#if defined(STOKER_TARGET_AVX512)
#define STOKER_KERNEL_TABLE(Table, name, ...)     \
  }                                               \
  const Table& name##_table() {                   \
    static constexpr Table table = {__VA_ARGS__}; \
    return table;                                 \
  }                                               \
  static_assert(true)
#else
#define STOKER_KERNEL_TABLE(Table, name, ...) \
  }                                           \
  extern const Table name##_table = {__VA_ARGS__}
#endif

// A table for AVX-512, from AVX2's and assignments such as `table.look_up = look_up`.
#define STOKER_OVERRIDE_KERNELS(Table, name, ...) \
  }                                               \
  const Table& name##_table() {                   \
    static const Table overridden = [] {          \
      Table table = avx2::name##_table;           \
      __VA_ARGS__;                                \
      return table;                               \
    }();                                          \
    return overridden;                            \
  }

// clang-format off
namespace stoker::STOKER_ISA {
namespace {
#include "kernels/scalar-inl.h"
#include STOKER_VECTOR_HEADER

// For loops with so little work for each of the `kBytes` of a step that the processor's own prefetching falls behind.
template <int kBytes>
inline void prefetch_ahead(const void* step, intptr_t distance = 2048) {
  for (int at = 0; at < kBytes; at += 64) __builtin_prefetch((const void*)(uintptr_t(step) + distance + at));
}
