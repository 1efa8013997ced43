// Stands in for libjpeg's entropy decoder, and decodes only the units under a window. libjpeg still turns the
// coefficients into pixels, so they are its own to the last bit.
#pragma once

#include "codecs/jpeg/scan.h"

namespace stoker::jpeg {

// In units. The ends are exclusive.
struct UnitWindow {
  uint32_t top, bottom, left, right;
};

// Call it before reading any scanline. Units outside the window come out empty. The record must fit the scan, and both
// must last as long as scanlines are read.
void decode_only(const UnitWindow& window, jpeg_decompress_struct& info, Scan& scan, Record record,
                 const Allocate& allocate);

}  // namespace stoker::jpeg
