#pragma once

#include "primitives/border.h"
#include "runtime/primitive.h"

namespace stoker {

// Beyond this, the bits that are dropped to fit the sums into 16 could add up to half a level.
constexpr int64_t kMaxByteBoxSide = 127;
// Below this, a convolution is faster.
constexpr int64_t kMinFloatBoxSide = 13;

// These fill the step's result with the mean of a box of several elements, whose odd sides lie along `axis` and the
// next. That of bytes is exact up to 15 x 15. That of floats takes any type, and sums in float32.
void take_box_mean_of_bytes(Step& step, const View& input, int axis, int64_t height, int64_t width, Border border);
void take_box_mean_of_floats(Step& step, const View& input, int axis, int64_t height, int64_t width, Border border);

}  // namespace stoker
