// Compares the exact warp's kernel of every supported instruction set with the portable one.

#include <cmath>
#include <cstdio>
#include <random>

#include "kernels/exact_warp.h"

using namespace stoker;

int main() {
  std::mt19937 random(0);
  std::uniform_real_distribution<double> noise(-1, 1);
  const uint8_t fill[] = {1, 2, 3};
  int failures = 0;
  for (int round = 0; round < 3000; ++round) {
    const int64_t height = 1 + random() % 12, width = 1 + random() % 40, channels = round % 2 ? 3 : 1;
    const int taps = 1 << round % 3, count = 1 + random() % kWarpRun;
    std::vector<uint8_t> pixels(height * width * channels);
    for (uint8_t& level : pixels) level = uint8_t(random());
    double matrix[8] = {noise(random), noise(random), 9 * noise(random), noise(random) / 9, noise(random), 4};
    if (round % 5 == 0) matrix[6] = noise(random) / 50;
    if (round % 7 == 0) matrix[random() % 8] = round % 4 ? 1e300 : NAN;
    const ExactPlane plane{pixels.data(), height, width, width * channels, channels, fill};
    const auto run = [&](const char* name) {
      select_kernels(name);
      std::vector<uint8_t> output(count * channels);
      exact_warp_kernels().sample(output.data(), plane, matrix, taps, 0, round % 4, count);
      return output;
    };
    for (const Kernels* set : supported_kernels())
      if (run(set->name) != run("portable")) ++failures, std::printf("%s: round %d differs\n", set->name, round);
  }
  return failures != 0;
}
