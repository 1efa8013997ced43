// From the bytes of an unfiltered row to the samples that a request asks for.
#pragma once

#include "codecs/codec.h"
#include "codecs/png/chunks.h"

namespace stoker::png {

// Looks up a palette, gives samples of under 8 bits a byte each, and puts those of 16 bits in native order.
class SampleConverter {
 public:
  // Throws SampleError if the file cannot give this colour.
  SampleConverter(const Layout& layout, codecs::Color color);

  int channels() const { return channels_; }
  int sample_bytes() const { return depth_ == 16 ? 2 : 1; }
  int pixel_bytes() const { return channels_ * sample_bytes(); }

  // Writes `count` of the row's pixels, from column `x` on, to every `step`th place.
  void convert(uint8_t* target, int step, const uint8_t* row, int64_t x, int64_t count) const;
  // Writes the pixel whose stored samples are zero.
  void fill(uint8_t* target, int64_t count) const;

 private:
  static constexpr int64_t kMaxRun = 1024;

  void convert_run(uint8_t* target, const uint8_t* row, int64_t x, int64_t count) const;
  void look_up(uint8_t* target, const uint8_t* indices, int64_t count) const;

  const int depth_;
  int channels_;
  bool uses_palette_;
  uint8_t palette_[256 * 3 + 1] = {};  // with `channels_` channels, and readable in words of four bytes
  uint8_t unpacked_[256][8];           // the samples in a byte
};

}  // namespace stoker::png
