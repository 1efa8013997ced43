// The pass over all of a scan's codes, which finds damage and entry points.
#pragma once

#include "codecs/jpeg/scan.h"

namespace stoker::jpeg {

// In about `room` bytes. It is empty unless the scan is what the standard asks for, apart from plain padding and a
// missing end marker: any other is left to libjpeg.
SeekTable build_seek_table(Scan& scan, size_t room, const Allocate& allocate);

}  // namespace stoker::jpeg
