// Reads a JPEG's size and orientation without setting up a decoder.

#include <algorithm>
#include <cstring>
#include <string>

#include "codecs/exif.h"
#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/reader.h"
#include "codecs/jpeg/seek_index.h"
#include "runtime/sample_error.h"

namespace stoker::jpeg {
namespace {

using Bytes = std::span<const uint8_t>;
using codecs::number_at;

enum Marker : uint8_t {
  kTemporary = 0x01,
  kBaselineFrame = 0xC0,
  kProgressiveFrame = 0xC2,
  kLosslessFrame = 0xC3,
  kHuffmanTables = 0xC4,
  kArithmeticFrame = 0xC9,
  kArithmeticProgressiveFrame = 0xCA,
  kArithmeticTables = 0xCC,
  kLastFrame = 0xCF,
  kFirstRestart = 0xD0,
  kLastRestart = 0xD7,
  kStartOfImage = 0xD8,
  kEndOfImage = 0xD9,
  kStartOfScan = 0xDA,
  kExif = 0xE1,
};

#ifdef D_ARITH_CODING_SUPPORTED
constexpr bool kDecodesArithmetic = true;
#else
constexpr bool kDecodesArithmetic = false;
#endif

[[noreturn]] void fail_truncated() { throw SampleError("truncated JPEG: the file ends inside its header"); }
[[noreturn]] void fail_damaged(const std::string& how) { throw SampleError("damaged JPEG: " + how); }
[[noreturn]] void fail_unsupported(const std::string& kind) { throw SampleError("unsupported JPEG: " + kind); }

bool has_signature(Bytes bytes) { return number_at(bytes, 0, 3) == 0xFFD8FF; }
bool is_exif(Bytes segment) { return segment.size() > 5 && std::memcmp(segment.data(), "Exif\0", 5) == 0; }

bool is_frame(uint8_t marker) {
  return marker >= kBaselineFrame && marker <= kLastFrame && marker != kHuffmanTables && marker != kArithmeticTables;
}

std::optional<Header> read_frame(uint8_t marker, Bytes segment) {
  const bool arithmetic = marker == kArithmeticFrame || marker == kArithmeticProgressiveFrame;
  if (segment.size() < 6 || segment.size() != 6u + 3u * segment[5])
    fail_damaged("its frame header has the wrong length");
  if (marker > kLosslessFrame && !arithmetic) fail_unsupported("hierarchical or lossless arithmetic coding");
  const int bits = segment[0], components = segment[5];
  const int height = static_cast<int>(number_at(segment, 1, 2)), width = static_cast<int>(number_at(segment, 3, 2));
  if (bits != 8) fail_unsupported(std::to_string(bits) + "-bit samples");
  if (marker == kLosslessFrame || (arithmetic && !kDecodesArithmetic)) return std::nullopt;
  if (height == 0 || width == 0) fail_damaged("its header gives a height or width of 0");
  if (std::max(height, width) > JPEG_MAX_DIMENSION) {
    fail_unsupported("a side longer than " + std::to_string(JPEG_MAX_DIMENSION) + " pixels");
  }
  if (components != 1 && components != 3 && components != 4) fail_unsupported(std::to_string(components) + " channels");
  return Header{height, width, components == 1 ? 1 : 3, 1};
}

// Moves `at` past the next marker. Stray bytes and padding before it are harmless.
uint8_t next_marker(Bytes bytes, size_t& at) {
  for (; at + 1 < bytes.size(); ++at) {
    if (bytes[at] == 0xFF && bytes[at + 1] != 0xFF && bytes[at + 1] != 0) {
      at += 2;
      return bytes[at - 1];
    }
  }
  fail_truncated();
}

Bytes next_segment(Bytes bytes, size_t& at) {
  const size_t length = std::max<size_t>(number_at(bytes, at, 2), 2);
  if (length > bytes.size() - at) fail_truncated();
  const Bytes segment = bytes.subspan(at + 2, length - 2);
  at += length;
  return segment;
}

}  // namespace

std::optional<Header> read_header(Bytes bytes) {
  if (!has_signature(bytes)) return std::nullopt;
  std::optional<Header> header;
  int orientation = 0;
  size_t at = 2;
  for (uint8_t marker; (marker = next_marker(bytes, at)) != kStartOfScan;) {
    if (marker == kTemporary || (marker >= kFirstRestart && marker <= kLastRestart)) continue;
    if (marker == kStartOfImage || marker == kEndOfImage) fail_damaged("it has no image data");
    const Bytes segment = next_segment(bytes, at);
    if (marker == kExif && orientation == 0 && is_exif(segment)) orientation = codecs::read_exif_orientation(segment);
    if (is_frame(marker)) {
      if (header) fail_damaged("it has two frame headers");
      header = read_frame(marker, segment);
      if (!header) return std::nullopt;
    }
  }
  if (!header) fail_damaged("it has no frame header");
  header->orientation = std::max(orientation, 1);
  return header;
}

const codecs::Codec kCodec{codecs::Format::jpeg, has_signature, read_header,
                           [](Bytes bytes, const Request& request, const Allocate& allocate) {
                             return decode(bytes, request, process_seek_index(), allocate);
                           }};

}  // namespace stoker::jpeg
