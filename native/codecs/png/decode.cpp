// The first time that a file is met, its stream is read to the end, so that damage is found wherever the window lies.
// A regular file is then noted in the seek index, and later windows of it stop at their last row.

#include <algorithm>

#include "codecs/colors.h"
#include "codecs/exif.h"
#include "codecs/png/png.h"
#include "codecs/png/rows.h"
#include "codecs/png/samples.h"
#include "codecs/sound_files.h"
#include "runtime/sample_error.h"

namespace stoker::png {
namespace {

using codecs::Allocate, codecs::Header, codecs::Pixels, codecs::Request;
using End = Inflater::End;

constexpr int64_t kMaxInflation = 1032;     // two bits can stand for 258 bytes
constexpr double kMaxStreamBytes = 0x1p56;  // no count of bytes overflows
constexpr char kWrongChecksum[] = "damaged PNG: its image data does not match its checksum";
constexpr char kBrokenStream[] = "damaged or unsupported PNG: broken data stream when reading image file";
constexpr char kUnknownFilter[] = "damaged or unsupported PNG: a row names an unknown filter";

// Where a pass's pixels lie along one axis of the image.
struct Spacing {
  int start, step;

  int64_t count_before(int64_t end) const { return (end - start + step - 1) / step; }
  int64_t place(int64_t index) const { return start + index * step; }
};

struct Grid {
  Spacing rows, columns;
};

std::span<const Grid> list_grids(const Layout& layout) {
  static constexpr Grid kWhole[] = {{{0, 1}, {0, 1}}};
  static constexpr Grid kAdam7[] = {{{0, 8}, {0, 8}}, {{0, 8}, {4, 8}}, {{4, 8}, {0, 4}}, {{0, 4}, {2, 4}},
                                    {{2, 4}, {0, 2}}, {{0, 2}, {1, 2}}, {{1, 2}, {0, 1}}};
  return layout.is_interlaced ? std::span<const Grid>(kAdam7) : kWhole;
}

// A header can claim more than an integer holds.
double count_stream_bytes(const Layout& layout) {
  double size = 0;
  for (const auto& [rows, columns] : list_grids(layout)) {
    if (const int64_t width = columns.count_before(layout.width))
      size += double(rows.count_before(layout.height)) * double(1 + layout.count_row_bytes(width));
  }
  return size;
}

// False if rows are lacking.
bool read_window(const Layout& layout, const Request& window, bool reads_all, RowReader& reader,
                 const SampleConverter& converter, const Pixels& pixels) {
  const std::span grids = list_grids(layout);
  for (const Grid& grid : grids) {
    const Spacing rows = grid.rows, columns = grid.columns;
    Pass pass{rows.count_before(layout.height), columns.count_before(layout.width), rows.count_before(window.y),
              rows.count_before(window.y + window.height), columns.count_before(window.x + window.width)};
    if (!pass.width) continue;
    const int64_t x = columns.count_before(window.x);
    if (x == pass.end_column || pass.first_row == pass.end_row) pass.end_row = 0;
    const auto write = [&](int64_t y, int64_t count, const uint8_t* row, int64_t stride) {
      uint8_t* left_edge = pixels.data + (columns.place(x) - window.x) * converter.pixel_bytes();
      for (const int64_t end = y + count; y < end; ++y, row += stride) {
        uint8_t* target = left_edge + (rows.place(y) - window.y) * pixels.row_stride;
        converter.convert(target, columns.step, row, x, pass.end_column - x);
      }
    };
    if (!reader.read(pass, reads_all || &grid != &grids.back() ? pass.height : pass.end_row, write)) return false;
  }
  return true;
}

// For a stream that gave all its rows. Returns a warning or null, or throws SampleError.
const char* judge_end(End end, Checksums checksums, bool allow_truncated) {
  const bool is_verified = end == End::exact || end == End::padded;
  if (checksums == Checksums::wrong && !is_verified) throw SampleError(kWrongChecksum);
  if (end == End::damaged) throw SampleError(kBrokenStream);
  if (checksums == Checksums::wrong || end == End::damaged_too_late)
    return "possibly damaged PNG: its image data matches only one of its two checksums";
  const bool is_unproven = checksums == Checksums::cut_off && !is_verified && !allow_truncated;
  return is_unproven ? "possibly damaged PNG: it has all its rows, but ends before their checksums" : nullptr;
}

struct Decoded {
  Pixels pixels;
  bool is_regular;
};

Decoded decode_window(Bytes file, const Layout& layout, const Request& request, const Allocate& allocate) {
  if (std::min({request.y, request.x, request.height - 1, request.width - 1}) < 0 || request.reduction != 1 ||
      request.height > layout.height - request.y || request.width > layout.width - request.x)
    throw SampleError("the window does not lie inside the image");
  const codecs::SoundFile entry(file);
  const bool is_known = entry.is_known();
  const Checksums checksums = is_known ? Checksums::sound : check_data_chunks(layout);
  const auto fail = [&](const char* cause) {
    throw SampleError(checksums == Checksums::wrong ? kWrongChecksum : cause);
  };
  const bool may_lack_rows = request.allow_truncated && checksums != Checksums::wrong;

  const SampleConverter converter(layout, request.color);
  const double size = count_stream_bytes(layout);
  if (size > double(layout.data_size * kMaxInflation) && !may_lack_rows) fail(kTruncated);
  if (size > kMaxStreamBytes) throw SampleError("not enough memory to decode this PNG");
  Inflater inflater(layout, int64_t(size), !is_known, allocate);
  Pixels pixels{nullptr, int64_t{request.width} * converter.pixel_bytes(), converter.channels(),
                converter.sample_bytes()};
  RowReader reader(layout, request.x + request.width, inflater, allocate);
  pixels.data = allocate(pixels.row_stride * request.height);
  if (may_lack_rows && !is_known) converter.fill(pixels.data, int64_t{request.height} * request.width);

  if (!read_window(layout, request, !is_known, reader, converter, pixels)) {
    if (reader.has_unknown_filter()) fail(kUnknownFilter);
    if (inflater.is_damaged()) fail(kBrokenStream);
    if (!may_lack_rows) fail(kTruncated);
    return {pixels, false};
  }
  if (is_known) return {pixels, true};
  const End end = inflater.finish();
  pixels.warning = judge_end(end, checksums, request.allow_truncated);
  const bool is_regular = layout.is_regular && checksums == Checksums::sound && end == End::exact;
  if (is_regular) entry.remember();
  return {pixels, is_regular};
}

std::optional<Header> read_header(Bytes file) {
  const Layout layout = read_layout(file);
  return Header{int(layout.height), int(layout.width), layout.color_type == kPalette ? 3 : layout.channels,
                std::max(codecs::read_exif_orientation(layout.exif), 1), layout.depth == 16 ? 2 : 1};
}

Pixels decode(Bytes file, const Request& request, const Allocate& allocate) {
  return decode_window(file, read_layout(file), request, allocate).pixels;
}

}  // namespace

const codecs::Codec kCodec{codecs::Format::png, has_signature, read_header, decode};

bool check(Bytes file, const Allocate& allocate) {
  if (!has_signature(file)) return false;
  if (codecs::SoundFile(file).is_known()) return true;
  const Layout layout = read_layout(file);
  const Request corner{0, 0, 1, 1, codecs::Color::stored, false};
  return layout.is_regular && !decode_window(file, layout, corner, allocate).pixels.warning;
}

Pixels decode_regular(Bytes file, const Request& request, const Allocate& allocate) {
  if (!has_signature(file)) throw SampleError("not a PNG file");
  if (const Layout layout = read_layout(file); layout.is_regular && !layout.is_interlaced) {
    const Decoded decoded = decode_window(file, layout, request, allocate);
    if (decoded.is_regular) return codecs::convert_color(decoded.pixels, request, allocate);
  }
  throw SampleError("an interlaced or irregular PNG");
}

}  // namespace stoker::png
