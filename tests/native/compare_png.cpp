// Compares the kernels that PNG uses on every supported instruction set with the portable ones.

#include <algorithm>

#include "kernels/channels.h"
#include "kernels/png.h"
#include "row_comparison.h"

using namespace stoker;

Results unfilter() {
  constexpr int64_t kRows = 2 * kMaxDiagonalRows - 5;
  std::mt19937 random(1);
  Results results;
  for (const int pixel_bytes : {1, 2, 3, 4, 6, 8}) {
    for (const int64_t width : {1, 5, 70}) {
      const int64_t size = width * pixel_bytes, stride = size + 1, padded = size + kDiagonalMargin;
      auto input = noise<uint8_t>(random, 2 * kMaxDiagonalRows * stride + kDiagonalMargin);
      auto above = noise<uint8_t>(random, padded);
      for (int64_t y = 0; y < kRows; ++y) input[y * stride] %= 5;
      const int64_t step = png_kernels().diagonal_rows;
      std::vector<uint8_t> output(step * padded);
      for (int64_t y = 0; y < kRows; y += step) {
        const FilteredRows rows{&input[y * stride + 1], stride, std::min(step, kRows - y), size, pixel_bytes};
        png_kernels().unfilter_diagonally(output.data(), padded, above.data(), rows);
        for (int64_t row = 0; row < rows.count; ++row) {
          std::copy_n(&output[row * padded], size, above.begin());
          keep(results, above);
        }
      }
    }
  }
  return results;
}

template <class T>
Results convert_channels() {
  std::mt19937 random(2);
  Results results;
  for (const int64_t count : {1, 7, 32, 333}) {
    for (const auto& [inputs, outputs] : {std::pair{1, 3}, {2, 1}, {2, 3}, {3, 1}, {4, 1}, {4, 3}}) {
      std::vector<T> output(count * outputs);
      const auto input = noise<T>(random, count * inputs);
      channel_kernels().convert(output.data(), outputs, input.data(), inputs, sizeof(T) == 2, count);
      keep(results, output);
    }
    std::vector<uint16_t> deep(count);
    channel_kernels().read_big_endian(deep.data(), noise<uint8_t>(random, 2 * count).data(), count);
    keep(results, deep);
  }
  return results;
}

int main() {
  const Case cases[] = {{"filters", unfilter},
                        {"channels of 8 bits", convert_channels<uint8_t>},
                        {"channels of 16 bits", convert_channels<uint16_t>}};
  return compare(cases);
}
