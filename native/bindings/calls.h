#pragma once

#include <nanobind/nanobind.h>

namespace stoker::bindings {

namespace nb = nanobind;

void bind_calls(nb::module_& module);

}  // namespace stoker::bindings
