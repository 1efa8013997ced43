#pragma once

#include "primitives/border.h"
#include "runtime/primitive.h"

namespace stoker {

// Beyond this, the bits that are dropped to fit the sums into 16 could add up to half a level.
constexpr int64_t kMaxBoxSide = 127;

// Fills the step's result with the mean of a box of more than one byte, whose odd sides lie along `axis` and the next.
// Up to 15 x 15, it is exact.
void take_box_mean(Step& step, const View& input, int axis, int64_t height, int64_t width, Border border);

}  // namespace stoker
