// Demosaicing, and the steps of JPEG that lose information. The rules at the top of kernels.h hold here too.
#pragma once

#include "kernels/kernels.h"
#include "kernels/named_enum.h"

namespace stoker {

STOKER_ENUM(Green, bilinear, along_green, along_own_color)

// One row of a Bayer mosaic, which has green and one other colour.
struct MosaicRow {
  bool has_red, starts_green;
  Green green;
};

// `rows` are the five around the one to make, each with two more pixels on either side.
template <class T>
using DemosaicRow = void (*)(T* rgb, const T* const* rows, MosaicRow kind, int64_t width);

struct CameraKernels {
  DemosaicRow<uint8_t> demosaic_bytes;
  DemosaicRow<uint16_t> demosaic_words;

  // These give the same bytes as libjpeg. Widths are multiples of 8. With `bgr`, blue comes first in `rgb`.
  void (*to_ycbcr)(uint8_t* y, uint8_t* cb, uint8_t* cr, const uint8_t* rgb, bool bgr, int64_t width);
  void (*to_rgb)(uint8_t* rgb, const uint8_t* y, const uint8_t* cb, const uint8_t* cr, bool bgr, int64_t width);
  // Transforms, quantizes and restores the 8 x 8 blocks of eight rows, in place. `steps` is a quantization table.
  void (*requantize)(uint8_t* rows, int64_t pitch, const uint8_t* steps, int64_t width);

  // These take any width, which is that of the smaller plane.
  void (*halve)(uint8_t* output, const uint8_t* upper, const uint8_t* lower, int64_t width);
  // Interpolates linearly between the `near` and the `far` row. Both have another pixel on either side.
  void (*enlarge)(uint8_t* output, const uint8_t* near, const uint8_t* far, int64_t width);
};

STOKER_DECLARE_KERNELS(CameraKernels, camera_kernels)

}  // namespace stoker
