#include "codecs/colors.h"

#include "kernels/channels.h"

namespace stoker::codecs {

Pixels convert_color(const Pixels& pixels, const Request& request, const Allocate& allocate) {
  const int channels = request.color == Color::rgb ? 3 : request.color == Color::gray ? 1 : pixels.channels;
  if (!pixels.channels || pixels.channels == channels) return pixels;
  Pixels result = pixels;
  result.channels = channels;
  result.row_stride = std::ptrdiff_t{request.width} * channels * pixels.sample_bytes;
  result.data = allocate(result.row_stride * request.height);
  const auto convert = channel_kernels().convert;
  for (int64_t y = 0; y < request.height; ++y) {
    convert(result.data + y * result.row_stride, channels, pixels.data + y * pixels.row_stride, pixels.channels,
            pixels.sample_bytes == 2, request.width);
  }
  return result;
}

}  // namespace stoker::codecs
