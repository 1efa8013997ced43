#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/named_enum.h"

namespace stoker {

STOKER_ENUM(Border, constant, clamp, reflect_1001, reflect_101, wrap)

// The element that stands in for `index` on an axis of `size` elements, or -1 for the constant.
inline int64_t index_within(int64_t index, int64_t size, Border border) {
  if (index >= 0 && index < size) return index;
  if (border == Border::constant || size == 0) return -1;
  if (border == Border::clamp || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t period = border == Border::wrap ? size : border == Border::reflect_101 ? 2 * size - 2 : 2 * size;
  const int64_t phase = (index % period + period) % period;
  return phase < size ? phase : period - phase - (border == Border::reflect_1001);
}

}  // namespace stoker
