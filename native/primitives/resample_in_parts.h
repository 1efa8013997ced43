// Bounds the memory for resampling an absurdly thin image. Taps and buffers take some 200 bytes for each source pixel
// along an axis, however short the other axis is.
#pragma once

#include <array>
#include <functional>

#include "primitives/taps.h"

namespace stoker::resampling {

// With a smaller radius the outputs are many, so that such memory is in proportion to the result's.
constexpr double kMinSplitRadius = 1024;

using ResamplePart = std::function<void(Step& step, const View& source, const std::array<Sampling, 2>& samplings)>;

// Fills the step's output a few lines at a time, with the same result. Returns false, and does nothing, if the source
// is short enough to be done at once. Unless it is `padded`, a part gets only the pixels that it reads.
// The parts of a `mirrored` result are reversed here.
bool resample_in_parts(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings, bool padded,
                       bool mirrored, const ResamplePart& resample);

}  // namespace stoker::resampling
