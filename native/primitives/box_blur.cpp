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

void blur_across(Step& step, const View& target, const View& source, BoxWeights weights, int passes) {
  const int64_t channels = target.shape[2], length = target.volume(1), margin = (weights.radius + 1) * channels;
  uint8_t* lines[2];
  const uint8_t* runs[2][kMaxRuns];
  for (int side = 0; side < 2; ++side) {
    lines[side] = step.scratch<uint8_t>(length + 2 * margin) + margin;
    for (int k = 0; k < 2 * weights.radius + 3; ++k) runs[side][k] = lines[side] - margin + k * channels;
  }
  const auto average = box_blur_kernels().average;
  for (int64_t y = 0; y < target.shape[0]; ++y) {
    std::memcpy(lines[0], row_of(source, y), length);
    for (int pass = 0, side = 0; pass < passes; ++pass, side ^= 1) {
      uint8_t* line = lines[side];
      for (int64_t c = 0; c < channels; ++c) {
        const uint8_t first = line[c], last = line[length - channels + c];
        for (int64_t i = c; i < margin; i += channels) line[i - margin] = first, line[length + i] = last;
      }
      average(pass + 1 < passes ? lines[side ^ 1] : row_of(target, y), runs[side], weights, length);
    }
  }
}

void blur_down(const View& target, const View& source, BoxWeights weights) {
  const int64_t height = target.shape[0], length = target.volume(1);
  const auto average = box_blur_kernels().average;
  const uint8_t* runs[kMaxRuns];
  for (int64_t y = 0; y < height; ++y) {
    for (int k = 0; k < 2 * weights.radius + 3; ++k)
      runs[k] = row_of(source, std::clamp<int64_t>(y + k - weights.radius - 1, 0, height - 1));
    average(row_of(target, y), runs, weights, length);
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
