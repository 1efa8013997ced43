#include "codecs/codec.h"

#include <algorithm>
#include <new>
#include <string>

#include "codecs/colors.h"
#include "codecs/jpeg/jpeg.h"
#include "codecs/png/png.h"
#include "codecs/webp/webp.h"
#include "runtime/sample_error.h"

namespace stoker::codecs {
namespace {

const Codec* find_codec(std::span<const uint8_t> file) {
  for (const Codec* codec : {&jpeg::kCodec, &png::kCodec, &webp::kCodec}) {
    if (codec->has_signature(file)) return codec;
  }
  return nullptr;
}

// A lack of memory is the file's fault only if it has far too few bytes for its pixels.
void check_plausible(const Header& header, int64_t bytes) {
  if (int64_t{header.height} * header.width <= std::max(kHarmlessPixels, kMaxPixelsPerByte * bytes)) return;
  throw SampleError("not enough memory for the " + std::to_string(header.width) + " x " +
                    std::to_string(header.height) + " pixels that a file of " + std::to_string(bytes) +
                    " bytes claims");
}

}  // namespace

std::optional<Header> read_header(std::span<const uint8_t> file) {
  const Codec* codec = find_codec(file);
  auto header = codec ? codec->read_header(file) : std::nullopt;
  if (header) header->format = codec->format;
  return header;
}

Pixels decode(std::span<const uint8_t> file, const Request& request, const Allocate& allocate) {
  const Codec* codec = find_codec(file);
  if (!codec) throw SampleError("not a JPEG, PNG or WebP file");
  try {
    return convert_color(codec->decode(file, request, allocate), request, allocate);
  } catch (const std::bad_alloc&) {
    if (const auto header = codec->read_header(file)) check_plausible(*header, std::ssize(file));
    throw;
  }
}

}  // namespace stoker::codecs
