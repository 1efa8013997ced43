// Compares the plane kernels of every supported instruction set with their definition.

#include <cstdio>
#include <numeric>

#include "kernels/planes.h"

using namespace stoker;

int main() {
  // With these, no result is rounded.
  const float scale[] = {0.5f, 2, -3}, bias[] = {1, -7, 0.25f};
  int failures = 0;
  for (const Kernels* set : supported_kernels()) {
    select_kernels(set->name);
    for (const int width : {1, 7, 8, 33, 301}) {
      std::vector<uint8_t> bytes(width);
      std::iota(bytes.begin(), bytes.end(), 0);
      std::vector<float> floats(bytes.begin(), bytes.end()), from_bytes(width), from_floats(width);
      plane_kernels().scale_plane(from_bytes.data(), (char*)bytes.data(), DType::u8, 0.5f, -7, width);
      plane_kernels().scale_plane(from_floats.data(), (char*)floats.data(), DType::f32, 0.5f, -7, width);
      for (int x = 0; x < width; ++x) failures += from_bytes[x] != floats[x] / 2 - 7 || from_floats[x] != from_bytes[x];
      std::vector<float> steps(64);
      std::iota(steps.begin(), steps.end(), 1.f);
      const float* ramp = steps.data();
      plane_kernels().scale_pixels(from_bytes.data(), (char*)bytes.data(), DType::u8, ramp, ramp + 32, 32, width);
      plane_kernels().scale_pixels(from_floats.data(), (char*)floats.data(), DType::f32, ramp, ramp, 64, width);
      for (int x = 0; x < width; ++x) {
        failures += from_bytes[x] != floats[x] * ramp[x % 32] + ramp[32 + x % 32];
        failures += from_floats[x] != (floats[x] + 1) * ramp[x % 64];
      }
      for (const bool mirrored : {false, true}) {
        std::vector<float> pixels(3 * width), got(3 * width), expected(3 * width);
        std::iota(pixels.begin(), pixels.end(), 1.f);
        float* const planes[] = {&got[0], &got[width], &got[2 * width]};
        plane_kernels().split_rgb(planes, &pixels[mirrored ? 3 * width - 3 : 0], mirrored, scale, bias, width);
        for (int c = 0; c < 3; ++c)
          for (int x = 0; x < width; ++x)
            expected[c * width + x] = pixels[3 * (mirrored ? width - 1 - x : x) + c] * scale[c] + bias[c];
        if (got != expected) ++failures, std::printf("%s: split_rgb differs for width %d\n", set->name, width);
      }
    }
  }
  return failures != 0;
}
