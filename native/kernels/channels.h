// Between the interleaved channels that image files store, and RGB or grey.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

struct ChannelKernels {
  // From 1 to 4 channels of u8, or of u16 where `wide` is set, to another number of them: 1 or 3. Alpha is dropped,
  // and grey is BT.601's luma. Nothing overlaps.
  void (*convert)(void* output, int outputs, const void* input, int inputs, bool wide, int64_t count);

  // From 16 bits with the high byte first.
  void (*read_big_endian)(uint16_t* output, const uint8_t* input, int64_t count);
};

STOKER_DECLARE_KERNELS(ChannelKernels, channel_kernels)

}  // namespace stoker
