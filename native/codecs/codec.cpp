#include "codecs/codec.h"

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
  return convert_color(codec->decode(file, request, allocate), request, allocate);
}

}  // namespace stoker::codecs
