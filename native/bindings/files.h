#pragma once

#include "bindings/workers.h"
#include "runtime/file_read.h"

namespace stoker::bindings {

std::vector<FileRange> file_ranges(const nb::bytes& root, nb::handle names, nb::handle starts, nb::handle ends,
                                   nb::handle offsets, nb::handle lengths);

void bind_files(nb::module_& module, nb::class_<Workers>& workers);
void bind_records(nb::module_& module, nb::class_<Workers>& workers);
void bind_video(nb::module_& module);
void bind_cache_entries(nb::module_& module);

}  // namespace stoker::bindings
