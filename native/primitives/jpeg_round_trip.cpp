// What encoding as a 4:2:0 JPEG and decoding does to an image. Entropy coding loses nothing, so it is left out.

#include <algorithm>
#include <cstring>

#include "kernels/camera.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

using Steps = std::array<uint8_t, 64>;

// From annex K of the JPEG standard, for a quality of 50.
// clang-format off
constexpr Steps kLumaSteps = {
    16, 11, 10, 16,  24,  40,  51,  61,   12, 12, 14, 19,  26,  58,  60,  55,
    14, 13, 16, 24,  40,  57,  69,  56,   14, 17, 22, 29,  51,  87,  80,  62,
    18, 22, 37, 56,  68, 109, 103,  77,   24, 35, 55, 64,  81, 104, 113,  92,
    49, 64, 78, 87, 103, 121, 120, 101,   72, 92, 95, 98, 112, 100, 103,  99};
constexpr Steps kChromaSteps = {
    17, 18, 24, 47, 99, 99, 99, 99,   18, 21, 26, 66, 99, 99, 99, 99,
    24, 26, 56, 99, 99, 99, 99, 99,   47, 66, 99, 99, 99, 99, 99, 99,
    99, 99, 99, 99, 99, 99, 99, 99,   99, 99, 99, 99, 99, 99, 99, 99,
    99, 99, 99, 99, 99, 99, 99, 99,   99, 99, 99, 99, 99, 99, 99, 99};
// clang-format on

Steps scale_steps(Steps steps, int quality) {
  const int percent = quality < 50 ? 5000 / quality : 200 - 2 * quality;
  for (uint8_t& step : steps) step = uint8_t(std::clamp((step * percent + 50) / 100, 1, 255));
  return steps;
}

int64_t round_up(int64_t size, int64_t multiple) { return (size + multiple - 1) / multiple * multiple; }

// One component, with room for whole blocks and for another pixel on either side.
struct Plane {
  int64_t height, width, pitch;
  uint8_t* pixels;

  Plane(Step& step, int64_t rows, int64_t columns)
      : height(rows),
        width(columns),
        pitch(round_up(width, 16) + 16),
        pixels(step.scratch<uint8_t>(round_up(height, 8) * pitch + 16) + 16) {}

  uint8_t* row(int64_t y) const { return pixels + y * pitch; }

  void requantize(const Steps& steps) const {
    for (int64_t y = height; y % 8; ++y) std::memcpy(row(y), row(height - 1), round_up(width, 8));
    for (int64_t y = 0; y < height; y += 8)
      camera_kernels().requantize(row(y), pitch, steps.data(), round_up(width, 8));
  }
};

class GreyRoundTrip {
 public:
  GreyRoundTrip(Step& step, int64_t height, int64_t width) : luma_(step, height, width) {}

  void read(const char* pixels, int64_t stride) const {
    for (int64_t y = 0; y < luma_.height; ++y) {
      uint8_t* end = std::copy_n(reinterpret_cast<const uint8_t*>(pixels + y * stride), luma_.width, luma_.row(y));
      std::fill_n(end, 7, end[-1]);
    }
  }

  void requantize(int quality) const { luma_.requantize(scale_steps(kLumaSteps, quality)); }

  void write(char* pixels, int64_t stride) const {
    for (int64_t y = 0; y < luma_.height; ++y) std::memcpy(pixels + y * stride, luma_.row(y), luma_.width);
  }

 private:
  Plane luma_;
};

class RoundTrip {
 public:
  RoundTrip(Step& step, int64_t height, int64_t width, bool bgr)
      : bgr_(bgr),
        luma_(step, height, width),
        chroma_{{step, (height + 1) / 2, (width + 1) / 2}, {step, (height + 1) / 2, (width + 1) / 2}},
        padded_(round_up(width, 16)),
        rgb_(step.scratch<uint8_t>(3 * padded_)) {
    for (auto& pair : full_chroma_)
      for (uint8_t*& row : pair) row = step.scratch<uint8_t>(padded_);
  }

  void read(const char* pixels, int64_t stride) const {
    for (int64_t y = 0; y < 2 * chroma_[0].height; ++y) {
      const auto* rgb = reinterpret_cast<const uint8_t*>(pixels + std::min(y, luma_.height - 1) * stride);
      if (padded_ != luma_.width) {
        std::memcpy(rgb_, rgb, 3 * luma_.width);
        for (int64_t at = 3 * luma_.width; at < 3 * padded_; ++at) rgb_[at] = rgb_[at - 3];
        rgb = rgb_;
      }
      kernel_.to_ycbcr(luma_.row(y), full_chroma_[0][y % 2], full_chroma_[1][y % 2], rgb, bgr_, padded_);
      if (y % 2 == 0) continue;
      for (int c = 0; c < 2; ++c)
        kernel_.halve(chroma_[c].row(y / 2), full_chroma_[c][0], full_chroma_[c][1], padded_ / 2);
    }
  }

  void requantize(int quality) const {
    luma_.requantize(scale_steps(kLumaSteps, quality));
    for (const Plane& plane : chroma_) plane.requantize(scale_steps(kChromaSteps, quality));
  }

  void write(char* pixels, int64_t stride) const {
    for (const Plane& plane : chroma_)
      for (int64_t y = 0; y < plane.height; ++y) {
        plane.row(y)[-1] = plane.row(y)[0];
        plane.row(y)[plane.width] = plane.row(y)[plane.width - 1];
      }
    for (int64_t y = 0; y < luma_.height; ++y) {
      for (int c = 0; c < 2; ++c) enlarge(full_chroma_[c][0], chroma_[c], y);
      auto* row = reinterpret_cast<uint8_t*>(pixels + y * stride);
      const bool is_direct = luma_.width % 8 == 0;
      kernel_.to_rgb(is_direct ? row : rgb_, luma_.row(y), full_chroma_[0][0], full_chroma_[1][0], bgr_,
                     round_up(luma_.width, 8));
      if (!is_direct) std::memcpy(row, rgb_, 3 * luma_.width);
    }
  }

 private:
  void enlarge(uint8_t* output, const Plane& plane, int64_t y) const {
    const uint8_t* near = plane.row(y / 2);
    // libjpeg does not interpolate so narrow a plane.
    if (plane.width <= 2) {
      for (int64_t x = 0; x < luma_.width; ++x) output[x] = near[x / 2];
    } else {
      const int64_t far = std::clamp<int64_t>(y / 2 + (y % 2 ? 1 : -1), 0, plane.height - 1);
      kernel_.enlarge(output, near, plane.row(far), plane.width);
    }
  }

  const CameraKernels& kernel_ = camera_kernels();
  bool bgr_;
  Plane luma_, chroma_[2];
  int64_t padded_;
  uint8_t* rgb_;
  uint8_t* full_chroma_[2][2];  // by component, an even and an odd row
};

}  // namespace

STOKER_PRIMITIVE(jpeg_round_trip, const View& source, int64_t quality, bool bgr) {
  const View& output = step.output();
  const int axis = output.ndim - 3;
  expect(axis >= 0 && source.shape == output.shape, "the source's shape");
  expect(source.dtype == DType::u8 && output.dtype == DType::u8, "uint8");
  const int64_t height = output.shape[axis], width = output.shape[axis + 1], channels = output.shape[axis + 2];
  const View image = step.dense(source, axis + 1);
  const auto run = [&](const auto& trip) {
    for (int64_t frame = 0, frames = output.volume(0, axis); frame < frames; ++frame) {
      trip.read(image.block(frame, axis), image.strides[axis]);
      trip.requantize(int(std::clamp<int64_t>(quality, 1, 100)));
      trip.write(output.block(frame, axis), output.strides[axis]);
    }
  };
  if (channels == 1) return run(GreyRoundTrip(step, height, width));
  expect(channels == 3, "one channel or three");
  run(RoundTrip(step, height, width, bgr));
}

}  // namespace stoker::primitives
