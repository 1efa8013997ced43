// clang-format off
#include "kernels/sliding_median.h"
#include "kernels/isa_begin.h"
// clang-format on

typedef uint16_t Counts __attribute__((vector_size(32), aligned(2), may_alias));

constexpr int kCoarse = 16;
// What a value adds to a cumulative histogram starts that many entries before the ones.
constexpr uint16_t kStep[32] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};

inline const Counts& step_at(int value) { return *reinterpret_cast<const Counts*>(kStep + 16 - value); }
inline Counts& counts_of(ColumnHistograms histograms, int kind, int64_t column) {
  return *reinterpret_cast<Counts*>(histograms.at(kind, column));
}

// The counts rise, and the last is above the limit.
inline int count_at_most(const Counts& counts, uint16_t limit) {
#if defined(STOKER_TARGET_AVX2)
  return __builtin_popcount(_mm256_movemask_epi8(__m256i(counts <= limit))) / 2;
#else
  int count = 0;
  for (int stride = 8; stride; stride /= 2) count += counts[count + stride - 1] <= limit ? stride : 0;
  return count;
#endif
}

void tally(ColumnHistograms histograms, const uint8_t* entering, const uint8_t* leaving, int64_t spacing) {
  for (int64_t x = 0; x < histograms.columns; ++x) {
    const int in = entering[x * spacing];
    Counts coarse = counts_of(histograms, kCoarse, x) + step_at(in >> 4);
    counts_of(histograms, in >> 4, x) += step_at(in & 15);
    if (leaving) {
      const int out = leaving[x * spacing];
      coarse -= step_at(out >> 4);
      counts_of(histograms, out >> 4, x) -= step_at(out & 15);
    }
    counts_of(histograms, kCoarse, x) = coarse;
  }
}

// Only the fine histogram that holds the median is brought up to date.
void find_medians(uint8_t* output, int64_t spacing, ColumnHistograms histograms, int64_t width, uint16_t rank) {
  Counts coarse = {}, fine[16];
  int64_t starts[16];  // of the columns that each fine histogram covers
  std::fill_n(starts, 16, -width);
  uint16_t before[17] = {};
  for (int64_t x = 0; x < width - 1; ++x) coarse += counts_of(histograms, kCoarse, x);
  for (int64_t x = 0; x + width <= histograms.columns; ++x) {
    coarse += counts_of(histograms, kCoarse, x + width - 1);
    const int high = count_at_most(coarse, rank);
    *reinterpret_cast<Counts*>(before + 1) = coarse;
    coarse -= counts_of(histograms, kCoarse, x);

    Counts counts = {};
    if (2 * (x - starts[high]) > width) {
      for (int64_t at = x; at < x + width; ++at) counts += counts_of(histograms, high, at);
    } else {
      counts = fine[high];
      for (int64_t at = starts[high]; at < x; ++at)
        counts += counts_of(histograms, high, at + width) - counts_of(histograms, high, at);
    }
    fine[high] = counts, starts[high] = x;
    output[x * spacing] = uint8_t(16 * high + count_at_most(counts, rank - before[high]));
  }
}

STOKER_KERNEL_TABLE(SlidingMedianKernels, sliding_median_kernels, tally, find_medians);

#include "kernels/isa_end.h"
