#pragma once

#include <cstdint>

namespace stoker::platform {

int64_t get_process_id();
// For profilers and debuggers. At most 15 characters.
void set_thread_name(const char* name);

}  // namespace stoker::platform
