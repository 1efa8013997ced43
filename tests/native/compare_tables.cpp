// Compares the table kernels of every supported instruction set with the portable ones.

#include <algorithm>
#include <cstdio>
#include <random>

#include "kernels/lab.h"
#include "kernels/tables.h"

using namespace stoker;
using Bytes = std::vector<uint8_t>;

namespace {

std::mt19937 generator(1);
int failures = 0;

Bytes noise(int64_t count, int limit = 256) {
  Bytes bytes(count);
  for (uint8_t& byte : bytes) byte = uint8_t(generator() % limit);
  return bytes;
}

template <class Run>
void compare(const char* kernel, int64_t size, Run run) {
  Bytes expected(size);
  select_kernels("portable");
  run(expected.data());
  for (const Kernels* set : supported_kernels()) {
    Bytes got(size);
    select_kernels(set->name);
    run(got.data());
    if (got == expected) continue;
    std::printf("%s differs in %s, for %lld bytes\n", kernel, set->name, static_cast<long long>(size));
    ++failures;
  }
}

// A long run is computed if its table is a clamped line. Every other table here is one entry away from that.
void compare_lines() {
  const Bytes input = noise(40001);
  std::uniform_real_distribution<float> around_zero(-1, 1);
  for (int trial = 0; trial < 400; ++trial) {
    const float slope = trial < 40 ? float(trial / 2 - 5) / 5 : 3 * around_zero(generator);
    const float offset = trial < 40 ? 0 : 128 + 400 * around_zero(generator);
    Bytes table(kLevels);
    for (int level = 0; level < kLevels; ++level)
      table[level] = uint8_t(std::clamp(level * slope + offset, 0.0f, 255.0f));
    table[generator() % kLevels] += trial % 2;
    compare("look_up of a line", std::ssize(input), [&](uint8_t* output) {
      table_kernels().look_up((char*)output, input.data(), (const char*)table.data(), 1, 1, std::ssize(input));
    });
  }
}

}  // namespace

int main() {
  compare_lines();
  for (int64_t pixels : {1, 5, 16, 21, 22, 31, 32, 63, 64, 65, 100, 1000, 5027}) {
    for (int channels = 1; channels <= 16; ++channels) {
      const Bytes input = noise(pixels * channels), order = noise(channels, channels);
      for (int item : {1, 2, 4, 8}) {
        const Bytes tables = noise(channels * kLevels * item);
        compare("look_up", pixels * channels * item, [&](uint8_t* output) {
          table_kernels().look_up((char*)output, input.data(), (const char*)tables.data(), item, channels, pixels);
        });
      }
      compare("shuffle_pixels", pixels * channels, [&](uint8_t* output) {
        table_kernels().shuffle_pixels(output, input.data(), order.data(), channels, pixels);
      });
    }

    const Bytes input = noise(3 * pixels);
    const Bytes row = noise(64);
    std::vector<Shuffle> shuffles;
    int64_t length = 0;
    for (; length < pixels; length += shuffles.back().count) {
      shuffles.push_back({int64_t(generator() % 49), length, int64_t(1 + generator() % 16), {}});
      for (uint8_t& index : shuffles.back().order) index = generator() % 16;
    }
    compare("shuffle_row", length + 16, [&](uint8_t* output) {
      table_kernels().shuffle_row(output, row.data(), shuffles.data(), std::ssize(shuffles));
      std::fill_n(output + length, 16, 0);
    });

    std::vector<uint16_t> pairs(2 * kLevels);
    for (uint16_t& pair : pairs) pair = uint16_t(generator());
    std::vector<int32_t> left(pixels, 0), right(pixels, kLevels);
    std::vector<float> weights(pixels);
    for (float& weight : weights) weight = float(generator() % 100) / 100;
    compare("blend_tables", pixels, [&](uint8_t* output) {
      table_kernels().blend_tables(output, input.data(), pairs.data(), {left.data(), right.data(), weights.data()},
                                   0.3f, pixels);
    });
    for (const bool like_opencv : {false, true}) {
      compare("to_lab", 3 * pixels,
              [&](uint8_t* output) { lab_kernels().to_lab(output, input.data(), like_opencv, pixels); });
      compare("from_lab", 3 * pixels,
              [&](uint8_t* output) { lab_kernels().from_lab(output, input.data(), like_opencv, pixels); });
    }
  }
  return failures > 0;
}
