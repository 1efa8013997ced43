// Primitives that summarize a tensor along some of its axes.

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "kernels/reduce.h"
#include "kernels/tables.h"
#include "primitives/broadcast_runs.h"

namespace stoker::primitives {
namespace {

// Neighbours tend to be equal, and an increment has to wait for the one before it. So long runs are counted in this
// many histograms side by side, which is a whole number of pixels of one to four channels.
constexpr int64_t kBanks = 12;
constexpr int64_t kLongRun = 8192;

void count_long_run(uint32_t* counts, const uint8_t* source, int64_t channels, int64_t count) {
  // The padding prevents 4K aliasing between the banks' counters of one level.
  uint32_t banks[kBanks][kLevels + 16] = {};
  int64_t i = 0;
  for (; i + kBanks <= count; i += kBanks)
    for (int bank = 0; bank < kBanks; ++bank) ++banks[bank][source[i + bank]];
  for (int bank = 0; i < count; ++i, ++bank) ++banks[bank][source[i]];
  for (int bank = 0; bank < kBanks; ++bank)
    for (int level = 0; level < kLevels; ++level) counts[bank % channels * kLevels + level] += banks[bank][level];
}

void count_run(uint32_t* counts, const uint8_t* source, int64_t channels, int64_t count) {
  if (count >= kLongRun && kBanks % channels == 0) return count_long_run(counts, source, channels, count);
  if (channels == 3) {
    for (int64_t i = 0; i < count; i += 3)
      for (int c = 0; c < 3; ++c) ++counts[c * kLevels + source[i + c]];
    return;
  }
  for (int64_t c = 0; c < channels; ++c, counts += kLevels)
#pragma GCC unroll 4
    for (int64_t i = c; i < count; i += channels) ++counts[source[i]];
}

// Cuts the counts at `limit`, and hands what was cut to all levels: evenly, and the remainder at equal distances.
void clip(uint32_t* counts, uint32_t limit) {
  uint32_t excess = 0;
  for (int level = 0; level < kLevels; ++level) {
    excess += counts[level] - std::min(counts[level], limit);
    counts[level] = std::min(counts[level], limit);
  }
  for (int level = 0; level < kLevels; ++level) counts[level] += excess / kLevels;
  const uint32_t remainder = excess % kLevels;
  for (uint32_t i = 0; i < remainder; ++i) ++counts[i * (kLevels / remainder)];
}

void equalize(uint8_t* table, const uint32_t* histogram, bool from_darkest, double clip_limit) {
  uint32_t counts[kLevels];
  std::memcpy(counts, histogram, sizeof counts);
  uint32_t total = std::accumulate(counts, counts + kLevels, uint32_t(0));
  if (clip_limit > 0) clip(counts, uint32_t(std::max(1.0, std::min(clip_limit * total / kLevels, double(total)))));
  if (from_darkest && total > 0) {
    uint32_t* darkest = std::find_if(counts, counts + kLevels - 1, [](uint32_t count) { return count > 0; });
    total -= std::exchange(*darkest, 0);
  }
  if (total == 0) return std::iota(table, table + kLevels, uint8_t(0));
  std::partial_sum(counts, counts + kLevels, counts);
  const float scale = float(kLevels - 1) / float(total);
  // Floats near 2^23 are whole numbers, so the addition rounds to even.
  for (int level = 0; level < kLevels; ++level)
    table[level] = uint8_t(std::bit_cast<uint32_t>(float(counts[level]) * scale + 0x1p23f));
}

}  // namespace

STOKER_PRIMITIVE(reduce, const View& source, Reduction reduction, std::optional<const View*> center) {
  const View& output = step.output();
  const View values = step.dense(source);
  const Reducer reducer = reduce_kernels().reducer(reduction, values.dtype);
  expect(reducer.fold && reducer.total == output.dtype, "a reduction that is defined for its types");
  const double* centers = nullptr;
  if (reduction == Reduction::squares) {
    expect(center.has_value(), "a centre");
    centers = reinterpret_cast<double*>(step.dense_as(broadcast_to(**center, output), DType::f64).data);
  }
  reducer.start(output.data, output.volume());
  const Runs runs(values, output, output.ndim);
  runs.for_each_group([&](int64_t element, int64_t entry) {
    reducer.fold(output.data + entry * item_size(output.dtype), values.data + element * item_size(values.dtype),
                 centers ? centers + entry : nullptr, runs.blocks, runs.length, runs.channels);
  });
}

STOKER_PRIMITIVE(histogram, const View& source) {
  const View& output = step.output();
  const View values = step.dense(source);
  const Runs runs(values, output, output.ndim - 1);
  expect(values.dtype == DType::u8 && output.dtype == DType::u32 && output.shape[output.ndim - 1] == kLevels,
         "a count for each byte");
  if (values.volume() / (output.volume() / kLevels) > UINT32_MAX)
    throw SampleError("a histogram can count fewer than 2^32 pixels");
  std::memset(output.data, 0, output.bytes());
  runs.for_each_run([&](int64_t element, int64_t entry) {
    count_run(reinterpret_cast<uint32_t*>(output.data) + entry * kLevels,
              reinterpret_cast<uint8_t*>(values.data) + element, runs.channels, runs.length * runs.channels);
  });
}

STOKER_PRIMITIVE(equalizing_table, const View& counts, bool from_darkest, double clip_limit) {
  const View& output = step.output();
  const View histograms = step.dense(counts);
  expect(histograms.dtype == DType::u32 && output.dtype == DType::u8 && histograms.volume() == output.volume() &&
             output.volume() % kLevels == 0,
         "a table for each histogram");
  for (int64_t at = 0; at < output.volume(); at += kLevels)
    equalize(reinterpret_cast<uint8_t*>(output.data) + at, reinterpret_cast<uint32_t*>(histograms.data) + at,
             from_darkest, clip_limit);
}

}  // namespace stoker::primitives
