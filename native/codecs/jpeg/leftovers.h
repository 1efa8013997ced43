// The bytes that lie between the last block of a restart interval or a scan, and what follows it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace stoker::jpeg {

inline constexpr int kFirstRestartMarker = 0xD0, kEndMarker = 0xD9, kScanMarker = 0xDA;
// Cameras align each restart interval to a word, with whatever their buffer holds. Damage seldom misses by so little.
inline constexpr std::ptrdiff_t kMaxAlignmentBytes = 3;

struct FoundMarker {
  size_t start, end;  // with the 0xFF bytes that may precede it
  int code;           // 0 if the file ends first

  bool is_restart() const { return (code & ~7) == kFirstRestartMarker; }
};

FoundMarker find_marker(std::span<const uint8_t> file, size_t from);

// Tells one scan's padding from data that its blocks should have needed. Huffman codes fall into step again after
// damage, so often its only sign is that the blocks are complete before the data ends.
class Leftovers {
 public:
  void add(std::span<const uint8_t> bytes);
  void add_stray_marker() { runs_ += kMaxRuns + 1; }
  bool look_like_data() const { return runs_ > kMaxRuns; }
  bool are_plain() const { return runs_ == 0; }

 private:
  // Some encoders flush a word of junk after a scan.
  static constexpr size_t kMaxRuns = 9;
  size_t runs_ = 0;
};

struct Sequel {
  enum Kind { scan, end_marker, end_of_file } kind;
  size_t first_segment;  // where the tables or the header that come next start, or 0 without any
  size_t last_marker;    // where the search ended
};

// Finds what follows a scan, from the first `marker` after it, and adds whatever is in the way to `leftovers`. Junk can
// hold anything that looks like a marker. `is_complete` tells that the image needs no further scan.
Sequel find_sequel(std::span<const uint8_t> file, FoundMarker marker, bool is_complete, Leftovers& leftovers);

}  // namespace stoker::jpeg
