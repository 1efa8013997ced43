// clang-format off
#include "kernels/anchors.h"
#include "kernels/isa_begin.h"
// clang-format on

constexpr int64_t kBlock = 256;

int64_t update_matches(float* __restrict best, int32_t* __restrict owner, const float* __restrict planes, int64_t count,
                       const float* box, int32_t number) {
  const float left = box[0], top = box[1], right = box[2], bottom = box[3], area = (right - left) * (bottom - top);
  const float *lefts = planes, *tops = lefts + count, *rights = tops + count, *bottoms = rights + count;
  // Floats that are not negative are ordered like their bits, and compilers vectorize a maximum only of integers.
  int32_t bits[kBlock], highest = 0;
  int64_t closest = count - 1;
  for (int64_t start = 0; start < count; start += kBlock) {
    const int64_t length = count - start < kBlock ? count - start : kBlock;
    int32_t highest_here = 0;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t at = start + i;
      const float l = lefts[at], t = tops[at], r = rights[at], b = bottoms[at], before = best[at];
      const float width = (r < right ? r : right) - (l > left ? l : left);
      const float height = (b < bottom ? b : bottom) - (t > top ? t : top);
      const float shared = (width > 0 ? width : 0) * (height > 0 ? height : 0);
      const float quotient = shared / (area + (r - l) * (b - t) - shared), overlap = quotient > 0 ? quotient : 0;
      const int32_t claims = -int32_t(overlap >= before);
      owner[at] = (number & claims) | (owner[at] & ~claims);
      best[at] = overlap > before ? overlap : before;
      bits[i] = __builtin_bit_cast(int32_t, overlap);
      highest_here = bits[i] > highest_here ? bits[i] : highest_here;
    }
    if (highest_here < highest || highest_here == 0) continue;
    highest = highest_here;
    int32_t last = 0;
    for (int32_t i = 0; i < int32_t(length); ++i) {
      const int32_t candidate = i & -int32_t(bits[i] == highest);
      last = candidate > last ? candidate : last;
    }
    closest = start + last;
  }
  return closest;
}

STOKER_KERNEL_TABLE(AnchorKernels, anchor_kernels, update_matches);

#include "kernels/isa_end.h"
