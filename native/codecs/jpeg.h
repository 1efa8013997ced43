#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

namespace stoker::jpeg {

struct Header {
  int height, width;  // as stored, before any rotation
  int channels;       // what Color::stored gives: 1 or 3
  int orientation;    // EXIF's 1 to 8; 1 when absent or invalid
};

// Empty when the bytes are not a JPEG that decode() reads. Throws SampleError when the header is broken.
std::optional<Header> read_header(std::span<const uint8_t> bytes);

enum class Color { rgb, gray, stored };

struct Request {
  int y, x, height, width;  // a window of the stored image, not empty
  Color color;
  bool fast_idct;
};

// The window's first pixel. Its channels are interleaved.
struct Pixels {
  uint8_t* data;
  std::ptrdiff_t row_stride;
};

// Decodes a window into memory from `allocate`, which is called at most once. Its bytes equal those of the same
// window of a whole decode. Throws SampleError for a truncated or damaged file, wherever the window lies.
Pixels decode(std::span<const uint8_t> bytes, const Request& request, const std::function<uint8_t*(size_t)>& allocate);

}  // namespace stoker::jpeg
