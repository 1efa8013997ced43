#pragma once

#include <nanobind/nanobind.h>

namespace stoker::bindings {

void bind_thrift(nanobind::module_& module);

}  // namespace stoker::bindings
