// The one interface to the image formats that are decoded natively.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "kernels/named_enum.h"

namespace stoker::codecs {

enum class Format { none, jpeg, png, webp };

// `stored` keeps the file's channels, with a palette looked up. `indices` is one channel of labels: a palette's
// indices, or grey of up to 8 bits, unscaled.
STOKER_ENUM(Color, rgb, gray, stored, indices)
inline constexpr char kNoIndices[] = "palette_indices needs an image with a palette, or grey of up to 8 bits";

struct Header {
  int height, width;  // as stored, before any rotation
  int channels;       // what Color::stored gives: grey, grey and alpha, RGB or RGBA
  int orientation;    // EXIF's 1 to 8; 1 when absent or invalid
  int sample_bytes = 1;
  Format format = Format::none;
};

struct Request {
  int y, x, height, width;  // a window of the stored image, not empty
  Color color;
  bool fast_idct;
  int reduction = 1;             // 2, 4 or 8 divide a JPEG's sides, rounding up. The window lies in the reduced image
  bool allow_truncated = false;  // what a file lacks at its end is filled in as Pillow fills it
};

// The window's first pixel. Its channels are interleaved, and samples of two bytes are aligned and in native order.
struct Pixels {
  uint8_t* data;
  std::ptrdiff_t row_stride;
  int channels = 0;  // 0 for as many as the request's colour has
  int sample_bytes = 1;
  const char* warning = nullptr;  // a sign of damage that sound files can have too
};

// A file's size is implausible if it claims more pixels than the first of these, and than the second for each byte.
constexpr int64_t kHarmlessPixels = 1 << 26, kMaxPixelsPerByte = 1 << 13;

// Gives memory, aligned to 8 bytes, that lasts until the decoder returns. That of the last call holds the pixels.
using Allocate = std::function<uint8_t*(size_t)>;

struct Codec {
  Format format;
  bool (*has_signature)(std::span<const uint8_t> file);
  std::optional<Header> (*read_header)(std::span<const uint8_t> file);
  // It may answer a request for RGB or grey with the stored channels, and say so in the result.
  Pixels (*decode)(std::span<const uint8_t> file, const Request& request, const Allocate& allocate);
};

// Empty when the file is not one that decode() reads. Throws SampleError when the header is broken.
std::optional<Header> read_header(std::span<const uint8_t> file);

// Decodes a window, whose samples equal those of the same window of a whole decode. Throws SampleError for a file that
// is found truncated or damaged.
Pixels decode(std::span<const uint8_t> file, const Request& request, const Allocate& allocate);

}  // namespace stoker::codecs
