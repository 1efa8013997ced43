#pragma once

#include <cstdint>
#include <string>

namespace stoker::platform {

// A number that changes when the file is written, replaced or touched. It is 0 if the file cannot be examined.
int64_t query_file_version(const std::string& path);

}  // namespace stoker::platform
