// Compiled once for each instruction set, with STOKER_ISA naming it and STOKER_VECTOR_HEADER its vector header.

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
#if defined(STOKER_TARGET_AVX2) && defined(__clang__)
#pragma clang attribute push(__attribute__((target("avx2,fma,f16c"))), apply_to = function)
#elif defined(STOKER_TARGET_AVX2)
#pragma GCC target("avx2,fma,f16c")
#endif

namespace stoker::STOKER_ISA {
namespace {
// clang-format off
#include "kernels/scalar-inl.h"
#include STOKER_VECTOR_HEADER
#include "kernels/elementwise-inl.h"
#include "kernels/filter-inl.h"
#include "kernels/color-inl.h"
// clang-format on
}  // namespace

extern const Kernels table = {kName,           find_elementwise, sum_rows,     resample_strip,
                              scale_and_shift, split_rgb,        mix_channels, mix_rgb};

}  // namespace stoker::STOKER_ISA

#if defined(STOKER_TARGET_AVX2) && defined(__clang__)
#pragma clang attribute pop
#endif
