#include "codecs/png/samples.h"

#include <algorithm>
#include <cstring>

#include "kernels/channels.h"
#include "runtime/sample_error.h"

namespace stoker::png {
namespace {

using codecs::Color;

template <int kBytes>
void scatter(uint8_t* target, int step, const uint8_t* pixels, int64_t count) {
  for (int64_t i = 0; i < count; ++i) std::memcpy(target + i * step * kBytes, pixels + i * kBytes, kBytes);
}

}  // namespace

SampleConverter::SampleConverter(const Layout& layout, Color color)
    : depth_(layout.depth),
      channels_(layout.channels),
      uses_palette_(layout.color_type == kPalette && color != Color::indices) {
  if (color == Color::indices && (channels_ != 1 || depth_ > 8)) throw SampleError(codecs::kNoIndices);
  if (uses_palette_) {
    if (layout.palette.empty()) throw SampleError("damaged PNG: its palette is missing");
    channels_ = color == Color::gray ? 1 : 3;
    if (channels_ == 3) std::ranges::copy(layout.palette, palette_);
    if (channels_ == 1)
      channel_kernels().convert(palette_, 1, layout.palette.data(), 3, false, layout.palette.size() / 3);
  }
  if (depth_ >= 8) return;
  const int white = (1 << depth_) - 1, scale = layout.color_type == kGray && color != Color::indices ? 255 / white : 1;
  for (int byte = 0; byte < 256; ++byte) {
    for (int i = 0; i < 8 / depth_; ++i) unpacked_[byte][i] = uint8_t((byte >> (8 - (i + 1) * depth_) & white) * scale);
  }
}

void SampleConverter::look_up(uint8_t* __restrict target, const uint8_t* indices, int64_t count) const {
  if (channels_ == 1) {
    for (int64_t i = 0; i < count; ++i) target[i] = palette_[indices[i]];
    return;
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < count - 1; ++i) std::memcpy(target + 3 * i, palette_ + 3 * indices[i], 4);
  std::memcpy(target + 3 * (count - 1), palette_ + 3 * indices[count - 1], 3);
}

void SampleConverter::convert_run(uint8_t* target, const uint8_t* row, int64_t x, int64_t count) const {
  uint8_t unpacked[kMaxRun + 24];
  const uint8_t* samples;
  if (depth_ < 8) {
    const int per_byte = 8 / depth_, skipped = int(x % per_byte);
    row += x / per_byte, samples = unpacked + skipped;
    for (int64_t at = 0; at < skipped + count; at += per_byte) std::memcpy(unpacked + at, unpacked_[*row++], 8);
  } else {
    samples = row + x * (uses_palette_ ? 1 : pixel_bytes());
  }
  if (uses_palette_) return look_up(target, samples, count);
  if (depth_ == 16) return channel_kernels().read_big_endian((uint16_t*)target, samples, count * channels_);
  std::copy_n(samples, count * channels_, target);
}

void SampleConverter::convert(uint8_t* target, int step, const uint8_t* row, int64_t x, int64_t count) const {
  constexpr decltype(&scatter<1>) kScatters[] = {scatter<1>, scatter<2>, scatter<3>, scatter<4>,
                                                 nullptr,    scatter<6>, nullptr,    scatter<8>};
  uint16_t run[kMaxRun * 4];
  for (int64_t done = 0; done < count; done += kMaxRun, target += kMaxRun * step * pixel_bytes()) {
    const int64_t length = std::min(kMaxRun, count - done);
    convert_run(step == 1 ? target : (uint8_t*)run, row, x + done, length);
    if (step > 1) kScatters[pixel_bytes() - 1](target, step, (uint8_t*)run, length);
  }
}

void SampleConverter::fill(uint8_t* target, int64_t count) const {
  if (!uses_palette_) return void(std::fill_n(target, count * pixel_bytes(), 0));
  for (int64_t i = 0; i < count; ++i) std::copy_n(palette_, channels_, target + i * channels_);
}

}  // namespace stoker::png
