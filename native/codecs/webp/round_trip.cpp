#include "codecs/webp/round_trip.h"

#include <webp/decode.h>
#include <webp/encode.h>

#include <memory>
#include <new>
#include <string>

#include "runtime/sample_error.h"

namespace stoker::webp {

void round_trip(uint8_t* output, const uint8_t* bgr, int64_t height, int64_t width, int quality) {
  if (height > WEBP_MAX_DIMENSION || width > WEBP_MAX_DIMENSION)
    throw SampleError("a side of a WebP image can be at most " + std::to_string(WEBP_MAX_DIMENSION) + " pixels");
  const int pitch = 3 * int(width);
  uint8_t* encoded = nullptr;
  const size_t size = WebPEncodeBGR(bgr, int(width), int(height), pitch, float(quality), &encoded);
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> file(encoded, WebPFree);
  if (size == 0) throw SampleError("libwebp cannot encode an image of this size");
  if (!WebPDecodeBGRInto(file.get(), size, output, size_t(height * pitch), pitch)) throw std::bad_alloc();
}

}  // namespace stoker::webp
