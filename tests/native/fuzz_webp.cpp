// Decodes windows of sound and damaged WebP files. A window must equal that of a whole decode, and share its verdict.

#include <webp/decode.h>
#include <webp/encode.h>

#include <vector>

#include "codecs/codec.h"
#include "codecs/jpeg/seek_index.h"
#include "fuzzing.h"

namespace {

using namespace fuzzing;
using namespace stoker;
using codecs::Color;

std::string chunk(const char* name, const std::string& body) {
  return name + number(body.size(), 4) + body + std::string(body.size() % 2, 0);
}

// Smooth enough for the loop filters and alpha's filters to be used.
std::string encode(int height, int width) {
  std::vector<uint8_t> rgba(height * width * 4);
  const int grain = 1 + int(below(60)), alpha_kind = int(below(4));
  for (int at = 0, offset = 0; at < height * width; ++at) {
    const int y = at / width, x = at % width;
    if (x == 0) offset = int(below(8));
    for (int c = 0; c < 3; ++c) rgba[4 * at + c] = uint8_t(y * (c + 1) + x * (3 - c) + below(grain));
    rgba[4 * at + 3] = uint8_t(alpha_kind == 0 ? 255 : alpha_kind == 1 ? x + 9 * offset : x * y + below(alpha_kind));
  }
  WebPConfig config;
  WebPPicture picture;
  WebPMemoryWriter writer;
  require(WebPConfigInit(&config) && WebPPictureInit(&picture), "libwebp has its headers' version");
  WebPMemoryWriterInit(&writer);
  config.lossless = one_in(4), config.quality = float(below(101)), config.method = int(below(4));
  config.filter_type = one_in(2), config.filter_strength = int(below(101)), config.partitions = int(below(4));
  config.alpha_filtering = int(below(3)), config.alpha_compression = !one_in(4);
  picture.use_argb = config.lossless, picture.height = height, picture.width = width;
  picture.writer = WebPMemoryWrite, picture.custom_ptr = &writer;
  require(WebPPictureImportRGBA(&picture, rgba.data(), width * 4) && WebPEncode(&config, &picture), "it encodes");
  const std::string file(reinterpret_cast<char*>(writer.mem), writer.size);
  WebPPictureFree(&picture);
  WebPMemoryWriterClear(&writer);
  return file;
}

// The same image as a frame on a larger canvas, with an orientation.
std::string animate(const std::string& still, int height, int width) {
  const std::string image = still.substr(still.compare(12, 4, "VP8X") ? 12 : 30);
  const int y = int(below(9)), x = int(below(9));
  const auto size = [](int64_t rows, int64_t columns) { return number(columns - 1, 3) + number(rows - 1, 3); };
  const std::string exif("II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0", 22);
  const std::string frame = chunk("ANMF", number(x, 3) + number(y, 3) + size(height, width) + number(0, 4) + image);
  const std::string canvas = size(height + 2 * y + below(9), width + 2 * x + below(9));
  return chunk("RIFF", "WEBP" + chunk("VP8X", number(one_in(2) ? 10 : 26, 4) + canvas) + chunk("ANIM", number(0, 6)) +
                           frame + frame + chunk("EXIF", exif));
}

// The window's rows, joined.
std::string decode(std::span<const uint8_t> file, const codecs::Request& request, int channels) {
  std::vector<std::unique_ptr<uint8_t[]>> memory;
  const auto allocate = [&](size_t count) {
    return static_cast<uint8_t*>(std::memset(memory.emplace_back(new uint8_t[count]).get(), int(bits()), count));
  };
  const codecs::Pixels pixels = codecs::decode(file, request, allocate);
  std::string rows;
  for (int y = 0; y < request.height; ++y)
    rows.append(reinterpret_cast<char*>(pixels.data + y * pixels.row_stride), request.width * channels);
  return rows;
}

void check_windows(const std::string& content, bool is_sound_still) {
  const Exact exact(content);
  const std::span file(reinterpret_cast<const uint8_t*>(exact.data()), exact.size);
  const auto header = codecs::read_header(file);
  if (!header || int64_t{header->height} * header->width > 1 << 16) throw SampleError("not worth decoding");
  const Color color = Color(below(3));
  const int channels = color == Color::rgb ? 3 : color == Color::gray ? 1 : header->channels;
  const codecs::Request whole{0, 0, header->height, header->width, color, false, 1, one_in(2)};
  const auto attempt = [&](const codecs::Request& request) -> std::optional<std::string> {
    try {
      return decode(file, request, channels);
    } catch (const SampleError&) {
      return std::nullopt;
    }
  };

  // The first window meets a new file, and the others one that the index may know.
  std::optional<std::string> image;
  for (int turn = 0; turn < 3; ++turn) {
    codecs::Request window = whole;
    window.y = int(below(whole.height)), window.height = 1 + int(below(whole.height - window.y));
    window.x = int(below(whole.width)), window.width = 1 + int(below(whole.width - window.x));
    const auto part = attempt(window);
    if (turn == 0) image = attempt(whole);
    require(part.has_value() == image.has_value(), "a window has the verdict of the whole");
    for (int y = 0, bytes = window.width * channels; part && y < window.height; ++y) {
      const int at = ((window.y + y) * whole.width + window.x) * channels;
      require(image->compare(at, bytes, *part, y * bytes, bytes) == 0, "a window has the pixels of the whole");
    }
  }
  if (!image) throw SampleError("refused");
  if (is_sound_still && channels > 1) {
    const auto plain = channels == 3 ? WebPDecodeRGBInto : WebPDecodeRGBAInto;
    std::string expected(image->size(), 0);
    plain(file.data(), file.size(), (uint8_t*)expected.data(), expected.size(), whole.width * channels);
    require(*image == expected, "the whole is libwebp's");
  }
}

}  // namespace

int main() {
  jpeg::set_process_seek_index(1 << 24, "");
  std::string still;
  int height = 0, width = 0, uses = 0;
  fuzz("webp", [&](bool damage) {
    if (uses++ % 32 == 0) {
      const int most = one_in(4) ? 96 : 40;
      still = encode(height = 1 + int(below(most)), width = 1 + int(below(most)));
    }
    const bool is_still = !one_in(3);
    const std::string file = is_still ? still : animate(still, height, width);
    const std::string trailer(one_in(2) ? 4096 : 0, 0);  // the index admits no small file
    check_windows((damage ? mutate(file) : file) + trailer, is_still && !damage);
  });
}
