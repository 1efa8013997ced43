// Matching boxes with anchors.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

struct AnchorKernels {
  // `planes` holds all anchors' left edges, then their top, right and bottom edges. `box` is finite, in that order.
  // Wherever the box's intersection over union with an anchor is at least `best`, that becomes the new best, and
  // `owner` becomes `number`. Returns the anchor with the highest one, the last if several tie. `count` is positive.
  int64_t (*update_matches)(float* best, int32_t* owner, const float* planes, int64_t count, const float* box,
                            int32_t number);
};

STOKER_DECLARE_KERNELS(AnchorKernels, anchor_kernels)

}  // namespace stoker
