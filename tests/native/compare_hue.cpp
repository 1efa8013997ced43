// Compares the hue kernels of every supported instruction set with the portable ones.

#include "kernels/hsv.h"
#include "kernels/hue.h"
#include "row_comparison.h"

using namespace stoker;

namespace {

template <class T, class Shift>
Results run_shift(Shift shift) {
  std::mt19937 random(1);
  Results results;
  for (const int64_t pixels : {1, 7, 128, 129, 5001}) {
    for (const double turn : {-1.0, -0.5, -0.07, 0.0, 0.3, 1.0}) {
      std::vector<T> input = noise<T>(random, 3 * pixels), output(3 * pixels);
      if constexpr (std::is_same_v<T, float>)
        for (float& level : input) level /= 250;
      shift(output.data(), input.data(), turn, pixels);
      keep(results, output);
    }
  }
  return results;
}

template <bool kQuantized>
Results bytes() {
  return run_shift<uint8_t>([](uint8_t* output, const uint8_t* input, double turn, int64_t pixels) {
    hue_kernels().shift_pixels(output, input, turn, kQuantized, pixels);
  });
}

Results double_degrees() {
  return run_shift<uint8_t>([](uint8_t* output, const uint8_t* input, double turn, int64_t pixels) {
    const HsvShift shift = {int(turn * 180), int(turn * 255), int(turn * -60)};
    const int64_t rows = pixels % 3 ? 1 : 3;
    hsv_kernels().shift(output, input, shift, rows, pixels / rows);
  });
}

Results saturation() {
  return run_shift<uint8_t>([](uint8_t* output, const uint8_t* input, double turn, int64_t pixels) {
    const float row[] = {0.25f, 0.625f, 0.125f, 0}, share = float(1 + 3 * turn);
    hsv_kernels().blend_with_grey(output, input, row, share, 1 - share, pixels);
  });
}

Results floats() { return run_shift<float>(hue_kernels().shift_planes); }

}  // namespace

int main() {
  const Case cases[] = {{"quantized bytes", bytes<true>},
                        {"bytes", bytes<false>},
                        {"double degrees", double_degrees},
                        {"saturation", saturation},
                        {"floats", floats}};
  return compare(cases);
}
