// The chunks of a WebP file, as RFC 9649 describes them.
#pragma once

#include "codecs/codec.h"

namespace stoker::webp {

using Bytes = std::span<const uint8_t>;

// The image, or an animation's first frame. The spans are whole chunks, as far as the file has them.
struct Frame {
  int y = 0, x = 0, height = 0, width = 0;  // on the canvas
  bool is_lossless = false;
  Bytes image;
  Bytes alpha_and_image;  // empty unless a lossy image has a plane of alpha
};

struct Container {
  codecs::Header header;  // of the canvas
  Frame frame;
  bool is_truncated;
};

bool has_signature(Bytes file);

// Throws SampleError unless the file gets as far as the size of its first frame.
Container read_container(Bytes file);

[[noreturn]] void fail_as_truncated();
[[noreturn]] void fail_as_damaged(const char* fault);

}  // namespace stoker::webp
