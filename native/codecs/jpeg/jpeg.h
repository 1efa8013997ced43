#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "kernels/named_enum.h"

namespace stoker::jpeg {

struct Header {
  int height, width;  // as stored, before any rotation
  int channels;       // what Color::stored gives: 1 or 3
  int orientation;    // EXIF's 1 to 8; 1 when absent or invalid
};

// Empty when the bytes are not a JPEG that decode() reads. Throws SampleError when the header is broken.
std::optional<Header> read_header(std::span<const uint8_t> bytes);

STOKER_ENUM(Color, rgb, gray, stored)

struct Request {
  int y, x, height, width;  // a window of the stored image, not empty
  Color color;
  bool fast_idct;
  int reduction = 1;  // 2, 4 or 8 divide the image's sides, rounding up. The window lies in the reduced image
};

// The window's first pixel. Its channels are interleaved.
struct Pixels {
  uint8_t* data;
  std::ptrdiff_t row_stride;
};

// Gives memory, aligned to 8 bytes, that lasts until the decoder returns. That of the last call holds the pixels.
using Allocate = std::function<uint8_t*(size_t)>;

class SeekIndex;

// Decodes a window, whose bytes equal those of the same window of a whole decode by libjpeg-turbo. Throws SampleError
// for a truncated or damaged file, wherever the window lies. Without an index, libjpeg-turbo does all the work. Pass
// one only if check_entropy_hook() has passed.
Pixels decode(std::span<const uint8_t> bytes, const Request& request, SeekIndex* index, const Allocate& allocate);

// Whether the index knows the file to be sound, after a pass over its codes if it is new. If not, only decode() can
// tell. Throws SampleError for a broken header.
bool check(std::span<const uint8_t> bytes, SeekIndex* index, const Allocate& allocate);

}  // namespace stoker::jpeg
