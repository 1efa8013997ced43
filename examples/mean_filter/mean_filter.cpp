// The mean of the square around each pixel, with the edge repeated. parameters[0] is the square's radius.
#include <stoker.h>

#include <algorithm>
#include <cstdio>

extern "C" int mean_filter(const stoker_call* call) {
  const stoker_tensor& image = call->inputs[0];
  const double wanted_radius = call->parameters[0];
  if (image.dtype != STOKER_UINT8 || image.ndim != 3 || !(wanted_radius >= 0 && wanted_radius <= 100)) {
    std::snprintf(call->error, STOKER_ERROR_SIZE, "expected a uint8 HWC image, and a radius from 0 to 100");
    return 1;
  }
  const int64_t height = image.shape[0], width = image.shape[1], channels = image.shape[2];
  const auto radius = static_cast<int64_t>(wanted_radius);
  const int64_t area = (2 * radius + 1) * (2 * radius + 1);
  const auto* input = static_cast<const uint8_t*>(image.data);
  auto* output = static_cast<uint8_t*>(call->output->data);

  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      for (int64_t channel = 0; channel < channels; ++channel) {
        int64_t sum = 0;
        for (int64_t v = y - radius; v <= y + radius; ++v) {
          const uint8_t* row = input + std::clamp<int64_t>(v, 0, height - 1) * width * channels + channel;
          for (int64_t u = x - radius; u <= x + radius; ++u)
            sum += row[std::clamp<int64_t>(u, 0, width - 1) * channels];
        }
        *output++ = static_cast<uint8_t>((sum + area / 2) / area);
      }
    }
  }
  return 0;
}
