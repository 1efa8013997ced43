#pragma once

#include <cstdint>
#include <span>

namespace stoker::codecs {

// Zero when the number is not wholly inside `bytes`.
uint32_t number_at(std::span<const uint8_t> bytes, uint64_t at, int size, bool big_endian = true);

// Of a block that is laid out as a TIFF file, with or without JPEG's "Exif" before it. Zero when it has no valid one.
int read_exif_orientation(std::span<const uint8_t> block);

}  // namespace stoker::codecs
