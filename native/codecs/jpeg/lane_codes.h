// Lays a scan's Huffman codes out for the vector kernels.
#pragma once

#include "codecs/jpeg/scan.h"

namespace stoker::jpeg {

// Null for a large MCU, and for the rare codes that LaneCodes cannot tell apart: a table that leaves much of its code
// space unused, or has over 64 codes of one length after the same number of ones.
const LaneCodes* build_lane_codes(std::span<const Scan::Block> blocks, const Allocate& allocate);

// The same codes for finding blocks. `tables` has those of each block of an MCU.
const LaneCodes* group_symbols(const LaneCodes& single, std::span<const Scan::Tables> tables, const Allocate& allocate);

}  // namespace stoker::jpeg
