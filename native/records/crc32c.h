#pragma once

#include <cstdint>
#include <string_view>

namespace stoker::records {

uint32_t crc32c(std::string_view bytes);

}  // namespace stoker::records
