// Compares the exact warp's kernels of every supported instruction set with the portable ones.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <random>
#include <tuple>

#include "kernels/exact_warp.h"

using namespace stoker;

int main() {
  std::mt19937 random(0);
  std::uniform_real_distribution<double> noise(-1, 1);
  const uint8_t fill[] = {1, 2, 3, 4};
  int failures = 0;
  for (int round = 0; round < 3000; ++round) {
    const int64_t height = 1 + random() % 12, width = 1 + random() % 40, channels = 1 + random() % 4;
    const int taps = 1 << round % 3, count = 1 + random() % kWarpRun;
    std::vector<uint8_t> pixels(height * width * channels);
    for (uint8_t& level : pixels) level = uint8_t(random());
    double matrix[8] = {noise(random), noise(random), 9 * noise(random), noise(random) / 9, noise(random), 4};
    if (round % 5 == 0) matrix[6] = noise(random) / 50;
    // A shift along the rows, and one along the columns.
    if (round % 11 == 0) matrix[3] = 0, matrix[4] = 1, matrix[5] = 2;
    if (round % 13 == 0) matrix[0] = 1, matrix[1] = matrix[2] = 0;
    if (round % 7 == 0) matrix[random() % 8] = round % 4 ? 1e300 : NAN;
    const ExactPlane plane{pixels.data(), height, width, width * channels, channels, fill};
    // From one position inside to another.
    const auto inside = [&](int64_t size) { return int32_t(random() % (size << 16)); };
    const int32_t x = inside(width), y = inside(height), steps = 1 + count % 50;
    const Walk walk{x, y, (inside(width) - x) / steps, (inside(height) - y) / steps};
    const auto run = [&](const char* name) {
      select_kernels(name);
      std::vector<uint8_t> output(count * channels);
      exact_warp_kernels().sample(output.data(), plane, matrix, taps, 0, round % 4, count);
      std::vector<uint8_t> picked((steps + 1) * channels);
      exact_warp_kernels().walk(picked.data(), plane, walk, steps + 1);
      for (int64_t i = 0; i <= steps; ++i) {
        const int64_t pixel = ((y + i * walk.down) >> 16) * width + ((x + i * walk.right) >> 16);
        failures += !std::equal(&picked[i * channels], &picked[i * channels] + channels, &pixels[pixel * channels]);
      }
      Positions positions;
      exact_warp_kernels().project(positions, matrix, height, width, 0, round % 4, count);
      return std::tuple(output, picked, std::vector(positions.x, positions.x + count),
                        std::vector(positions.y, positions.y + count));
    };
    for (const Kernels* set : supported_kernels())
      if (run(set->name) != run("portable")) ++failures, std::printf("%s: round %d differs\n", set->name, round);
  }
  return failures != 0;
}
