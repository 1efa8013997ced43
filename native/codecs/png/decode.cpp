#include <libdeflate.h>

#include <algorithm>
#include <bit>
#include <memory>
#include <new>
#include <string_view>
#include <vector>

#include "codecs/png/filters.h"
#include "codecs/png/png.h"

namespace stoker::png {
namespace {

using Bytes = std::span<const uint8_t>;

constexpr std::string_view kSignature = "\x89PNG\r\n\x1a\n";
constexpr size_t kFraming = 12;          // a chunk's length, type and checksum
constexpr int64_t kMaxInflation = 1032;  // two bits can stand for 258 bytes
enum ColorType { kGray = 0, kRgb = 2, kPalette = 3, kGrayAlpha = 4, kRgba = 6 };

uint32_t read_number(const uint8_t* bytes) {
  return uint32_t(bytes[0]) << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

struct Chunks {
  Bytes header;
  std::vector<Bytes> data;
  int64_t data_size = 0;
};

// Of the chunks up to the end of the image's data.
std::optional<Chunks> find_chunks(Bytes file) {
  if (!as_text(file).starts_with(kSignature)) return {};
  Chunks chunks;
  for (file = file.subspan(kSignature.size()); file.size() >= kFraming;) {
    const size_t length = read_number(file.data());
    if (length > file.size() - kFraming) return {};
    const std::string_view type = as_text(file.subspan(4, 4));
    const Bytes body = file.subspan(8, length);
    if ((type == "IHDR") != chunks.header.empty() || (type == "IHDR" && length != 13)) return {};
    if (type != "IDAT" && !chunks.data.empty()) return chunks;
    const bool is_critical = !(type[0] & 0x20);
    if (is_critical && libdeflate_crc32(0, type.data(), 4 + length) != read_number(body.data() + length)) return {};
    if (type == "IHDR") chunks.header = body;
    if (type == "IDAT") chunks.data.push_back(body), chunks.data_size += length;
    file = file.subspan(kFraming + length);
  }
  return {};
}

// 0 if there is no such format.
int count_channels(int color_type, int depth) {
  if (!std::has_single_bit(unsigned(depth)) || depth > (color_type == kPalette ? 8 : 16)) return 0;
  if (color_type == kGray || color_type == kPalette) return 1;
  return depth < 8 ? 0 : color_type == kGrayAlpha ? 2 : color_type == kRgb ? 3 : color_type == kRgba ? 4 : 0;
}

Bytes join_data(const Chunks& chunks, const Allocate& allocate) {
  if (chunks.data.size() == 1) return chunks.data[0];
  uint8_t *joined = allocate(chunks.data_size), *end = joined;
  for (const Bytes part : chunks.data) end = std::ranges::copy(part, end).out;
  return {joined, end};
}

// Whether the stream is sound, and gives exactly `size` bytes.
bool inflate(Bytes stream, uint8_t* target, size_t size) {
  using Inflater = std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)>;
  const Inflater inflater(libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!inflater) throw std::bad_alloc();
  return libdeflate_zlib_decompress(inflater.get(), stream.data(), stream.size(), target, size, nullptr) ==
         LIBDEFLATE_SUCCESS;
}

void unpack(const Image& image, const uint8_t* rows, int64_t row_bytes, int depth, bool widens) {
  const int white = (1 << depth) - 1, scale = widens ? 255 / white : 1;
  uint8_t* sample = image.samples;
  for (int64_t y = 0; y < image.height; ++y, rows += row_bytes) {
    for (int64_t bit = 0; bit < image.width * depth; bit += depth)
      *sample++ = uint8_t((rows[bit >> 3] >> (8 - depth - (bit & 7)) & white) * scale);
  }
}

}  // namespace

std::optional<Image> decode(Bytes file, const Allocate& allocate) {
  const auto chunks = find_chunks(file);
  if (!chunks) return {};
  const uint8_t* header = chunks->header.data();
  const int depth = header[8], color_type = header[9], channels = count_channels(color_type, depth);
  Image image{read_number(header + 4), read_number(header), channels, depth == 16 ? 2 : 1, nullptr};
  const bool has_other_methods = header[10] || header[11] || header[12];
  if (!image.height || !image.width || !channels || has_other_methods) return {};
  const int64_t row_bytes = (image.width * channels * depth + 7) / 8, stored_bytes = 1 + row_bytes;
  if (image.height > chunks->data_size * kMaxInflation / stored_bytes) return {};

  // Each row moves up over the filters' bytes as it is unfiltered. A row of zeros at the end lies above the first.
  const Bytes stream = join_data(*chunks, allocate);
  const int64_t size = image.height * stored_bytes;
  uint8_t* rows = image.samples = allocate(size + row_bytes + kRowPadding);
  if (!inflate(stream, rows, size)) return {};
  std::fill_n(rows + size, row_bytes + kRowPadding, 0);
  for (int64_t y = 0; y < image.height; ++y) {
    uint8_t *row = rows + y * row_bytes, *stored = rows + y * stored_bytes;
    const uint8_t* above = y ? row - row_bytes : rows + size;
    if (!unfilter(*stored, row, stored + 1, above, row_bytes, int(channels * image.sample_bytes))) return {};
  }
  if (depth < 8) {
    image.samples = allocate(image.height * image.width);
    unpack(image, rows, row_bytes, depth, color_type == kGray);
  }
  return image;
}

const codecs::Codec kCodec{codecs::Format::png, [](Bytes) { return false; }, nullptr, nullptr};

}  // namespace stoker::png
