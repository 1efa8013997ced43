#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace stoker::jpeg {

struct OrdinaryHeader {
  int height, width, channels;
  size_t size;  // in bytes, up to the first scan's codes
};

// Empty for a header with anything that could make Pillow refuse the file, or take it for another format.
std::optional<OrdinaryHeader> read_ordinary_header(std::string_view file);

}  // namespace stoker::jpeg
