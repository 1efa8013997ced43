// Compares the rank kernels of every supported instruction set with the portable ones.

#include "kernels/rank.h"
#include "kernels/sliding_median.h"
#include "row_comparison.h"

namespace {

using namespace stoker;

constexpr int64_t kCounts[] = {1, 7, 16, 31, 32, 33, 128, 301};

template <class T, RankKernelsOf<T> RankKernels::* kKernels>
Results run_rank() {
  std::mt19937 random(1);
  Results results;
  const auto kernel = rank_kernels().*kKernels;
  for (const int64_t count : kCounts) {
    const int64_t readable = std::max<int64_t>(count, kRankVectorBytes / sizeof(T));
    std::vector<T> output(count);
    for (const auto select : {kernel.minimum, kernel.maximum, kernel.median})
      for (const int taps : {1, 3, 9, 21}) {
        select(output.data(), Rows<T>(random, taps, readable).starts.data(), taps, count);
        keep(results, output);
      }
    const Rows<T> band(random, kMedianBand, count);
    kernel.band_median(band.starts.data(), Rows<T>(random, kMedianBand + 2, readable + 6).starts.data(), 3, count);
    for (const T* row : band.starts) keep(results, std::vector<T>(row, row + count));
    const int64_t padded = readable + 3 * (kSquareSide - 1);
    const Rows<T> rows(random, kSquareSide, padded), sorted(random, kSquareSide, padded);
    kernel.sort_columns(sorted.starts.data(), rows.starts.data(), padded);
    kernel.square_median(output.data(), sorted.starts.data(), 3, count);
    keep(results, output);
  }
  return results;
}

Results run_sliding_median() {
  std::mt19937 random(2);
  Results results;
  const SlidingMedianKernels& kernel = sliding_median_kernels();
  for (const int64_t count : kCounts)
    for (const int64_t width : {1, 11}) {
      const int64_t columns = count + width - 1;
      const Rows<uint8_t> rows(random, 8, 3 * columns - 2);
      std::vector<uint16_t> counts(ColumnHistograms::size(columns));
      for (int r = 0; r < 8; ++r)
        kernel.tally({counts.data(), columns}, rows.starts[r], r == 7 ? rows.starts[0] : nullptr, 3);
      std::vector<uint8_t> output(count);
      kernel.find_medians(output.data(), 1, {counts.data(), columns}, width, uint16_t(7 * width / 2));
      keep(results, output);
    }
  return results;
}

constexpr Case kCases[] = {
    {"sliding median", run_sliding_median},
    {"uint8", run_rank<uint8_t, &RankKernels::u8>},
    {"uint16", run_rank<uint16_t, &RankKernels::u16>},
    {"int16", run_rank<int16_t, &RankKernels::i16>},
    {"float32", run_rank<float, &RankKernels::f32>},
};

}  // namespace

int main() { return compare(kCases); }
