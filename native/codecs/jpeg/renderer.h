// Turns rows of MCUs into the pixels that libjpeg would give. It knows nothing of how the coefficients were coded.
#pragma once

#include "codecs/jpeg/scan.h"

namespace stoker::jpeg {

class Renderer {
 public:
  // After jpeg_start_decompress. Grey and YCbCr at 4:4:4, 4:2:2 and 4:2:0, at full size with the accurate transform.
  static bool supports(const jpeg_decompress_struct& info);

  // `window` has all that the request's pixels depend on. The last memory that this allocates holds them.
  Renderer(const jpeg_decompress_struct& info, const Request& request, const McuWindow& window,
           const JpegKernels& kernels, const Allocate& allocate);

  // Takes the window's next row of MCUs, with blocks in the kernels' layout. False if they are out of the range in
  // which the pixels are sure to be libjpeg's.
  bool add_row(const JCOEF* const* mcus);
  Pixels pixels() const { return {output_.data + (request_.x - left_) * channels_, output_.row_stride}; }

 private:
  // The samples of the last two rows of MCUs, as interpolation reaches into the one before.
  struct Plane {
    uint8_t* row(int y) const { return data + (y & (2 * DCTSIZE * blocks_down - 1)) * pitch; }

    uint8_t* data;
    int64_t pitch;
    int blocks_across, blocks_down, first_block;  // in an MCU
    uint16_t steps[DCTSIZE2];
  };

  bool transform(const Plane& plane, const JCOEF* const* mcus);
  void extend_edges(const Plane& plane);
  void write_row(int y);

  const jpeg_decompress_struct& info_;
  const Request request_;
  const McuWindow window_;
  const JpegKernels& kernels_;
  const int channels_, plane_count_;
  Plane planes_[3];
  bool half_width_, half_height_;  // of the chroma
  int left_;                       // the first column that is written: an even one if chroma is interpolated
  const JCOEF** blocks_;
  Pixels output_;
  uint32_t mcu_row_;
  int next_y_;
};

}  // namespace stoker::jpeg
