// Compares the random kernels of every supported instruction set with the portable ones, and with Philox itself.

#include <cmath>
#include <cstdio>

#include "kernels/random.h"

using namespace stoker;

int main() {
  constexpr uint64_t kKey = 0x0123456789abcdef;
  const RandomKernels& plain = portable::random_kernels_table;
  int failures = 0;
  for (const Kernels* set : supported_kernels()) {
    select_kernels(set->name);
    for (const int blocks : {1, 15, 16, 17, 37, 5000}) {
      const auto check = [&](bool holds, const char* kernel) {
        if (!holds) ++failures, std::printf("%s: %s differs for %d blocks\n", set->name, kernel, blocks);
      };
      const int count = 4 * blocks;
      std::vector<uint32_t> words(count), expected_words;
      for (int i = 0; i < blocks; ++i)
        for (uint32_t word : philox(kKey, {0xfffffff9 + uint32_t(i), 1, 2, 0x80000003})) expected_words.push_back(word);
      random_kernels().words(words.data(), kKey, {0xfffffff9, 1, 2, 0x80000003}, blocks);
      check(words == expected_words, "words");

      words[0] = 0, words[2] = ~0u;  // the smallest and the largest radius
      std::vector<float> uniforms(count), normals(count), rates(count), got(count), expected(count);
      plain.uniform(uniforms.data(), words.data(), count);
      random_kernels().uniform(got.data(), words.data(), count);
      check(got == uniforms, "uniform");

      plain.normal(normals.data(), words.data(), count / 2);
      random_kernels().normal(got.data(), words.data(), count / 2);
      int different = 0;
      for (int i = 0; i < count; ++i) different += !(std::fabs(got[i] - normals[i]) < 2e-6f);
      check(different == 0, "normal");

      std::vector<int16_t> whole(count);
      plain.quick_normal(expected.data(), words.data(), 3, 40, count / 2);
      random_kernels().quick_normal(got.data(), words.data(), 3, 40, count / 2);
      random_kernels().quick_whole_normal(whole.data(), words.data(), 3, 40, count / 2);
      for (int i = 0; i < count; ++i)
        different += !(std::fabs(got[i] - expected[i]) < 1e-4f) || whole[i] != int(got[i]);
      check(different == 0, "quick_normal");

      // Rounding can move a draw across the boundary between two counts.
      for (int i = 0; i < count; ++i) rates[i] = float(i % 301) / 7 - 1;
      plain.poisson(expected.data(), rates.data(), uniforms.data(), normals.data(), count - 1);
      random_kernels().poisson(got.data(), rates.data(), uniforms.data(), normals.data(), count - 1);
      for (int i = 0; i < count - 1; ++i) different += got[i] != expected[i];
      check(different <= count / 10000, "poisson");
    }
  }
  return failures != 0;
}
