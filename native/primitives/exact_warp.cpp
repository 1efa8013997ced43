// Affine and perspective warps of bytes that pick and round exactly as Pillow's do.

#include "kernels/exact_warp.h"

#include <algorithm>
#include <cstring>

#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// One coordinate of an affine map, as its value at the first pixel's centre and what a step right or down adds.
struct Walk {
  double start, right, down;
};

bool fits_fixed_point(const double* row, double width, double height) {
  for (const double x : {0.0, width})
    for (const double y : {0.0, height})
      if (!(std::fabs(x * row[0] + y * row[1] + row[2]) < 32768)) return false;
  return true;
}

// Sums of multiples of 2^-16 are exact in float64, so one loop serves fixed point too.
Walk plan_walk(const double* row, bool in_fixed_point) {
  if (!in_fixed_point) return {row[2] + row[1] * 0.5 + row[0] * 0.5, row[0], row[1]};
  const auto round = [](double value) { return std::floor(value * 0x1p16 + 0.5) * 0x1p-16; };
  return {round(row[2] + row[0] * 0.5 + row[1] * 0.5), round(row[0]), round(row[1])};
}

template <int kChannels>
void walk_nearest(const View& output, const ExactPlane plane, const double* matrix) {
  const int64_t rows = output.shape[0], columns = output.shape[1];
  const bool in_fixed_point = (matrix[1] != 0 || matrix[3] != 0) &&
                              fits_fixed_point(matrix, double(columns), double(rows)) &&
                              fits_fixed_point(matrix + 3, double(columns), double(rows));
  Walk across = plan_walk(matrix, in_fixed_point), down = plan_walk(matrix + 3, in_fixed_point);
  const double width = double(plane.width), height = double(plane.height);
  for (int64_t row = 0; row < rows; ++row, across.start += across.down, down.start += down.down) {
    char* target = output.data + row * output.strides[0];
    double x = across.start, y = down.start;
    for (int64_t i = 0; i < columns; ++i, x += across.right, y += down.right) {
      const bool inside = x >= 0 && x < width && y >= 0 && y < height;
      const uint8_t* pixel = inside ? plane.pixels + int64_t(y) * plane.pitch + int64_t(x) * kChannels : plane.fill;
      std::memcpy(target + i * kChannels, pixel, kChannels);
    }
  }
}

}  // namespace

STOKER_PRIMITIVE(exact_warp, const View& source, Parameter matrix, int taps, Parameter fill) {
  const View& output = step.output();
  expect(source.dtype == DType::u8 && output.dtype == DType::u8 && source.ndim == 3 && output.ndim == 3,
         "images of bytes");
  const int64_t channels = output.shape[2];
  expect(source.shape[2] == channels && (channels == 1 || channels == 3), "one or three channels");
  expect(std::max(source.shape[0], source.shape[1]) <= INT32_MAX, "sides under 2^31");
  expect(matrix.size == 6 || matrix.size == 8, "six or eight coefficients");
  expect(taps == 1 || taps == 2 || taps == 4, "1, 2 or 4 taps");
  double coefficients[8] = {}, given[3];
  for (int k = 0; k < matrix.size; ++k) coefficients[k] = matrix.real(k);
  for (int c = 0; c < channels; ++c) given[c] = fill.real_broadcast(c);
  uint8_t color[3];
  convert_run(color, DType::u8, given, DType::f64, channels);

  const View image = source.volume() ? step.dense(source, 1) : source;
  const auto* pixels = reinterpret_cast<const uint8_t*>(image.data);
  const ExactPlane plane{pixels, image.shape[0], image.shape[1], image.strides[0], channels, color};
  if (taps == 1 && matrix.size == 6)
    return (channels == 3 ? walk_nearest<3> : walk_nearest<1>)(output, plane, coefficients);
  const auto sample = exact_warp_kernels().sample;
  for (int64_t y = 0; y < output.shape[0]; ++y) {
    uint8_t* row = reinterpret_cast<uint8_t*>(output.data + y * output.strides[0]);
    for (int64_t x = 0, width = output.shape[1]; x < width; x += kWarpRun)
      sample(row + x * channels, plane, coefficients, taps, x, y, int(std::min<int64_t>(kWarpRun, width - x)));
  }
}

}  // namespace stoker::primitives
