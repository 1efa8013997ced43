// The one scan of a sequential, Huffman-coded JPEG, and the entry points where decoding it can start.
#pragma once

#include <span>

#include "codecs/jpeg/huffman.h"
#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/reader.h"
#include "kernels/jpeg.h"

namespace stoker::jpeg {

// An array that needs no destructor, so libjpeg's longjmp may unwind past it.
template <class T>
T* allocate_array(const Allocate& allocate, size_t count = 1) {
  static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= 8);
  return reinterpret_cast<T*>(allocate(count * sizeof(T)));
}

// The same at the start of a cache line.
template <class T>
T* allocate_lines(const Allocate& allocate, size_t count) {
  uint8_t* memory = allocate(count * sizeof(T) + 63);
  return reinterpret_cast<T*>(memory + (-reinterpret_cast<uintptr_t>(memory) & 63));
}

// In MCUs. The ends are exclusive.
struct McuWindow {
  uint32_t top, bottom, left, right;
};

// The decoder's state before an MCU (minimum coded unit: the blocks of all components that cover one rectangle).
struct EntryPoint {
  uint32_t bit;
  uint16_t predictors[MAX_COMPS_IN_SCAN];
};

// An entry point before every `interval`-th MCU, as stored: the interval, then each point but the first, with only the
// predictors that the scan has. All numbers are in the machine's byte order. One more byte follows if the scan has
// loose markers. Version 0.1.0 cannot unstuff such a scan, and takes no table of an odd size.
using SeekTable = std::span<const uint8_t>;

class Scan {
 public:
  struct Block {
    const HuffmanCodes *dc, *ac;
    int component;
  };
  struct Tables {
    const HuffmanTable *dc, *ac;
  };

  // For a file with one scan.
  static bool supports(const jpeg_decompress_struct& info, size_t file_size);

  // After jpeg_start_decompress, which has checked the tables and stops where the compressed data starts.
  Scan(const jpeg_decompress_struct& info, const Allocate& allocate);

  Scan(const Scan&) = delete;

  // For each block of an MCU. They are built on the first call, which allocates.
  const Tables* build_tables(const Allocate& allocate);

  // Whether entry_point() can read the seek table. Wrong contents then give wrong pixels, but are memory-safe.
  bool fits(SeekTable seek_table) const;
  static uint32_t interval_of(SeekTable seek_table);
  EntryPoint entry_point(SeekTable seek_table, uint32_t number) const;
  size_t point_size() const { return sizeof(uint32_t) + components_ * sizeof(uint16_t); }

  // Makes the data readable up to `bit`, or to its end.
  void unstuff(uint64_t bit);
  // The compressed data without stuffing and markers. A whole MCU can be read from any bit up to bit_count().
  const uint8_t* data() const { return data_; }
  uint64_t bit_count() const { return 8 * uint64_t{size_}; }
  // Where restart interval `number` starts in the data, or the end of what is readable if that comes first.
  uint32_t restart_bit(uint32_t number) const {
    return number == 0 ? 0 : uint32_t(number <= restarts_seen_ ? 8 * restarts_[number - 1] : bit_count());
  }
  uint32_t restart_count() const { return restart_interval ? (mcu_count - 1) / restart_interval : 0; }

  // The rest is for when all is unstuffed. Whether each restart marker is there, and then the end or its marker.
  bool has_regular_markers() const;
  // Whether a marker has 0xFF before it as filler, or the last is missing.
  bool has_loose_markers() const { return has_loose_markers_; }
  // Whether the data from the end of some blocks to the marker at `end_bit` is sure to be no sign of damage.
  bool is_padding(uint32_t bit, uint32_t end_bit) const;
  // Whether a sector is zeroed before the last block's end.
  bool has_zeroed_blocks(uint32_t end_bit) const;

  const uint32_t mcus_per_row, mcu_count, restart_interval;
  const int blocks_in_mcu;
  Block blocks[D_MAX_BLOCKS_IN_MCU];
  const JpegKernels& kernels = jpeg_kernels();
  const LaneCodes* lane_codes = nullptr;  // if the kernels can decode the scan

 private:
  const int components_;
  const std::span<const uint8_t> stuffed_;  // to the end of the file
  size_t stuffed_done_ = 0;
  uint8_t* data_;
  size_t size_ = 0;
  uint32_t* restarts_;  // where in the data each marker was
  uint32_t restarts_seen_ = 0;
  bool has_loose_markers_ = false;
  HuffmanCodes codes_[2][NUM_HUFF_TBLS];
  Tables tables_[D_MAX_BLOCKS_IN_MCU] = {};
};

}  // namespace stoker::jpeg
