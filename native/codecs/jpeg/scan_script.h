// The scans of a progressive, Huffman-coded JPEG that keeps strictly to the standard.
#pragma once

#include "codecs/jpeg/scan.h"
#include "kernels/progressive.h"

namespace stoker::jpeg {

// Whether the frame is progressive and Huffman-coded, with nothing but segments before it.
bool is_progressive(std::span<const uint8_t> file);

// The file's header, changed into that of a sequential file with all components in one scan. From it, libjpeg prepares
// the same stages after the entropy decoder, without coefficients for the whole image. Empty if the file is irregular.
std::span<const uint8_t> make_sequential_header(std::span<const uint8_t> file, const Allocate& allocate);

struct ProgressiveScan {
  bool is_dc() const { return band.first == 0; }

  Band band;  // its codes are those of the first component
  bool refines;
  int component_count, components[MAX_COMPS_IN_SCAN];
  const ProgressiveCodes* codes[MAX_COMPS_IN_SCAN];
  // A unit is an MCU if the scan has several components, and otherwise a block.
  uint32_t units_across, units_down;
  uint32_t restart_interval;
  const uint32_t* restarts;  // where in the data each marker was, in bits
};

// `info` is for the sequential header, after jpeg_start_decompress. Empty unless libjpeg would accept every segment in
// silence, the scans bring every coefficient to full precision, and the end marker follows. The codes are not read.
std::span<const ProgressiveScan> read_scan_script(std::span<const uint8_t> file, const jpeg_decompress_struct& info,
                                                  const CoefficientOrder& order, const Allocate& allocate);

}  // namespace stoker::jpeg
