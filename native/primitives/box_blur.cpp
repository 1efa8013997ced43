// Repeated box blurs of bytes with fractional radii, rounded after each pass.

#include "kernels/box_blur.h"

#include <algorithm>
#include <cstring>

#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

constexpr int kMaxRuns = 2 * kMaxBoxRadius + 3;

BoxWeights weigh_box(float radius) {
  expect(radius >= 0 && radius < kMaxBoxRadius + 1, "a radius from 0 to below 128");
  const uint32_t whole = uint32_t(radius), inner = uint32_t(0x1p24f / (2 * radius + 1));
  return {int(whole), inner, ((1 << 24) - (2 * whole + 1) * inner) / 2};
}

uint8_t* row_of(const View& image, int64_t y) { return reinterpret_cast<uint8_t*>(image.data + y * image.strides[0]); }

// A band of rows, each between margins that repeat its ends, is blurred as one long line.
void blur_across(Step& step, const View& target, const View& source, BoxWeights weights, int passes) {
  constexpr int64_t kBandBytes = 8 << 10;
  const int64_t channels = target.shape[2], length = target.volume(1), margin = (weights.radius + 1) * channels;
  const int64_t height = target.shape[0], pitch = length + 2 * margin, band = std::max<int64_t>(1, kBandBytes / pitch);
  uint8_t* lines[2];
  const uint8_t* runs[2][kMaxRuns];
  for (int side = 0; side < 2; ++side) {
    lines[side] = step.scratch<uint8_t>(band * pitch) + margin;
    for (int k = 0; k < 2 * weights.radius + 3; ++k) runs[side][k] = lines[side] - margin + k * channels;
  }
  const auto average = box_blur_kernels().average;
  for (int64_t top = 0; top < height; top += band) {
    const int64_t rows = std::min(band, height - top);
    for (int64_t y = 0; y < rows; ++y) std::memcpy(lines[0] + y * pitch, row_of(source, top + y), length);
    for (int pass = 0, side = 0; pass < passes; ++pass, side ^= 1) {
      uint8_t* const line = lines[side];
      for (int64_t i = 0, c = 0; i < margin; ++i, c = c + 1 < channels ? c + 1 : 0)
        for (int64_t at = 0; at < rows * pitch; at += pitch)
          line[at + i - margin] = line[at + c], line[at + length + i] = line[at + length - channels + c];
      average(lines[side ^ 1], runs[side], weights, rows * pitch - 2 * margin);
    }
    for (int64_t y = 0; y < rows; ++y) std::memcpy(row_of(target, top + y), lines[passes % 2] + y * pitch, length);
  }
}

// The images are dense, so all rows whose boxes lie inside are one run.
void blur_down(const View& target, const View& source, BoxWeights weights) {
  const int64_t height = target.shape[0], length = target.volume(1), reach = weights.radius + 1;
  const auto average = box_blur_kernels().average;
  const uint8_t* runs[kMaxRuns];
  for (int64_t y = 0, rows; y < height; y += rows) {
    rows = y == reach ? std::max<int64_t>(1, height - 2 * reach) : 1;
    for (int k = 0; k <= 2 * reach; ++k) runs[k] = row_of(source, std::clamp<int64_t>(y + k - reach, 0, height - 1));
    average(row_of(target, y), runs, weights, rows * length);
  }
}

}  // namespace

STOKER_PRIMITIVE(box_blur, const View& source, std::array<float, 2> radii, int passes) {
  const View& output = step.output();
  expect(source.dtype == DType::u8 && output.dtype == DType::u8, "bytes");
  expect(source.ndim == 3 && output.ndim == 3 && std::equal(&source.shape[0], &source.shape[3], &output.shape[0]),
         "a result of the image's shape");
  expect(passes >= 1 && passes <= 16, "from 1 to 16 passes");
  const BoxWeights down = weigh_box(radii[0]), across = weigh_box(radii[1]);

  // The passes down alternate between two images, and end in the result.
  const View images[] = {output, step.scratch_like(output)};
  blur_across(step, images[passes % 2], step.dense(source, 1), across, passes);
  for (int left = passes; left > 0; --left) blur_down(images[(left - 1) % 2], images[left % 2], down);
}

}  // namespace stoker::primitives
