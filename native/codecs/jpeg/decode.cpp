// Chooses who decodes a window of a JPEG: one of stoker's decoders, or libjpeg.

#include <algorithm>

#include "codecs/jpeg/first_pass.h"
#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/output.h"
#include "codecs/jpeg/progressive.h"
#include "codecs/jpeg/scan_script.h"
#include "codecs/jpeg/seek_index.h"
#include "codecs/jpeg/window_decoder.h"

namespace stoker::jpeg {
namespace {

using Info = jpeg_decompress_struct;

// A smaller file is read to its end in about the time that it takes to prepare for seeking.
constexpr size_t kMinIndexedFileBytes = 4096;
// The coefficients of this many blocks take 64 MiB.
constexpr uint64_t kMaxUnfoundedBlocks = 1 << 19;

// More entry points mean less decoding beside the window. With its header in the index, a seek table takes 1.4% of its
// file.
size_t max_table_bytes(size_t file_size) { return file_size / 70 - 32; }

// For a file with several scans, libjpeg keeps the coefficients of the whole image. Each block takes at least one bit
// of Huffman codes. Arithmetic codes can be shorter, but only for a blank image, and where they end nothing shows it.
void check_claimed_size(Info& info) {
  if (!jpeg_has_multiple_scans(&info)) return;
  uint64_t blocks = 0;
  for (const jpeg_component_info& part : std::span(info.comp_info, info.num_components))
    blocks += uint64_t{part.width_in_blocks} * part.height_in_blocks;
  if (blocks > std::max<uint64_t>(kMaxUnfoundedBlocks, 8 * uint64_t{info.src->bytes_in_buffer}))
    throw SampleError("truncated JPEG: the file is far too short for the image that its header claims");
}

}  // namespace

Pixels decode(std::span<const uint8_t> bytes, const Request& request, SeekIndex* index, const Allocate& allocate) {
  if (bytes.size() < kMinIndexedFileBytes) index = nullptr;
  if (index && is_progressive(bytes)) {
    if (const auto pixels = decode_progressive(bytes, request, *index, allocate)) return *pixels;
  }
  Reader reader(bytes, request.allow_truncated);
  return reader.run([&](Info& info) {
    check_claimed_size(info);
    start(info, request);
    // A file with several scans has been read to its end by now, so there is nothing to save.
    const bool indexed = index && !jpeg_has_multiple_scans(&info);
    const uint64_t key = indexed ? fingerprint(bytes) : 0;
    const std::optional<SeekTable> known = indexed ? index->find(key) : std::nullopt;

    if (indexed && Scan::supports(info, bytes.size()) && !(known && known->empty())) {
      Scan scan(info, allocate);
      const SeekTable seek_table = known ? *known : build_seek_table(scan, max_table_bytes(bytes.size()), allocate);
      if (scan.fits(seek_table)) {
        if (!known) index->insert(key, seek_table);
        const McuWindow window = find_mcu_window(info, request);
        WindowDecoder decoder(window, scan, seek_table, allocate);
        return render_window(info, request, window, decoder, scan.kernels, allocate);
      }
    }

    Pixels pixels = read_window(info, request, allocate);
    if (!known) {
      read_rest_of_scan(info);
      reader.check_end_of_file();
      if (indexed && reader.is_sound()) index->insert(key, {});
    }
    pixels.warning = reader.warning();
    return pixels;
  });
}

bool check(std::span<const uint8_t> bytes, SeekIndex* index, const Allocate& allocate) {
  if (!index || bytes.size() < kMinIndexedFileBytes) return false;
  if (is_progressive(bytes)) return check_progressive(bytes, *index, allocate);
  const uint64_t key = fingerprint(bytes);
  if (index->find(key)) return true;
  Reader reader(bytes);
  return reader.run([&](Info& info) {
    if (jpeg_has_multiple_scans(&info) || !Scan::supports(info, bytes.size())) return false;
    start(info, {0, 0, 1, 1, Color::rgb, false});
    Scan scan(info, allocate);
    const SeekTable seek_table = build_seek_table(scan, max_table_bytes(bytes.size()), allocate);
    if (!scan.fits(seek_table)) return false;
    index->insert(key, seek_table);
    return true;
  });
}

}  // namespace stoker::jpeg
