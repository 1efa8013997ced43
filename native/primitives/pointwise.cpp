// Primitives whose every output depends on one element, or one pixel, of each input.

#include <algorithm>
#include <cstring>

#include "kernels/hsv.h"
#include "kernels/kernels.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// Pixels that are converted and mixed while they are in the first-level cache.
constexpr int64_t kTile = 512;

// A weighted mean, so that the grey needs no clamping.
bool gives_level(const float* row) {
  return std::min({row[0], row[1], row[2]}) >= 0 && row[0] + row[1] + row[2] <= 1.001f && row[3] == 0;
}

float limit_share(double share) { return float(std::fmin(std::fmax(share, -0x1p20), 0x1p20)); }

}  // namespace

STOKER_PRIMITIVE(color_matrix, const View& source, Parameter matrix, std::optional<double> source_share) {
  const View& output = step.output();
  const int last = output.ndim - 1, outputs = int(output.shape[last]), inputs = int(source.shape[last]);
  expect(source.volume(0, last) == output.volume(0, last), "a result with the source's pixels");
  const int size = (source_share ? 1 : outputs) * (inputs + 1);
  float* weights = step.scratch<float>(size);
  for (int i = 0; i < size; ++i) weights[i] = float(matrix.real(i));

  // Row by row, so that a crop is read in place.
  const int row_axis = source.is_dense() ? 0 : std::max(0, last - 1);
  const View image = step.dense(source, row_axis);
  const int64_t width = image.volume(row_axis, last);
  const bool bytes = image.dtype == DType::u8 && output.dtype == DType::u8;
  expect(!source_share || (bytes && inputs == 3 && outputs == 3 && gives_level(weights)), "RGB bytes, and their mean");
  float* before = step.scratch<float>(kTile * (inputs + outputs));
  float* after = before + kTile * inputs;
  for (int64_t row = 0, rows = image.volume(0, row_axis); row < rows; ++row) {
    char *from = image.block(row, row_axis), *to = output.block(row, row_axis);
    if (source_share) {
      hsv_kernels().blend_with_grey(reinterpret_cast<uint8_t*>(to), reinterpret_cast<uint8_t*>(from), weights,
                                    limit_share(*source_share), limit_share(1 - *source_share), width);
      continue;
    }
    if (bytes && inputs == 3 && (outputs == 3 || outputs == 1)) {
      kernels().mix_rgb(reinterpret_cast<uint8_t*>(to), reinterpret_cast<uint8_t*>(from), weights, outputs, width);
      continue;
    }
    if (image.dtype == DType::f32 && output.dtype == DType::f32) {
      kernels().mix_channels(reinterpret_cast<float*>(to), reinterpret_cast<float*>(from), weights, inputs, outputs,
                             width);
      continue;
    }
    for (int64_t x = 0; x < width; x += kTile) {
      const int64_t count = std::min(kTile, width - x);
      convert_run(before, DType::f32, from + x * inputs * item_size(image.dtype), image.dtype, count * inputs);
      kernels().mix_channels(after, before, weights, inputs, outputs, count);
      convert_run(to + x * outputs * item_size(output.dtype), output.dtype, after, DType::f32, count * outputs);
    }
  }
}

}  // namespace stoker::primitives
