#pragma once

#include "kernels/linear_resample.h"
#include "primitives/taps.h"

namespace stoker::resampling {

// Resample, where there are 16-bit values between the two passes.
void resample_linearly(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings,
                       WeightBits bits);

}  // namespace stoker::resampling
