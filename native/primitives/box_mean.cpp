// Each column's sum follows the box down the image. Along a row, a wide box adds up parts that are summed only once.

#include "primitives/box_mean.h"

#include <bit>

#include "kernels/box_sums.h"
#include "kernels/convolution.h"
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

// The runs that add up to a box's width. If a part has several columns, `parts` is first summed from `of_part`.
template <class T>
struct RowSum {
  int64_t part, margin, part_count, taps = 0;
  T* parts;
  const T **of_part, **of_box;

  // `columns` and `spare` are work rows of `length` elements.
  RowSum(Step& step, T* columns, T* spare, int64_t width, int64_t channels, int64_t length)
      : part(width > kMaxDirectWidth ? int64_t(std::sqrt(width)) : 1),
        margin(width / 2 * channels),
        part_count(length + (width - part) * channels),
        parts((part > 1 ? spare : columns) - margin),
        of_part(step.scratch<const T*>(part)),
        of_box(step.scratch<const T*>(width)) {
    for (int64_t x = 0; x < part; ++x) of_part[x] = columns - margin + x * channels;
    for (int64_t x = 0; x < width;) {
      const bool is_whole = x + part <= width;
      of_box[taps++] = (is_whole ? parts : columns - margin) + x * channels;
      x += is_whole ? part : 1;
    }
  }
};

}  // namespace

void take_box_mean_of_bytes(Step& step, const View& input, int axis, int64_t height, int64_t width, Border border) {
  const BoxSumKernels& kernel = box_sum_kernels();
  const View source = step.dense(input, axis + 1);
  const View& output = step.output();
  const int64_t channels = output.volume(axis + 2), length = output.volume(axis + 1), margin = width / 2 * channels;
  const int64_t run = std::max(length, kMinBoxRun);
  const int bits = count_excess_bits(height, width);
  const Divisor divisor = make_divisor(height * width, bits);

  // The window starts a row early, with the one that leaves.
  SourceRows<uint8_t> rows(step, source, axis, DType::u8, {height + 1, height / 2 + 1}, border, kMinBoxRun);
  const Margins margins(step, output.shape[axis + 1], channels, width / 2, width / 2, border);
  uint16_t* const* work = work_rows<uint16_t>(step, 3, run, margin);
  uint16_t *sums = work[0], *columns = bits ? work[1] : sums;
  const RowSum<uint16_t> across(step, columns, work[2], width, channels, run);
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
      if (across.part > 1) kernel.add(across.parts, across.of_part, across.part, across.part_count);
      kernel.add_and_divide(run == length ? row : staged, across.of_box, across.taps, divisor, run);
      if (run != length) std::memcpy(row, staged, length);
    }
  }
}

// Taking rows out of a running sum would spread a NaN or a large number's rounding down its column. So the rows come in
// blocks of the box's height, and a box is the tail of one block and the head of the next (van Herk's method).
void take_box_mean_of_floats(Step& step, const View& input, int axis, int64_t height, int64_t width, Border border) {
  const auto sum_weighted = convolution_kernels().sum_weighted;
  const View source = step.dense(input, axis + 1);
  const View& output = step.output();
  const int64_t channels = output.volume(axis + 2), length = output.volume(axis + 1);
  SourceRows<float> rows(step, source, axis, DType::f32, {height, height / 2}, border, 1);
  const Margins margins(step, output.shape[axis + 1], channels, width / 2, width / 2, border);
  float* const* tails = work_rows<float>(step, int(height) + 1, length, 0);  // the last stays 0
  float* const* work = work_rows<float>(step, 5, length, width / 2 * channels);
  float *const *heads = work + 2, *columns = work[0], *staged = output.dtype == DType::f32 ? nullptr : work[4];
  const RowSum<float> across(step, columns, work[1], width, channels, length);
  float *ones = step.scratch<float>(2 * width + 2), *shares = ones + width + 2;
  std::fill(ones, shares, 1.0f), std::fill_n(shares, width, float(1.0 / double(height * width)));
  const auto add = [&](float* sum, const float* first, const float* second) {
    const float* runs[] = {first, second};
    return sum_weighted(sum, DType::f32, runs, ones, 2, length), sum;
  };

  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    char* row = output.block(plane, axis);
    const float* head = nullptr;
    for (int64_t y = 0; y < output.shape[axis]; ++y, row += output.strides[axis]) {
      const float* const* window = rows.at(plane, y);
      if (y % height == 0) {
        for (int64_t k = height; k-- > 0;) add(tails[k], tails[k + 1], window[k]);
        head = tails[height];
      } else {
        head = add(heads[y % 2], head, window[height - 1]);
      }
      margins.fill(add(columns, tails[y % height], head));
      if (across.part > 1) sum_weighted(across.parts, DType::f32, across.of_part, ones, across.part, across.part_count);
      sum_weighted(staged ? staged : static_cast<void*>(row), DType::f32, across.of_box, shares, across.taps, length);
      if (staged) convert_run(row, output.dtype, staged, DType::f32, length);
    }
  }
}

}  // namespace stoker
