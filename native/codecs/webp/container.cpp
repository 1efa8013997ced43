#include "codecs/webp/container.h"

#include <webp/decode.h>

#include <algorithm>
#include <cstring>
#include <string>

#include "codecs/exif.h"
#include "runtime/sample_error.h"

namespace stoker::webp {
namespace {

constexpr size_t kFileHeaderBytes = 12, kChunkHeaderBytes = 8, kCanvasHeaderBytes = 10, kFrameHeaderBytes = 16;
constexpr uint32_t kAnimationFlag = 2, kAlphaFlag = 16;

uint32_t read(Bytes bytes, size_t at, int size) { return codecs::number_at(bytes, at, size, false); }

struct Chunk {
  Bytes whole;  // with its header and its padding
  Bytes body;
  bool is_cut;

  bool is(const char* name) const { return std::memcmp(whole.data(), name, 4) == 0; }
};

std::optional<Chunk> take_chunk(Bytes& rest) {
  if (rest.size() < kChunkHeaderBytes) return std::nullopt;
  const uint64_t size = read(rest, 4, 4), room = rest.size() - kChunkHeaderBytes;
  const Bytes whole = rest.first(kChunkHeaderBytes + std::min(size + size % 2, room));
  rest = rest.subspan(whole.size());
  return Chunk{whole, whole.subspan(kChunkHeaderBytes, std::min(size, room)), size > room};
}

// Finds the first image among these chunks, and says whether its own header declares alpha.
bool read_frame(Bytes chunks, Container& container) {
  const uint8_t* alpha = nullptr;
  while (const auto chunk = take_chunk(chunks)) {
    if (chunk->is_cut && !container.is_truncated) fail_as_damaged("a chunk is longer than what holds it");
    if (chunk->is("ALPH") && !alpha) alpha = chunk->whole.data();
    if (!chunk->is("VP8 ") && !chunk->is("VP8L")) continue;

    WebPBitstreamFeatures features;
    const VP8StatusCode status = WebPGetFeatures(chunk->whole.data(), chunk->whole.size(), &features);
    if (status == VP8_STATUS_NOT_ENOUGH_DATA && container.is_truncated) fail_as_truncated();
    if (status != VP8_STATUS_OK) fail_as_damaged("its image does not start with a valid header");
    Frame& frame = container.frame;
    frame.height = features.height, frame.width = features.width;
    frame.is_lossless = chunk->is("VP8L"), frame.image = chunk->whole;
    if (alpha && !frame.is_lossless) frame.alpha_and_image = {alpha, chunks.data()};
    return features.has_alpha;
  }
  if (container.is_truncated) fail_as_truncated();
  fail_as_damaged("it holds no image");
}

void read_animation(Bytes chunks, Container& container) {
  while (const auto chunk = take_chunk(chunks)) {
    if (!chunk->is("ANMF")) continue;
    if (chunk->is_cut && !container.is_truncated) fail_as_damaged("a chunk is longer than what holds it");
    Frame& frame = container.frame;
    frame.x = int(2 * read(chunk->body, 0, 3)), frame.y = int(2 * read(chunk->body, 3, 3));
    read_frame(chunk->whole.subspan(std::min(kChunkHeaderBytes + kFrameHeaderBytes, chunk->whole.size())), container);
    if (frame.y + frame.height > container.header.height || frame.x + frame.width > container.header.width)
      fail_as_damaged("its first frame lies outside the canvas");
    return;
  }
  if (container.is_truncated) fail_as_truncated();
  fail_as_damaged("it is an animation without frames");
}

int read_orientation(Bytes chunks) {
  while (const auto chunk = take_chunk(chunks)) {
    if (chunk->is("EXIF")) return std::max(codecs::read_exif_orientation(chunk->body), 1);
  }
  return 1;
}

}  // namespace

void fail_as_truncated() { throw SampleError("truncated WebP: the file ends before the image does"); }
void fail_as_damaged(const char* fault) { throw SampleError(std::string("damaged WebP: ") + fault); }

bool has_signature(Bytes file) {
  return file.size() >= kFileHeaderBytes && std::memcmp(&file[0], "RIFF", 4) == 0 &&
         std::memcmp(&file[8], "WEBP", 4) == 0;
}

Container read_container(Bytes file) {
  const uint64_t size = std::max<uint64_t>(kChunkHeaderBytes + uint64_t{read(file, 4, 4)}, kFileHeaderBytes);
  const Bytes chunks = file.first(std::min<uint64_t>(size, file.size())).subspan(kFileHeaderBytes);
  Container container{{0, 0, 3, read_orientation(chunks)}, {}, size > file.size()};
  codecs::Header& header = container.header;
  Frame& frame = container.frame;

  Bytes rest = chunks;
  const auto canvas = take_chunk(rest);
  if (!canvas || !canvas->is("VP8X")) {
    header.channels += read_frame(chunks, container);
    header.height = frame.height, header.width = frame.width;
    frame.alpha_and_image = {};
    return container;
  }

  if (canvas->is_cut && container.is_truncated) fail_as_truncated();
  if (canvas->body.size() < kCanvasHeaderBytes) fail_as_damaged("its extended header is too short");
  const uint32_t flags = canvas->body[0];
  header.width = int(read(canvas->body, 4, 3) + 1), header.height = int(read(canvas->body, 7, 3) + 1);
  if (flags & kAnimationFlag) {
    read_animation(rest, container);
  } else {
    read_frame(rest, container);
    if (frame.height != header.height || frame.width != header.width)
      fail_as_damaged("its image and its canvas differ in size");
  }
  if (flags & kAlphaFlag) {
    header.channels = 4;
  } else {
    frame.alpha_and_image = {};
  }
  return container;
}

}  // namespace stoker::webp
