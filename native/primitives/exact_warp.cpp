// Affine and perspective warps that pick and round exactly as Pillow's do.

#include "kernels/exact_warp.h"

#include <algorithm>
#include <cstring>

#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// One coordinate of an affine map, as its value at the first pixel's centre and what a step right or down adds.
struct Coordinate {
  double start, right, down;
};

bool fits_fixed_point(const double* row, double width, double height) {
  for (const double x : {0.0, width})
    for (const double y : {0.0, height})
      if (!(std::fabs(x * row[0] + y * row[1] + row[2]) < 32768)) return false;
  return true;
}

Coordinate in_float64(const double* row) { return {row[2] + row[1] * 0.5 + row[0] * 0.5, row[0], row[1]}; }

struct FixedCoordinate {
  int64_t start, right, down;

  explicit FixedCoordinate(const double* row)
      : start(round(row[2] + row[0] * 0.5 + row[1] * 0.5)), right(round(row[0])), down(round(row[1])) {}
  static int64_t round(double value) { return int64_t(std::floor(value * 0x1p16 + 0.5)); }

  // Narrows a range of a row's pixels to those at which the coordinate is inside an axis of `size` pixels.
  void clip(int64_t& first, int64_t& end, int64_t size) const {
    const int64_t limit = std::min<int64_t>(size << 16, INT32_MAX), step = std::abs(right);
    const int64_t from = right < 0 ? limit - 1 - start : start;
    if (from >= limit || (from < 0 && step == 0)) end = 0;
    if (step == 0) return;
    first = std::max(first, (step - 1 - from) / step), end = std::min(end, (limit - from + step - 1) / step);
  }
};

// Writes the rows of the result, each of which has the fill around one run of the source's pixels.
class Picker {
 public:
  Picker(Step& step, const ExactPlane& plane)
      : step_(step), output_(step.output()), plane_(plane), rows_(output_.shape[0]), columns_(output_.shape[1]) {
    blank_ = step.scratch<uint8_t>(columns_ * plane.channels);
    for (int64_t c = 0; c < plane.channels; ++c)
      for (int64_t x = 0; x < columns_; ++x) blank_[x * plane.channels + c] = plane.fill[c];
  }

  void run(const double* matrix) {
    if (matrix[1] == 0 && matrix[3] == 0) return scale(in_float64(matrix), in_float64(matrix + 3));
    if (fits_fixed_point(matrix, double(columns_), double(rows_)) &&
        fits_fixed_point(matrix + 3, double(columns_), double(rows_))) {
      return walk(FixedCoordinate(matrix), FixedCoordinate(matrix + 3));
    }
    walk(in_float64(matrix), in_float64(matrix + 3));
  }

 private:
  // Returns where the run goes.
  uint8_t* frame(int64_t y, int64_t first, int64_t end) const {
    auto* row = reinterpret_cast<uint8_t*>(output_.data + y * output_.strides[0]);
    std::memcpy(row, blank_, first * plane_.channels);
    std::memcpy(row + end * plane_.channels, blank_, (columns_ - end) * plane_.channels);
    return row + first * plane_.channels;
  }

  const uint8_t* pixel_at(int64_t y, int64_t x) const { return plane_.pixels + y * plane_.pitch + x * plane_.channels; }

  void walk(FixedCoordinate across, FixedCoordinate down) const {
    // A slanted walk through a large source defeats the processor's own prefetching.
    constexpr int64_t kLookAhead = 16, kCachedBytes = 1 << 20;
    const bool prefetches = plane_.height * std::abs(plane_.pitch) > kCachedBytes;
    const auto copy = exact_warp_kernels().walk;
    for (int64_t row = 0; row < rows_; ++row, across.start += across.down, down.start += down.down) {
      int64_t first = 0, end = columns_;
      across.clip(first, end, plane_.width), down.clip(first, end, plane_.height);
      if (first >= end) first = end = 0;
      uint8_t* target = frame(row, first, end);
      for (int64_t start = first; start < end; start += kWarpRun) {
        const int64_t count = std::min<int64_t>(kWarpRun, end - start);
        const int64_t x = across.start + start * across.right, y = down.start + start * down.right;
        for (int64_t i = row % 8; prefetches && i < count; i += 8) {
          const int64_t ahead = ((y + kLookAhead * down.down + i * down.right) >> 16) * plane_.pitch +
                                ((x + kLookAhead * across.down + i * across.right) >> 16) * plane_.channels;
          __builtin_prefetch(reinterpret_cast<const void*>(intptr_t(plane_.pixels) + ahead));
        }
        copy(target + (start - first) * plane_.channels, plane_,
             {int32_t(x), int32_t(y), int32_t(across.right), int32_t(down.right)}, count);
      }
    }
  }

  void walk(Coordinate across, Coordinate down) const {
    const double width = double(plane_.width), height = double(plane_.height);
    for (int64_t row = 0; row < rows_; ++row, across.start += across.down, down.start += down.down) {
      uint8_t* target = frame(row, 0, 0);
      double x = across.start, y = down.start;
      for (int64_t i = 0; i < columns_; ++i, x += across.right, y += down.right)
        if (x >= 0 && x < width && y >= 0 && y < height)
          std::memcpy(target + i * plane_.channels, pixel_at(int64_t(y), int64_t(x)), plane_.channels);
    }
  }

  template <int kBytes>
  static void pick(uint8_t* __restrict target, const uint8_t* row, const int64_t* indices, int64_t count) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) std::memcpy(target + i * kBytes, row + indices[i] * kBytes, kBytes);
  }

  // All rows read the same columns.
  void scale(Coordinate across, Coordinate down) const {
    int64_t *indices = step_.scratch<int64_t>(columns_), count = 0, end = 0;
    bool consecutive = true;
    for (int64_t i = 0; i < columns_; ++i, across.start += across.right) {
      if (!(across.start >= 0 && across.start < double(plane_.width))) continue;
      indices[count] = int64_t(across.start), end = i + 1;
      consecutive &= indices[count] == indices[0] + count;
      ++count;
    }
    static constexpr decltype(&pick<1>) kPickers[] = {pick<1>, pick<2>, pick<3>, pick<4>};
    for (int64_t row = 0; row < rows_; ++row, down.start += down.down) {
      const bool inside = count && down.start >= 0 && down.start < double(plane_.height);
      uint8_t* target = inside ? frame(row, end - count, end) : frame(row, 0, 0);
      if (inside && consecutive)
        std::memcpy(target, pixel_at(int64_t(down.start), indices[0]), count * plane_.channels);
      if (inside && !consecutive)
        kPickers[plane_.channels - 1](target, pixel_at(int64_t(down.start), 0), indices, count);
    }
  }

  Step& step_;
  const View& output_;
  ExactPlane plane_;
  int64_t rows_, columns_;
  uint8_t* blank_;
};

}  // namespace

STOKER_PRIMITIVE(exact_warp, const View& source, Parameter matrix, int taps, Parameter fill) {
  const View& output = step.output();
  expect(source.dtype == output.dtype && source.ndim == 3 && output.ndim == 3, "images of one type");
  expect(taps == 1 || source.dtype == DType::u8, "bytes to mix");
  // To the kernels, each byte of a pixel is a channel.
  const int64_t channels = output.shape[2] * item_size(output.dtype);
  expect(source.shape[2] == output.shape[2] && channels <= 4, "pixels of at most four bytes");
  expect(std::max(source.shape[0], source.shape[1]) <= INT32_MAX, "sides under 2^31");
  expect(matrix.size == 6 || matrix.size == 8, "six or eight coefficients");
  expect(taps == 1 || taps == 2 || taps == 4, "1, 2 or 4 taps");
  double coefficients[8] = {}, given[4];
  for (int k = 0; k < matrix.size; ++k) coefficients[k] = matrix.real(k);
  for (int c = 0; c < output.shape[2]; ++c) given[c] = fill.real_broadcast(c);
  alignas(4) uint8_t color[4];
  convert_run(color, output.dtype, given, DType::f64, output.shape[2]);

  const View image = source.volume() ? step.dense(source, 1) : source;
  const auto* pixels = reinterpret_cast<const uint8_t*>(image.data);
  const ExactPlane plane{pixels, image.shape[0], image.shape[1], image.strides[0], channels, color};
  if (taps == 1 && matrix.size == 6) return Picker(step, plane).run(coefficients);
  const auto sample = exact_warp_kernels().sample;
  for (int64_t y = 0; y < output.shape[0]; ++y) {
    uint8_t* row = reinterpret_cast<uint8_t*>(output.data + y * output.strides[0]);
    for (int64_t x = 0, width = output.shape[1]; x < width; x += kWarpRun)
      sample(row + x * channels, plane, coefficients, taps, x, y, int(std::min<int64_t>(kWarpRun, width - x)));
  }
}

}  // namespace stoker::primitives
