// Puts padding and junk after the restart intervals and scans of JPEGs, and reads them as they are, and damaged.

#include <vector>

#include "codecs/jpeg/reader.h"
#include "fuzzing.h"

using namespace fuzzing;
using namespace stoker::jpeg;

namespace {

constexpr int kSide = 24;

// Sequential with one scan or one for each channel, or progressive.
std::string make_file() {
  static const jpeg_scan_info kOneByOne[] = {{1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}};
  jpeg_error_mgr errors;
  jpeg_compress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  std::string file(1 << 14, 0), pixels = noise(3 * kSide * kSide);
  auto* data = reinterpret_cast<unsigned char*>(file.data());
  unsigned long size = file.size();
  jpeg_mem_dest(&info, &data, &size);
  info.image_width = info.image_height = kSide, info.input_components = 3, info.in_color_space = JCS_RGB;
  jpeg_set_defaults(&info);
  info.restart_interval = unsigned(below(3));
  if (one_in(3)) info.scan_info = kOneByOne, info.num_scans = 3;
  if (one_in(3)) jpeg_simple_progression(&info);
  jpeg_start_compress(&info, TRUE);
  for (auto* row = reinterpret_cast<JSAMPROW>(pixels.data()); info.next_scanline < kSide; row += 3 * kSide)
    jpeg_write_scanlines(&info, &row, 1);
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  return file.substr(0, size);
}

std::span<const uint8_t> bytes_of(std::string_view file) {
  return {reinterpret_cast<const uint8_t*>(file.data()), file.size()};
}

// Its markers are those that cannot be taken for a part of the image.
std::string make_junk() {
  if (one_in(2)) return std::string(below(40), one_in(2) ? '\0' : '\xff');
  std::string junk = noise(below(60));
  for (char& byte : junk) byte &= 0x7F;
  return one_in(3) ? junk + "\xff" + "\x02\xc0\xd8"[below(3)] + junk : junk;
}

std::string add_junk(const std::string& file) {
  std::string padded;
  size_t done = 0;
  bool is_in_scan = false;
  for (FoundMarker marker = find_marker(bytes_of(file), 2); marker.code;) {
    padded += file.substr(done, marker.start - done) + (is_in_scan && one_in(3) ? make_junk() : "");
    done = marker.start;
    is_in_scan = marker.code == kScanMarker || marker.is_restart();
    const bool has_length = !marker.is_restart() && marker.code != kEndMarker;
    const size_t length = has_length ? uint8_t(file[marker.end]) << 8 | uint8_t(file[marker.end + 1]) : 0;
    marker = find_marker(bytes_of(file), marker.end + length);
  }
  return one_in(2) ? padded + file.substr(done) : padded;
}

struct Outcome {
  std::vector<uint8_t> pixels;
  bool is_sound;
};

Outcome read(const std::string& file, bool allow_truncated) {
  const Exact exact(file);
  Outcome outcome{};
  Reader reader(bytes_of(exact.text()), allow_truncated);
  reader.run([&](jpeg_decompress_struct& info) {
    if (info.image_width > 4 * kSide || info.image_height > 4 * kSide) throw stoker::SampleError("too large");
    jpeg_start_decompress(&info);
    const size_t stride = info.output_width * info.output_components;
    outcome.pixels.resize(stride * info.output_height);
    for (JSAMPROW row = outcome.pixels.data(); info.output_scanline < info.output_height; row += stride)
      jpeg_read_scanlines(&info, &row, 1);
    reader.check_end_of_file();
  });
  outcome.is_sound = reader.is_sound();
  return outcome;
}

}  // namespace

int main() {
  fuzz("JPEG leftovers", [](bool damages) {
    const std::string file = make_file(), padded = add_junk(file);
    if (!damages) return require(read(padded, one_in(2)).pixels == read(file, false).pixels, "junk changes no pixel");
    const std::string damaged = mutate(padded);
    if (!read(damaged, true).is_sound) return;
    try {
      require(read(damaged, false).is_sound, "what is sound with allow_truncated gives no warning without it");
    } catch (const stoker::SampleError&) {
      require(false, "what is sound with allow_truncated loads without it");
    }
  });
}
