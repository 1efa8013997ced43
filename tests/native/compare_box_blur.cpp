// Compares the box blur's kernel of every supported instruction set with its definition.

#include <cstdio>
#include <random>

#include "kernels/box_blur.h"

using namespace stoker;

int main() {
  std::mt19937 random(0);
  int failures = 0;
  for (const Kernels* set : supported_kernels()) {
    select_kernels(set->name);
    for (const float radius : {0.f, 0.003f, 0.6f, 1.f, 1.37f, 2.5f, 9.9f, 63.9f, 64.f, 127.9f}) {
      const uint32_t whole = uint32_t(radius), inner = uint32_t(0x1p24f / (2 * radius + 1));
      const BoxWeights weights{int(whole), inner, ((1 << 24) - (2 * whole + 1) * inner) / 2};
      for (const int length : {1, 15, 33, 1100}) {
        std::vector<std::vector<uint8_t>> rows(2 * whole + 3, std::vector<uint8_t>(length));
        std::vector<const uint8_t*> runs;
        std::vector<uint32_t> sums(length, 1 << 23);
        for (auto& row : rows) {
          const uint32_t weight = &row == &rows.front() || &row == &rows.back() ? weights.outer : weights.inner;
          for (int i = 0; i < length; ++i) row[i] = i == 7 ? 255 : uint8_t(random()), sums[i] += row[i] * weight;
          runs.push_back(row.data());
        }
        std::vector<uint8_t> got(length), expected;
        for (const uint32_t sum : sums) expected.push_back(uint8_t(sum >> 24));
        box_blur_kernels().average(got.data(), runs.data(), weights, length);
        if (got != expected) ++failures, std::printf("%s: average differs for radius %g\n", set->name, radius);
      }
    }
  }
  return failures != 0;
}
