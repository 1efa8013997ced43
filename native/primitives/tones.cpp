// The colour adjustments of Pillow, torchvision and OpenCV that no matrix or expression describes.

#include <algorithm>
#include <numeric>

#include "kernels/hsv.h"
#include "kernels/hue.h"
#include "kernels/tables.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

STOKER_ENUM(HueScale, continuous, byte, double_degrees)

void fill_stepped(uint8_t* table, const uint32_t* counts, bool inclusive) {
  int brightest = kLevels - 1;
  while (brightest > 0 && counts[brightest] == 0) --brightest;
  const uint64_t step = std::accumulate(counts, counts + brightest, uint64_t(0)) / (kLevels - 1);
  if (step == 0) return std::iota(table, table + kLevels, uint8_t(0));
  uint64_t below = step / 2;
  for (int level = 0; level < kLevels; below += counts[level++])
    table[level] = uint8_t(std::min<uint64_t>((below + inclusive * counts[level]) / step, kLevels - 1));
}

}  // namespace

STOKER_PRIMITIVE(shift_hue, const View& source, double turn, HueScale scale, int64_t saturation, int64_t value) {
  const View& output = step.output();
  const View image = step.dense(source);
  const bool bytes = image.dtype == DType::u8;
  expect(std::fabs(turn) <= 1, "at most one turn");
  expect(image.dtype == output.dtype && image.shape == output.shape && (bytes || image.dtype == DType::f32),
         "bytes or floats, and a result like the source");
  expect(output.ndim >= 3 && output.shape[output.ndim - (bytes ? 1 : 3)] == 3, "three channels");
  auto *to = reinterpret_cast<uint8_t*>(output.data), *from = reinterpret_cast<uint8_t*>(image.data);
  if (bytes && scale == HueScale::double_degrees) {
    const auto limit = [](int64_t levels) { return int(std::clamp<int64_t>(levels, -255, 255)); };
    const int hue = int(std::nearbyint(turn * kDoubleDegrees));
    return hsv_kernels().shift(to, from, {hue, limit(saturation), limit(value)}, output.volume(0, output.ndim - 2),
                               output.shape[output.ndim - 2]);
  }
  if (bytes) return hue_kernels().shift_pixels(to, from, turn, scale == HueScale::byte, output.volume() / 3);
  const int64_t pixels = output.volume(output.ndim - 2);
  for (int64_t at = 0; at < output.volume(); at += 3 * pixels)
    hue_kernels().shift_planes(reinterpret_cast<float*>(output.data) + at, reinterpret_cast<float*>(image.data) + at,
                               turn, pixels);
}

STOKER_PRIMITIVE(stepped_table, const View& counts, bool inclusive) {
  const View& tables = step.output();
  const View histograms = step.dense(counts);
  expect(histograms.dtype == DType::u32 && tables.dtype == DType::u8, "counts, and tables of bytes");
  expect(histograms.volume() == tables.volume() && tables.volume() % kLevels == 0, "an entry for each count");
  for (int64_t at = 0; at < tables.volume(); at += kLevels)
    fill_stepped(reinterpret_cast<uint8_t*>(tables.data) + at, reinterpret_cast<uint32_t*>(histograms.data) + at,
                 inclusive);
}

}  // namespace stoker::primitives
