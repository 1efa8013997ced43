// Stands in for libjpeg's entropy decoder, and decodes only the MCUs under a window. libjpeg still turns the
// coefficients into pixels, so they are its own to the last bit.
#pragma once

#include "codecs/jpeg/scan.h"

namespace stoker::jpeg {

// In MCUs. The ends are exclusive.
struct McuWindow {
  uint32_t top, bottom, left, right;
};

// Call it before reading any scanline. MCUs outside the window come out empty. The seek table must fit the scan, and
// both must last as long as scanlines are read.
void install_window_decoder(const McuWindow& window, jpeg_decompress_struct& info, Scan& scan, SeekTable seek_table,
                            const Allocate& allocate);

}  // namespace stoker::jpeg
