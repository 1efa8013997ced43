#pragma once

#include <cstdint>

namespace stoker::png {

// So many bytes after a row, and after the one above it, must be readable.
constexpr int64_t kRowPadding = 16;

// Undoes one row's filter, which is valid, in place. `pixel_bytes` is 1, 2, 3, 4, 6 or 8, and divides `size`.
void unfilter(int filter, uint8_t* row, const uint8_t* above, int64_t size, int pixel_bytes);

}  // namespace stoker::png
