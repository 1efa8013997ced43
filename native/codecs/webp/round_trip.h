#pragma once

#include <cstdint>

namespace stoker::webp {

// Encodes dense pixels lossily, with libwebp's default settings, and decodes them.
void round_trip(uint8_t* output, const uint8_t* bgr, int64_t height, int64_t width, int quality);

}  // namespace stoker::webp
