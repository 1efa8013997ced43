// The one scan of a sequential, Huffman-coded JPEG, and the places where decoding it can start.
#pragma once

#include <span>

#include "codecs/jpeg/huffman.h"
#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/reader.h"

namespace stoker::jpeg {

// Memory that nobody has to free, for objects that libjpeg's longjmp may pass over.
template <class T>
T* allocated(const Allocate& allocate, size_t count = 1) {
  static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= 8);
  return reinterpret_cast<T*>(allocate(count * sizeof(T)));
}

// The decoder's state before a unit. (A unit is what the standard calls an MCU: the blocks of all components that
// cover one small rectangle.)
struct EntryPoint {
  uint32_t bit;
  uint16_t predictors[MAX_COMPS_IN_SCAN];
};

// An entry point before every `interval`-th unit, as stored: the interval, then each point but the first, with only the
// predictors that the scan has. All numbers are in the machine's byte order.
using Record = std::span<const uint8_t>;

class Scan {
 public:
  struct Block {
    const HuffmanTable *dc, *ac;
    int component;
  };

  // For a file with one scan.
  static bool suits(const jpeg_decompress_struct& info, size_t file_size);

  // After jpeg_start_decompress, which has checked the tables and stops where the compressed data starts.
  Scan(const jpeg_decompress_struct& info, const Allocate& allocate);

  // Reads the whole scan and returns its record, in at most `room` bytes. That is empty unless the scan is exactly what
  // the standard asks for: libjpeg is to judge any other.
  Record survey(size_t room, const Allocate& allocate);

  // Whether entry_point() can read the record. What it holds can then spoil pixels, but no memory.
  bool fits(Record record) const;
  static uint32_t interval_of(Record record);
  EntryPoint entry_point(Record record, uint32_t number) const;

  // Makes the data readable up to `bit`, or to its end.
  void unstuff(uint64_t bit);
  // The compressed data without stuffing and markers. A whole unit can be read from any bit up to bit_count().
  const uint8_t* data() const { return data_; }
  uint64_t bit_count() const { return 8 * uint64_t{size_}; }

  const uint32_t units_across, unit_count, restart_interval;
  const int blocks_in_unit;
  Block blocks[D_MAX_BLOCKS_IN_MCU];

 private:
  size_t point_size() const { return sizeof(uint32_t) + components_ * sizeof(uint16_t); }
  uint32_t restart_count() const { return restart_interval ? (unit_count - 1) / restart_interval : 0; }
  bool ends_regularly() const;

  const int components_;
  const std::span<const uint8_t> stuffed_;  // to the end of the file
  size_t stuffed_done_ = 0;
  uint8_t* data_;
  size_t size_ = 0;
  uint32_t* restarts_;  // where in the data each marker was
  uint32_t restarts_seen_ = 0;
};

}  // namespace stoker::jpeg
