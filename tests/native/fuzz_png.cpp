// Writes PNGs of every kind, and damages them, also under their checksums. Windows must equal the whole image, and
// fail where it fails.

#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <deque>

#include "codecs/jpeg/seek_index.h"
#include "codecs/png/png.h"
#include "fuzzing.h"
#include "kernels/kernels.h"

using namespace stoker;
using namespace fuzzing;
using codecs::Color;
using std::string;

namespace {

struct Image {
  int height, width, color_type, channels, depth;
  bool is_interlaced;
  std::vector<int> samples;
};

Image make_image() {
  constexpr std::pair<int, int> kChannelsByType[] = {{0, 1}, {2, 3}, {3, 1}, {4, 2}, {6, 4}};
  const auto [type, channels] = kChannelsByType[below(5)];
  const int depth = channels > 1 ? 8 << below(2) : 1 << below(type == 3 ? 4 : 5), side = one_in(12) ? 90 : 12;
  Image image{1 + int(below(side)), 1 + int(below(side)), type, channels, depth, one_in(3), {}};
  image.samples.resize(image.height * image.width * channels);
  const int levels = std::min(1 << depth, one_in(2) ? 7 : 65536);
  for (int& sample : image.samples) sample = int(below(levels));
  return image;
}

// As the standard defines it.
int predict(int filter, int left, int above, int corner) {
  const int guess = left + above - corner;
  const auto is_nearer = [&](int a, int b) { return std::abs(guess - a) < std::abs(guess - b); };
  const int predictions[] = {0, left, above, (left + above) / 2, std::min({left, above, corner}, is_nearer)};
  return predictions[filter];
}

string filter_pass(const Image& image, int top, int left, int row_step, int column_step) {
  const size_t back = (image.channels * image.depth + 7) / 8;
  const bool is_mostly_paeth = one_in(2);
  string filtered;
  std::vector<uint8_t> above;
  for (int y = top; y < image.height && left < image.width; y += row_step) {
    std::vector<uint8_t> row(back);
    for (int x = left, used = 0; x < image.width; x += column_step) {
      for (int channel = 0; channel < image.channels; ++channel, used += image.depth) {
        const int sample = image.samples[(y * image.width + x) * image.channels + channel];
        if (image.depth == 16) row.push_back(uint8_t(sample >> 8));
        if (used % 8 == 0) row.push_back(0);
        row.back() |= uint8_t(sample << std::max(8 - image.depth - used % 8, 0));
      }
    }
    above.resize(row.size());
    const int filter = is_mostly_paeth && !one_in(4) ? 4 : int(below(5));
    filtered += char(filter);
    for (size_t i = back; i < row.size(); ++i)
      filtered += char(row[i] - predict(filter, row[i - back], above[i], above[i - back]));
    above = row;
  }
  return filtered;
}

string compress(string rows) {
  static isal_zstream state;
  string stream(rows.size() + 1024, 0);
  isal_deflate_stateless_init(&state);
  state.gzip_flag = IGZIP_ZLIB;
  state.next_in = (uint8_t*)rows.data(), state.avail_in = uint32_t(rows.size());
  state.next_out = (uint8_t*)stream.data(), state.avail_out = uint32_t(stream.size());
  require(isal_deflate_stateless(&state) == COMP_OK, "the rows are compressed");
  return stream.substr(0, state.total_out);
}

string write_file(const Image& image, const string& palette, bool damage) {
  const auto maybe_mutate = [&](const string& sound) { return damage && one_in(8) ? mutate(sound) : sound; };
  const auto chunk = [&](const char* type, const string& sound) {
    const string body = type + maybe_mutate(sound);
    const uint32_t checksum = crc32_gzip_refl(0, (const uint8_t*)body.data(), body.size());
    return number(body.size() - 4, 4, true) + body + number(checksum, 4, true);
  };
  string rows = image.is_interlaced ? filter_pass(image, 0, 0, 8, 8) : filter_pass(image, 0, 0, 1, 1);
  for (int step = 8; image.is_interlaced && step > 1; step /= 2)
    rows += filter_pass(image, 0, step / 2, step, step), rows += filter_pass(image, step / 2, 0, step, step / 2);
  const string stream = compress(maybe_mutate(rows));
  const size_t cut = below(std::ssize(stream));
  const string header = number(image.width, 4, true) + number(image.height, 4, true) + char(image.depth) +
                        char(image.color_type) + string(2, 0) + char(image.is_interlaced);
  return maybe_mutate("\x89PNG\r\n\x1a\n" + chunk("IHDR", header) + chunk("PLTE", palette) +
                      chunk("IDAT", stream.substr(0, cut)) + chunk("IDAT", stream.substr(cut)) + chunk("IEND", ""));
}

// Empty if the file is refused.
std::vector<int> decode(std::span<const uint8_t> file, const codecs::Request& request,
                        decltype(&codecs::decode) decoder = codecs::decode) {
  std::deque<std::vector<uint8_t>> memory;
  std::vector<int> samples;
  try {
    const uint8_t dirt = uint8_t(bits());
    const auto pixels = decoder(file, request, [&](size_t size) { return memory.emplace_back(size, dirt).data(); });
    require(pixels.data == memory.back().data(), "the pixels lie in the last memory");
    for (int y = 0; y < request.height; ++y) {
      const uint8_t* row = pixels.data + y * pixels.row_stride;
      for (int i = 0; i < request.width * pixels.channels; ++i)
        samples.push_back(pixels.sample_bytes == 1 ? row[i] : reinterpret_cast<const uint16_t*>(row)[i]);
    }
  } catch (const SampleError&) {
  }
  return samples;
}

std::vector<int> convert_to_stored(const Image& image, const string& palette) {
  std::vector<int> stored;
  for (const int sample : image.samples) {
    if (image.color_type != 3) stored.push_back(image.depth < 8 ? sample * 255 / ((1 << image.depth) - 1) : sample);
    for (size_t at = 3 * sample; image.color_type == 3 && at < 3u * sample + 3; ++at)
      stored.push_back(at < palette.size() ? uint8_t(palette[at]) : 0);
  }
  return stored;
}

void png_file(bool damage) {
  select_kernels(supported_kernels()[below(std::ssize(supported_kernels()))]->name);
  const Image image = make_image();
  const string palette = noise(3 + 3 * below(256));
  const Exact bytes(write_file(image, palette, damage));
  const std::span file((const uint8_t*)bytes.data(), bytes.size);
  const auto header = codecs::read_header(file);
  if (!header || int64_t{header->height} * header->width > 1 << 16) throw SampleError("not a small PNG");

  const Color color = damage ? Color(below(4)) : Color::stored;
  const codecs::Request whole{0, 0, header->height, header->width, color, false, 1, one_in(4)};
  codecs::Request window = whole;
  window.y = int(below(whole.height)), window.height = 1 + int(below(whole.height - window.y));
  window.x = int(below(whole.width)), window.width = 1 + int(below(whole.width - window.x));
  const auto first = decode(file, window), all = decode(file, whole);
  require(damage || all == convert_to_stored(image, palette), "a sound file gives what was written");
  std::vector<int> part;
  const size_t channels = all.size() / whole.height / whole.width;
  for (int y = window.y; y < window.y + window.height; ++y) {
    const auto row = all.begin() + (y * whole.width + window.x) * channels;
    part.insert(part.end(), row, row + window.width * channels);
  }
  require(first == part && decode(file, window) == part, "a window equals the whole image, in a new file or a known");
  const auto regular = decode(file, whole, png::decode_regular);
  require(regular.empty() ? damage || image.is_interlaced : regular == all, "strictness changes no pixel");
  if (all.empty()) throw SampleError("refused");
}

}  // namespace

int main() {
  jpeg::set_process_seek_index(1 << 20, "");
  fuzz("PNG", png_file);
}
