// Each column's sum follows the box down the image. Along a row, a wide box adds up parts that are summed only once.

#include "primitives/box_mean.h"

#include <bit>

#include "kernels/box_sums.h"
#include "primitives/padded_rows.h"

namespace stoker {
namespace {

// Up to this width, a pass for the parts costs more than it saves.
constexpr int64_t kMaxDirectWidth = 11;

int count_excess_bits(int64_t height, int64_t width) {
  int bits = 0;
  while (width * ((256 * height >> bits) + 1) > UINT16_MAX) ++bits;
  return bits;
}

// For a sum that has lost `bits`.
Divisor make_divisor(int64_t area, int bits) {
  const int shift = std::bit_width(uint64_t(area >> bits)) - 1;
  return {uint16_t(area >> (bits + 1)), uint16_t(((int64_t{1} << (16 + shift + bits)) + area - 1) / area), shift};
}

}  // namespace

void take_box_mean(Step& step, const View& input, int axis, int64_t height, int64_t width, Border border) {
  const BoxSumKernels& kernel = box_sum_kernels();
  const View source = step.dense(input, axis + 1);
  const View& output = step.output();
  const int64_t channels = output.volume(axis + 2), length = output.volume(axis + 1), margin = width / 2 * channels;
  const int64_t run = std::max(length, kMinBoxRun), part = width > kMaxDirectWidth ? int64_t(std::sqrt(width)) : 1;
  const int bits = count_excess_bits(height, width);
  const Divisor divisor = make_divisor(height * width, bits);

  // The window starts a row early, with the one that leaves.
  SourceRows<uint8_t> rows(step, source, axis, DType::u8, {height + 1, height / 2 + 1}, border, kMinBoxRun);
  const Margins margins(step, output.shape[axis + 1], channels, width / 2, width / 2, border);
  uint16_t* const* work = work_rows<uint16_t>(step, 3, run, margin);
  uint16_t *sums = work[0], *columns = bits ? work[1] : sums, *parts = part > 1 ? work[2] : columns;
  const uint16_t *of_part[kMaxBoxSide], *of_box[kMaxBoxSide];
  int64_t taps = 0;
  for (int64_t x = 0; x < part; ++x) of_part[x] = columns - margin + x * channels;
  for (int64_t x = 0; x < width;) {
    const bool is_whole = x + part <= width;
    of_box[taps++] = (is_whole ? parts : columns) - margin + x * channels;
    x += is_whole ? part : 1;
  }
  uint8_t* staged = step.scratch<uint8_t>(run);

  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    std::fill_n(sums, length, 0), std::fill_n(staged, length, 0);
    for (const uint8_t* first : std::span(rows.at(plane, 0), height)) kernel.slide(sums, first, staged, length);
    auto* row = reinterpret_cast<uint8_t*>(output.block(plane, axis));
    for (int64_t y = 0; y < output.shape[axis]; ++y, row += output.strides[axis]) {
      const uint8_t* const* window = rows.at(plane, y);
      kernel.slide(sums, window[height], window[0], length);
      if (bits) kernel.drop_bits(columns, sums, bits, length);
      margins.fill(columns);
      if (part > 1) kernel.add(parts - margin, of_part, part, run + (width - part) * channels);
      kernel.add_and_divide(run == length ? row : staged, of_box, taps, divisor, run);
      if (run != length) std::memcpy(row, staged, length);
    }
  }
}

}  // namespace stoker
