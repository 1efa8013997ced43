#pragma once

#include "bindings/arrays.h"

namespace stoker::bindings {

void bind_codecs(nb::module_& module);

}  // namespace stoker::bindings
