// Conversions between sRGB and CIE L*a*b* (D65) in bytes: L* is scaled to 255, and 128 is added to a* and b*.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

struct LabKernels {
  // RGB is interleaved, and L*a*b* is three planes of `count` bytes.
  void (*to_lab)(uint8_t* planes, const uint8_t* rgb, bool like_opencv, int64_t count);
  void (*from_lab)(uint8_t* rgb, const uint8_t* planes, bool like_opencv, int64_t count);
};

STOKER_DECLARE_KERNELS(LabKernels, lab_kernels)

}  // namespace stoker
