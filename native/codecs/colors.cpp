#include "codecs/colors.h"

#include <cmath>

namespace stoker::codecs {
namespace {

template <class T>
void convert_row(T* target, int target_channels, const T* source, int source_channels, int64_t width) {
  for (int64_t x = 0; x < width; ++x, source += source_channels, target += target_channels) {
    if (target_channels == 3) {
      for (int channel = 0; channel < 3; ++channel) target[channel] = source[source_channels < 3 ? 0 : channel];
    } else if (source_channels < 3) {
      *target = *source;
    } else {
      *target = T(std::lrint(source[0] * 0.299f + source[1] * 0.587f + source[2] * 0.114f));
    }
  }
}

}  // namespace

Pixels convert_color(const Pixels& pixels, const Request& request, const Allocate& allocate) {
  const int channels = request.color == Color::rgb ? 3 : request.color == Color::gray ? 1 : pixels.channels;
  if (!pixels.channels || pixels.channels == channels) return pixels;
  Pixels result = pixels;
  result.channels = channels;
  result.row_stride = std::ptrdiff_t{request.width} * channels * pixels.sample_bytes;
  result.data = allocate(result.row_stride * request.height);
  for (int64_t y = 0; y < request.height; ++y) {
    uint8_t *target = result.data + y * result.row_stride, *source = pixels.data + y * pixels.row_stride;
    if (pixels.sample_bytes == 1) {
      convert_row(target, channels, source, pixels.channels, request.width);
    } else {
      convert_row(reinterpret_cast<uint16_t*>(target), channels, reinterpret_cast<uint16_t*>(source), pixels.channels,
                  request.width);
    }
  }
  return result;
}

}  // namespace stoker::codecs
