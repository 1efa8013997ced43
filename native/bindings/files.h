#pragma once

#include "bindings/workers.h"

namespace stoker::bindings {

// What Python holds to keep the bytes that were read alive.
struct FileContents {
  std::vector<Buffer> buffers;
};

void bind_files(nb::module_& module, nb::class_<Workers>& workers);

}  // namespace stoker::bindings
