// A PNG's chunks, and what they say about its image.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace stoker::png {

using Bytes = std::span<const uint8_t>;

inline constexpr char kTruncated[] = "truncated PNG: the file ends before the image does";

struct Chunk {
  std::string_view type;  // empty where the file ends
  Bytes body;             // as much as the file has of it
  bool is_whole;

  bool matches_checksum() const;
};

// Takes the first chunk off `rest`. Nothing is left after IEND.
Chunk take_chunk(Bytes& rest);

enum ColorType { kGray = 0, kRgb = 2, kPalette = 3, kGrayAlpha = 4, kRgba = 6 };

struct Layout {
  int64_t height, width;
  int depth, color_type, channels;  // a palette's index is one channel
  bool is_interlaced;
  Bytes palette, exif;
  Bytes data_chunks;  // the file from its first IDAT on
  int64_t data_size;  // of all their bodies
  bool is_regular;    // the chunks that make pixels are whole and in order, and the file has its end

  int64_t count_row_bytes(int64_t pixels) const { return (pixels * channels * depth + 7) / 8; }
  // How far a filter looks to the left.
  int pixel_bytes() const { return int(count_row_bytes(1)); }
};

bool has_signature(Bytes file);

// Throws SampleError unless the file describes an image and has the start of its data. Metadata may be broken.
Layout read_layout(Bytes file);

enum class Checksums { sound, cut_off, wrong };
Checksums check_data_chunks(const Layout& layout);

}  // namespace stoker::png
