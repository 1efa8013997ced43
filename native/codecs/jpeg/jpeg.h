#pragma once

#include "codecs/codec.h"

namespace stoker::jpeg {

using codecs::Allocate, codecs::Color, codecs::Header, codecs::Pixels, codecs::Request;

extern const codecs::Codec kCodec;

// Empty when the bytes are not a JPEG that decode() reads. Throws SampleError when the header is broken.
std::optional<Header> read_header(std::span<const uint8_t> bytes);

class SeekIndex;

// Decodes a window, whose bytes equal those of the same window of a whole decode by libjpeg-turbo. Throws SampleError
// for a truncated or damaged file, wherever the window lies. Without an index, libjpeg-turbo does all the work. Pass
// one only if check_entropy_hook() has passed.
Pixels decode(std::span<const uint8_t> bytes, const Request& request, SeekIndex* index, const Allocate& allocate);

// Whether the index knows the file to be sound, after a pass over its codes if it is new. If not, only decode() can
// tell. Throws SampleError for a broken header.
bool check(std::span<const uint8_t> bytes, SeekIndex* index, const Allocate& allocate);

}  // namespace stoker::jpeg
