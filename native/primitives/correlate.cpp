// Correlation of two adjacent axes with any matrix of weights, in float.

#include "kernels/convolution.h"
#include "primitives/padded_rows.h"

namespace stoker::primitives {
namespace {

struct Tap {
  int64_t row, offset;
  float weight;
};

// Lines, boxes and Laplacians have no more than two weights. Their taps are put in the order of those.
std::optional<TapGroups> group_taps(std::span<Tap> taps) {
  if (taps.empty() || std::ssize(taps) > TapGroup::kMaxTaps) return std::nullopt;
  std::array groups{TapGroup{0, taps[0].weight}, TapGroup{0, 0}};
  for (const Tap& tap : taps) {
    TapGroup& group = groups[tap.weight != groups[0].weight];
    if ((group.taps && tap.weight != group.weight) || !(std::fabs(tap.weight) <= TapGroup::kMaxWeight))
      return std::nullopt;
    group = {group.taps + 1, tap.weight};
  }
  std::ranges::partition(taps, [&](const Tap& tap) { return tap.weight == groups[0].weight; });
  return groups;
}

// Calls `body` with each row of the result, and the run under each tap.
template <class T, class Body>
void for_each_row(Step& step, int axis, PaddedRows<T>& padded, std::span<const Tap> taps, Body body) {
  const View& output = step.output();
  const T** runs = step.scratch<const T*>(taps.size() + 1);
  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    char* row = output.block(plane, axis);
    for (int64_t y = 0; y < output.shape[axis]; ++y, row += output.strides[axis]) {
      const T* const* rows = padded.at(plane, y);
      std::ranges::transform(taps, runs, [&](const Tap& tap) { return rows[tap.row] + tap.offset; });
      body(row, runs);
    }
  }
}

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
                 std::optional<Border> border, float fill, bool may_regroup) {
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

  Tap* all = step.scratch<Tap>(matrix.volume());
  size_t count = 0;
  const float* weight = reinterpret_cast<const float*>(matrix.data);
  for (int64_t row = 0; row < down.size; ++row)
    for (int64_t column = 0; column < across.size; ++column, ++weight)
      if (*weight != 0) all[count++] = {row, column * channels, *weight};
  const std::span taps(all, count);

  const ConvolutionKernels& kernel = convolution_kernels();
  const Border outside = border.value_or(Border::clamp);
  const bool of_bytes = source.dtype == DType::u8 && output.dtype == DType::u8 && outside != Border::constant;
  if (const auto groups = may_regroup && of_bytes ? group_taps(taps) : std::nullopt) {
    PaddedRows<uint8_t> padded(step, image, axis, DType::u8, down, across, outside, 0);
    for_each_row(step, axis, padded, taps, [&](char* row, const uint8_t* const* runs) {
      kernel.sum_grouped(reinterpret_cast<uint8_t*>(row), runs, *groups, length);
    });
  } else {
    PaddedRows<float> padded(step, image, axis, DType::f32, down, across, outside, fill);
    float *factors = step.scratch<float>(matrix.volume()), *sums = step.scratch<float>(length);
    std::ranges::transform(taps, factors, &Tap::weight);
    for_each_row(step, axis, padded, taps, [&](char* row, const float* const* runs) {
      if (output.dtype == DType::u8 || output.dtype == DType::f32)
        return kernel.sum_weighted(row, output.dtype, runs, factors, count, length);
      kernel.sum_weighted(sums, DType::f32, runs, factors, count, length);
      convert_run(row, output.dtype, sums, DType::f32, length);
    });
  }
  if (keeps_edges) {
    restore_edges(output, image, axis, down);
    restore_edges(output, image, axis + 1, across);
  }
}

}  // namespace stoker::primitives
