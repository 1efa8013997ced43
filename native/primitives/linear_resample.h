#pragma once

#include "primitives/taps.h"

namespace stoker::resampling {

// Resample, with Intermediate::pairs or Intermediate::exact_pairs.
void resample_linearly(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings, bool exact,
                       bool mirrored);

}  // namespace stoker::resampling
