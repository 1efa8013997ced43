#include <webp/decode.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <new>
#include <string>

#include "codecs/exif.h"
#include "codecs/sound_files.h"
#include "codecs/webp/container.h"
#include "codecs/webp/webp.h"
#include "runtime/sample_error.h"

namespace stoker::webp {
namespace {

using codecs::Allocate;
using codecs::Color;
using codecs::Pixels;
using codecs::Request;

struct Box {
  int top, left, bottom, right;

  int height() const { return bottom - top; }
  int width() const { return right - left; }
  bool operator==(const Box&) const = default;
};

// libwebp holds such an image, which is what a blank mask is, in at most a byte for each pixel instead of four.
bool has_up_to_four_colors(const Frame& frame) {
  constexpr int kFirstTransform = 13;  // three bits that announce a palette, and eight for its size less one
  const uint32_t bits = codecs::number_at(frame.image, kFirstTransform, 2, false);
  return frame.is_lossless && (bits & 7) == 7 && (bits >> 3 & 255) < 4;
}

// A lossless image of one colour, or an animation's canvas, takes a few bytes whatever its size.
void check_claimed_size(const Container& container, int64_t file_bytes) {
  constexpr int64_t kMaxSide = 1 << 16;
  const codecs::Header& header = container.header;
  const Frame& frame = container.frame;
  const bool fills_canvas = frame.height == header.height && frame.width == header.width;
  const int64_t harmless_pixels = codecs::kHarmlessPixels * (fills_canvas && has_up_to_four_colors(frame) ? 2 : 1);
  if (std::max(header.height, header.width) > kMaxSide ||
      int64_t{header.height} * header.width > std::max(harmless_pixels, codecs::kMaxPixelsPerByte * file_bytes)) {
    throw SampleError("implausible WebP: a file of " + std::to_string(file_bytes) + " bytes claims " +
                      std::to_string(header.width) + " x " + std::to_string(header.height) + " pixels");
  }
}

// What libwebp has to crop to, so that the window's pixels are those of a whole decode.
Box add_margins(Box box, const Frame& frame, bool with_alpha) {
  if (frame.is_lossless) return box;
  // A crop starts at an even place, and chroma is interpolated as if the image ended at the crop's edges.
  const auto before = [](int start) { return std::max(start - 1, 0) & ~1; };
  // Under a crop, libwebp loses the rows above, from which alpha's horizontal filter predicts the first column.
  return {with_alpha ? 0 : before(box.top), before(box.left), std::min(box.bottom + 1, frame.height),
          std::min(box.right + 1, frame.width)};
}

// Decodes what there is, and clears the remaining rows.
VP8StatusCode decode_available_rows(Bytes chunks, WebPDecoderConfig& config) {
  const WebPRGBABuffer output = config.output.u.RGBA;
  const std::unique_ptr<WebPIDecoder, decltype(&WebPIDelete)> decoder(WebPIDecode(nullptr, 0, &config), WebPIDelete);
  if (!decoder) return VP8_STATUS_OUT_OF_MEMORY;
  const VP8StatusCode status = WebPIUpdate(decoder.get(), chunks.data(), chunks.size());
  if (status != VP8_STATUS_SUSPENDED) return status;
  int rows = 0;
  WebPIDecGetRGB(decoder.get(), &rows, nullptr, nullptr, nullptr);
  std::fill(output.rgba + std::ptrdiff_t{rows} * output.stride, output.rgba + output.size, 0);
  return VP8_STATUS_OK;
}

Pixels decode_crop(Bytes chunks, const Box& crop, int channels, bool is_truncated, const Allocate& allocate) {
  WebPDecoderConfig config;
  if (!WebPInitDecoderConfig(&config)) throw SampleError("libwebp is not the version that stoker was built with");
  config.options.use_cropping = 1;
  config.options.crop_top = crop.top, config.options.crop_left = crop.left;
  config.options.crop_height = crop.height(), config.options.crop_width = crop.width();
  const int row_bytes = crop.width() * channels;
  const size_t size = size_t(row_bytes) * crop.height();
  uint8_t* data = allocate(size);
  config.output.colorspace = channels == 4 ? MODE_RGBA : MODE_RGB;
  config.output.is_external_memory = 1;
  config.output.u.RGBA = {data, row_bytes, size};

  errno = 0;
  const VP8StatusCode status =
      is_truncated ? decode_available_rows(chunks, config) : WebPDecode(chunks.data(), chunks.size(), &config);
  if (status == VP8_STATUS_OK) return {data, row_bytes, channels};
  // The status does not tell: in the alpha plane, libwebp can take damage for a lack of memory, and the reverse.
  if (errno == ENOMEM) throw std::bad_alloc();
  if (status == VP8_STATUS_NOT_ENOUGH_DATA) fail_as_damaged("its data ends before the image does");
  fail_as_damaged("its data cannot be decoded");
}

// The window lies in the frame. Until a file is known to be sound, all its rows and its alpha are decoded, so that
// whether it is refused does not depend on the window.
Pixels decode_frame(Bytes file, const Container& container, const Box& window, int channels, const Allocate& allocate) {
  const Frame& frame = container.frame;
  const codecs::SoundFile record(file);
  const bool has_plane = !frame.alpha_and_image.empty();
  Box crop = add_margins(window, frame, has_plane && channels == 4);
  if (!record.is_known()) crop.bottom = frame.height;
  const Bytes chunks = has_plane && (channels == 4 || !record.is_known()) ? frame.alpha_and_image : frame.image;

  Pixels pixels = decode_crop(chunks, crop, channels, container.is_truncated, allocate);
  if (!container.is_truncated) record.remember();
  pixels.data += (window.top - crop.top) * pixels.row_stride + (window.left - crop.left) * channels;
  return pixels;
}

// Around an animation's first frame, the canvas is transparent black. Browsers too ignore the stated background.
Pixels decode_canvas(Bytes file, const Container& container, const Box& window, int channels,
                     const Allocate& allocate) {
  const Frame& frame = container.frame;
  const Box inside{std::max(window.top, 0), std::max(window.left, 0), std::min(window.bottom, frame.height),
                   std::min(window.right, frame.width)};
  if (inside == window) return decode_frame(file, container, window, channels, allocate);

  const bool overlaps = inside.height() > 0 && inside.width() > 0;
  const Pixels part = decode_frame(file, container, overlaps ? inside : Box{0, 0, 1, 1}, channels, allocate);
  const std::ptrdiff_t row_bytes = window.width() * channels;
  uint8_t* canvas = allocate(row_bytes * window.height());
  std::memset(canvas, 0, row_bytes * window.height());
  for (int y = inside.top; overlaps && y < inside.bottom; ++y) {
    std::memcpy(canvas + (y - window.top) * row_bytes + (inside.left - window.left) * channels,
                part.data + (y - inside.top) * part.row_stride, inside.width() * channels);
  }
  return {canvas, row_bytes, channels};
}

std::optional<codecs::Header> read_header(Bytes file) { return read_container(file).header; }

Pixels decode(Bytes file, const Request& request, const Allocate& allocate) {
  const Container container = read_container(file);
  if (container.is_truncated && !request.allow_truncated) fail_as_truncated();
  if (request.color == Color::indices) throw SampleError(codecs::kNoIndices);
  check_claimed_size(container, std::ssize(file));
  const int top = request.y - container.frame.y, left = request.x - container.frame.x;
  const int channels = request.color == Color::stored ? container.header.channels : 3;
  return decode_canvas(file, container, {top, left, top + request.height, left + request.width}, channels, allocate);
}

}  // namespace

const codecs::Codec kCodec{codecs::Format::webp, has_signature, read_header, decode};

}  // namespace stoker::webp
