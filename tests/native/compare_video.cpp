// Compares the video kernels of every supported instruction set with the portable ones.

#include "kernels/video.h"
#include "row_comparison.h"

using namespace stoker;

template <class T>
Results convert_rows() {
  constexpr float kLevel = sizeof(T) == 1 ? 1 : 1.f / 256;
  // With these, no sum is rounded.
  const float matrix[] = {kLevel, 0, kLevel / 2, -64, kLevel, -kLevel / 4, -kLevel / 2, 96, kLevel, kLevel, 0, -128};
  std::mt19937 random(1);
  Results results;
  for (const int64_t count : {1, 3, 4, 17, 150}) {
    const Rows<T> chroma(random, 2, count + 2), luma(random, 1, 2 * count);
    std::vector<float> narrow(count + 2), wide(2 * count);
    std::vector<uint8_t> pixels(6 * count);
    video_kernels().blend_rows(narrow.data(), chroma.starts[0], chroma.starts[1], sizeof(T) == 2, 0.25f, count + 2);
    video_kernels().double_row(wide.data(), &narrow[1], 0.25f, count);
    video_kernels().mix_planes(pixels.data(), luma.starts[0], sizeof(T) == 2, wide.data(), wide.data(), matrix,
                               2 * count);
    keep(results, wide), keep(results, pixels);
  }
  return results;
}

int main() {
  const Case cases[] = {{"8 bits", convert_rows<uint8_t>}, {"16 bits", convert_rows<uint16_t>}};
  return compare(cases);
}
