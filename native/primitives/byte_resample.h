#pragma once

#include "primitives/taps.h"

namespace stoker::resampling {

// The height and width of the whole result, before any pass cut a window from it.
using WholeSize = std::array<int64_t, 2>;

// Resample, where there are bytes between the two passes.
void resample_bytes(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings,
                    bool cut_at_edges, bool down_first, const std::optional<WholeSize>& short_weights);

}  // namespace stoker::resampling
