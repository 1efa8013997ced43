// The copy primitive, for callers that have no program.
#pragma once

#include <span>

#include "primitives/border.h"
#include "runtime/step.h"

namespace stoker::primitives {

// Fills the step's output from the window of `source` that starts at `origin`, which may reach outside it.
void copy_window(Step& step, const View& source, std::span<const int64_t> origin, Border border, const Parameter& fill,
                 int channel_axis);

}  // namespace stoker::primitives
