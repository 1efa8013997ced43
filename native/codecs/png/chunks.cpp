#include "codecs/png/chunks.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <string>

#include "codecs/exif.h"
#include "runtime/sample_error.h"

namespace stoker::png {
namespace {

using codecs::number_at;

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
constexpr size_t kFieldSize = 4;  // of a chunk's length, type and checksum
constexpr size_t kHeaderSize = 13, kMaxPaletteSize = 256 * 3;

std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

// 0 if there is no such format.
int count_channels(int color_type, int depth) {
  if (!std::has_single_bit(unsigned(depth)) || depth > (color_type == kPalette ? 8 : 16)) return 0;
  if (color_type == kGray || color_type == kPalette) return 1;
  return depth < 8 ? 0 : color_type == kGrayAlpha ? 2 : color_type == kRgb ? 3 : color_type == kRgba ? 4 : 0;
}

[[noreturn]] void refuse(const std::string& cause) { throw SampleError("damaged or unsupported PNG: " + cause); }

void read_header_chunk(const Chunk& chunk, Layout& layout) {
  const Bytes header = chunk.body;
  if (!chunk.matches_checksum()) refuse("its header does not match its checksum");
  if (header.size() < kHeaderSize) refuse("its header is too short");
  layout.width = number_at(header, 0, 4), layout.height = number_at(header, 4, 4);
  layout.depth = header[8], layout.color_type = header[9], layout.is_interlaced = header[12];
  layout.channels = count_channels(layout.color_type, layout.depth);
  if (!std::min(layout.height, layout.width) || std::max(layout.height, layout.width) > std::numeric_limits<int>::max())
    refuse("its header gives a size of " + std::to_string(layout.width) + " x " + std::to_string(layout.height));
  if (!layout.channels)
    refuse("there is no colour type " + std::to_string(header[9]) + " with " + std::to_string(header[8]) + " bits");
  if (header[11]) refuse("its header names an unknown method of filtering");
  layout.is_regular &= header.size() == kHeaderSize && !header[10] && header[12] <= 1;
}

void read_palette_chunk(const Chunk& chunk, Layout& layout) {
  const bool is_sound = chunk.matches_checksum();
  const size_t size = chunk.body.size();
  layout.is_regular &= is_sound && size && size % 3 == 0 && size <= kMaxPaletteSize && layout.palette.empty();
  if (layout.color_type != kPalette) return;  // then it is only a suggestion
  if (!is_sound) refuse("its palette does not match its checksum");
  layout.palette = chunk.body.first(std::min(size - size % 3, kMaxPaletteSize));
}

}  // namespace

bool Chunk::matches_checksum() const {
  const uint8_t *start = body.data() - kFieldSize, *end = body.data() + body.size();
  return is_whole && crc32_gzip_refl(0, start, end - start) == number_at({end, kFieldSize}, 0, kFieldSize);
}

Chunk take_chunk(Bytes& rest) {
  if (rest.size() < 2 * kFieldSize) return {};
  const uint64_t length = number_at(rest, 0, kFieldSize);
  const Bytes after_type = rest.subspan(2 * kFieldSize);
  const Chunk chunk{as_text(rest.subspan(kFieldSize, kFieldSize)),
                    after_type.first(std::min<uint64_t>(length, after_type.size())),
                    length + kFieldSize <= after_type.size()};
  rest = chunk.is_whole && chunk.type != "IEND" ? after_type.subspan(length + kFieldSize) : Bytes();
  return chunk;
}

bool has_signature(Bytes file) { return as_text(file).starts_with(kSignature); }

Layout read_layout(Bytes file) {
  Layout layout{};
  layout.is_regular = true;
  Chunk previous{};
  for (Bytes rest = file.subspan(kSignature.size());;) {
    const Bytes start = rest;
    const Chunk chunk = take_chunk(rest);
    const bool has_data = !layout.data_chunks.empty();
    if (!has_data && !chunk.is_whole && chunk.type != "IDAT") throw SampleError(kTruncated);
    if (chunk.type.empty()) break;
    layout.is_regular &= chunk.is_whole && (chunk.type == "IHDR") == previous.type.empty();
    if (chunk.type == "IEND" && !layout.channels) refuse("its header is missing");
    if (chunk.type == "IDAT" && layout.channels) {
      if (!has_data) layout.data_chunks = start;
      layout.data_size += chunk.body.size();
      layout.is_regular &= !has_data || previous.type == "IDAT";
    } else if (chunk.type == "eXIf") {
      layout.exif = chunk.body;
    } else if (chunk.type == "IHDR" && !has_data) {
      read_header_chunk(chunk, layout);
    } else if (chunk.type == "PLTE" && !has_data) {
      read_palette_chunk(chunk, layout);
    } else if (const bool is_critical = !(chunk.type[0] & 0x20); is_critical && chunk.type != "IEND") {
      layout.is_regular = false;
    }
    previous = chunk;
  }
  layout.is_regular &= previous.type == "IEND" && (layout.color_type != kPalette || !layout.palette.empty());
  return layout;
}

Checksums check_data_chunks(const Layout& layout) {
  for (Bytes rest = layout.data_chunks;;) {
    const Chunk chunk = take_chunk(rest);
    if (chunk.type.empty()) return Checksums::sound;
    if (chunk.type == "IDAT" && !chunk.matches_checksum())
      return chunk.is_whole ? Checksums::wrong : Checksums::cut_off;
  }
}

}  // namespace stoker::png
