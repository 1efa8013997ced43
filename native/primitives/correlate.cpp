// Correlation of two adjacent axes with any matrix of weights, in float.

#include "kernels/convolution.h"
#include "primitives/padded_rows.h"

namespace stoker::primitives {
namespace {

struct Tap {
  int64_t row, offset;
};

Footprint make_footprint(int64_t size, int64_t anchor) {
  expect(anchor >= 0 && anchor < size, "an anchor inside the weights");
  return {size, anchor};
}

// Puts the source's own pixels wherever the window leaves it.
void restore_edges(const View& output, const View& source, int axis, Footprint reach) {
  const int64_t size = output.shape[axis];
  const int64_t before = std::min(size, reach.anchor), after = std::min(size, reach.size - 1 - reach.anchor);
  if (before) copy_elements(output.slice(axis, 0, before), source.slice(axis, 0, before));
  if (after) copy_elements(output.slice(axis, size - after, after), source.slice(axis, size - after, after));
}

}  // namespace

STOKER_PRIMITIVE(correlate, const View& source, const View& weights, int axis, std::array<int64_t, 2> anchor,
                 std::optional<Border> border, float fill) {
  const View& output = step.output();
  expect(axis >= 0 && axis + 1 < output.ndim && weights.ndim == 2, "two axes to filter, and a matrix");
  const View image = step.dense(source, axis + 1), matrix = step.dense_as(weights, DType::f32);
  const Footprint down = make_footprint(matrix.shape[0], anchor[0]),
                  across = make_footprint(matrix.shape[1], anchor[1]);
  const bool keeps_edges = !border;
  for (int a = 0; a < output.ndim; ++a)
    expect(output.shape[a] == source.shape[a] ||
               (!keeps_edges && (a == axis || a == axis + 1) && output.shape[a] < source.shape[a]),
           "a result no larger than the source");
  expect(!keeps_edges || source.dtype == output.dtype, "the source's type");
  const int64_t channels = output.volume(axis + 2), length = output.volume(axis + 1);

  Tap* taps = step.scratch<Tap>(matrix.volume());
  float* factors = step.scratch<float>(matrix.volume());
  int64_t count = 0;
  for (int64_t k = 0; k < matrix.volume(); ++k) {
    factors[count] = reinterpret_cast<const float*>(matrix.data)[k];
    taps[count] = {k / across.size, k % across.size * channels};
    count += factors[count] != 0;
  }

  PaddedRows<float> padded(step, image, axis, DType::f32, down, across, border.value_or(Border::clamp), fill);
  const float** runs = step.scratch<const float*>(matrix.volume());
  const bool is_direct = output.dtype == DType::u8 || output.dtype == DType::f32;
  float* sums = step.scratch<float>(length);
  const auto sum_weighted = convolution_kernels().sum_weighted;
  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    char* row = output.block(plane, axis);
    for (int64_t y = 0; y < output.shape[axis]; ++y, row += output.strides[axis]) {
      const float* const* rows = padded.at(plane, y);
      for (int64_t k = 0; k < count; ++k) runs[k] = rows[taps[k].row] + taps[k].offset;
      if (is_direct) {
        sum_weighted(row, output.dtype, runs, factors, count, length);
      } else {
        sum_weighted(sums, DType::f32, runs, factors, count, length);
        convert_run(row, output.dtype, sums, DType::f32, length);
      }
    }
  }
  if (keeps_edges) {
    restore_edges(output, image, axis, down);
    restore_edges(output, image, axis + 1, across);
  }
}

}  // namespace stoker::primitives
