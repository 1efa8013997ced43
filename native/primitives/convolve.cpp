// Separable convolution of two adjacent axes: down the columns first, then along the rows, in float.

#include "kernels/kernels.h"
#include "primitives/border.h"
#include "primitives/step.h"

namespace stoker::primitives {
namespace {

// A narrow Gaussian in a wide window is mostly tails. Those that weigh less than this change a result by under a
// hundredth of a level for bytes, and by less than float's own rounding otherwise.
double negligible_weight(const Step& step) {
  return step.input().dtype == DType::u8 && step.expected().dtype == DType::u8 ? 1e-5 : 1e-8;
}

struct Window {
  const float* weights;
  int64_t radius, size;
};

Window read_window(Step& step) {
  const Parameter taps = step.parameter();
  expect(taps.size % 2 == 1, "an odd number of taps");
  const double negligible = negligible_weight(step);
  int64_t cut = 0;
  for (double dropped = 0; cut < taps.size / 2; ++cut) {
    dropped += std::fabs(taps.real(cut)) + std::fabs(taps.real(taps.size - 1 - cut));
    if (!(dropped < negligible)) break;
  }
  const int64_t size = taps.size - 2 * cut;
  float* weights = step.scratch<float>(size);
  for (int64_t k = 0; k < size; ++k) weights[k] = float(taps.real(cut + k));
  return {weights, size / 2, size};
}

}  // namespace

STOKER_PRIMITIVE(convolve) {
  const Kernels& kernel = kernels();
  const int axis = int(step.integer());
  const Window down = read_window(step), across = read_window(step);
  const auto border = Border(step.integer());
  const View source = step.dense_as(step.input(), step.input().dtype == DType::u8 ? DType::u8 : DType::f32, axis + 1);
  const View& output = step.output();
  expect(source.shape == output.shape && border != Border::constant, "the source's shape, and a border made of it");
  const int64_t height = output.shape[axis], width = output.shape[axis + 1], channels = output.volume(axis + 2);
  const int64_t length = width * channels;

  int64_t* row_offsets = step.scratch<int64_t>(height + down.size);
  for (int64_t y = 0; y < height + down.size; ++y)
    row_offsets[y] = index_within(y - down.radius, height, border) * source.strides[axis];
  int64_t* pixel_offsets = step.scratch<int64_t>(across.size);
  for (int64_t k = 0; k < across.size; ++k) pixel_offsets[k] = k * channels * int64_t(sizeof(float));
  float* padded = step.scratch<float>(length + 2 * across.radius * channels);
  float* middle = padded + across.radius * channels;
  float* sums = step.scratch<float>(length);

  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    const char* pixels = source.block(plane, axis);
    char* row = output.block(plane, axis);
    for (int64_t y = 0; y < height; ++y, row += output.strides[axis]) {
      kernel.sum_rows(middle, pixels, source.dtype, {row_offsets + y, down.weights, down.size}, length);
      for (int64_t k = 1; k <= across.radius; ++k)
        for (const int64_t x : {-k, width - 1 + k})
          std::copy_n(middle + index_within(x, width, border) * channels, channels, middle + x * channels);
      kernel.sum_rows(sums, reinterpret_cast<char*>(padded), DType::f32, {pixel_offsets, across.weights, across.size},
                      length);
      convert_run(row, output.dtype, sums, DType::f32, length);
    }
  }
}

}  // namespace stoker::primitives
