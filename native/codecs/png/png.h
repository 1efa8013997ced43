#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "codecs/codec.h"

namespace stoker::png {

extern const codecs::Codec kCodec;

// Dense HWC samples as they are stored: a palette's indices, and 16 bits with the high byte first. Samples of under 8
// bits take a byte each, and such grey is widened to the full range.
struct Image {
  int64_t height, width, channels, sample_bytes;
  uint8_t* samples;
};

// Gives memory that lasts until the decoder returns. That of the last call holds the samples.
using Allocate = std::function<uint8_t*(size_t)>;

// Empty if the file is interlaced, or departs from the standard in any way that concerns its pixels.
std::optional<Image> decode(std::span<const uint8_t> file, const Allocate& allocate);

}  // namespace stoker::png
