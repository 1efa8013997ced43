// Runs the warping kernels on each instruction set that the processor has. All must give the portable ones' bits.

#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

#include "kernels/warp.h"

namespace stoker {
namespace {

template <class T>
void append(std::vector<uint8_t>& bytes, const T* values, size_t count) {
  const auto* first = reinterpret_cast<const uint8_t*>(values);
  bytes.insert(bytes.end(), first, first + count * sizeof(T));
}

// Buffers have no slack, so that a sanitizer sees any access beyond them.
std::vector<uint8_t> results_of(const WarpKernels& kernel, int seed) {
  std::mt19937 generator(seed);
  const auto between = [&](int low, int high) { return low + int(generator() % (high - low + 1)); };
  const int height = between(2, seed % 5 ? 12 : 60), width = between(2, 40), count = between(1, kWarpRun);
  const int channels = seed % 2 ? 3 : seed % 4 ? 1 : between(2, 6), pitch = width * channels + between(0, 2);
  std::vector<uint8_t> pixels((height - 1) * pitch + width * channels), fill(channels), results;
  for (auto* bytes : {&pixels, &fill})
    for (uint8_t& byte : *bytes) byte = seed % 7 ? uint8_t(generator()) : 255;
  const std::vector<float> floats(pixels.begin(), pixels.end());

  double matrix[9];
  for (double& entry : matrix) entry = between(-300, 300) / 1000.0;
  matrix[6] = seed % 3 ? 0 : 0.003, matrix[7] = 0, matrix[8] = 1;
  Positions positions;
  kernel.project(positions, matrix, between(0, 9), between(0, 9), count);
  append(results, positions.x, count);
  append(results, positions.y, count);
  kernel.reflect(positions.x, -0.5f, float(width) - 0.5f, count);
  append(results, positions.x, count);
  kernel.project_float32(positions, matrix, between(0, 9), between(0, 9), count);
  kernel.round_to_grid(positions.y, 32, count);
  append(results, positions.x, count);
  append(results, positions.y, count);
  kernel.wrap(positions.x, float(width), count);
  append(results, positions.x, count);
  kernel.project_float64(positions, matrix, between(0, 9), between(0, 9), count, 32);
  append(results, positions.x, count);
  kernel.shift_down_to_grid(positions.x, positions.y, 0.3f, 32, count);
  append(results, positions.x, count);

  const float wild[] = {NAN, INFINITY, -INFINITY, 3e9f, -3e9f};
  for (int i = count / 2; i < count; ++i) {
    positions.x[i] = between(0, 20) ? float(between(-16, 8 * width + 8)) / 8 : wild[between(0, 4)];
    positions.y[i] = between(0, 20) ? float(between(-16, 8 * height + 8)) / 8 : wild[between(0, 4)];
  }
  const auto fixed = [&](int reach) { return seed % 11 ? between(-reach << 16, reach << 16) : int32_t(generator()); };
  const Line line{fixed(20), fixed(8), fixed(3), fixed(1)};
  for (const bool fills : {false, true}) {
    const BytePlane plane{pixels.data(), height, width, pitch, channels, fills ? fill.data() : nullptr};
    std::vector<uint8_t> output(count * channels);
    const auto record = [&] { append(results, output.data(), output.size()); };
    kernel.sample_nearest(output.data(), plane, positions, between(0, 1), count), record();
    for (const bool is_inside : {false, true}) {
      // Inside, the positions go back from the last pixel by at most the plane's size.
      const double reach = is_inside ? between(1, 4) * -0.25 / (count + 8) : between(-9, 9) / 150.0;
      const double right = !is_inside && seed % 13 == 0 ? wild[seed % 5] : reach * (width - 1);
      const RunningSums sums{width - 1.0, height - 1.0, right, reach * (height - 1), between(0, 8), is_inside};
      alignas(32) int32_t offsets[kWarpRun];
      kernel.find_summed_pixels(offsets, plane, sums, count);
      kernel.copy_found_pixels(output.data(), plane, offsets, count), record();
    }
    if (channels == 1 || channels == 3) kernel.sample_linear(output.data(), plane, positions, count), record();
    if (channels == 2 || channels > 4) continue;
    kernel.sample_with_byte_weights(output.data(), plane, positions, count), record();
    kernel.sample_line(output.data(), plane, line, count), record();
  }
  // Whole groups inside, which the widest filter needs for its vectors.
  if (seed % 5 == 0 && std::min(height, width) > 12)
    for (int i = 0; i < count; ++i)
      positions.x[i] = float(between(24, 8 * (width - 8))) / 8,
      positions.y[i] = float(between(24, 8 * (height - 5))) / 8;
  for (const MixedPlane plane :
       {MixedPlane{reinterpret_cast<const char*>(pixels.data()), DType::u8, height, width, pitch, channels},
        MixedPlane{reinterpret_cast<const char*>(floats.data()), DType::f32, height, width, 4 * pitch, channels}}) {
    for (const int taps : {2, 4, 8}) {
      std::vector<float> output(count * channels);
      std::vector<int> skipped(count);
      skipped.resize(kernel.sample_interior(output.data(), plane, positions, taps, count, skipped.data()));
      for (const int i : skipped) std::fill_n(output.begin() + i * channels, channels, 0.0f);
      append(results, skipped.data(), skipped.size());
      append(results, output.data(), output.size());
    }
  }
  return results;
}

}  // namespace
}  // namespace stoker

int main() {
  using namespace stoker;
  constexpr int kCases = 3000;
  int failed = 0;
  for (const Kernels* supported : supported_kernels()) {
    select_kernels(supported->name);
    for (int seed = 0; seed < kCases; ++seed) {
      if (results_of(warp_kernels(), seed) == results_of(portable::warp_kernels_table, seed)) continue;
      if (failed++ < 10) std::printf("%s differs in case %d\n", supported->name, seed);
    }
    std::printf("%s: compared %d cases\n", supported->name, kCases);
  }
  return failed != 0;
}
