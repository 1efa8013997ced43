#pragma once

#include "codecs/codec.h"

namespace stoker::png {

extern const codecs::Codec kCodec;

// Whether it is a PNG whose header, palette and data are whole and in order, and that decodes without a warning. Throws
// SampleError if it does not decode. A file that the seek index does not know is inflated, and entered there.
bool check(std::span<const uint8_t> file, const codecs::Allocate& allocate);

// Like codecs::decode, but it throws SampleError for a file that is interlaced, or that departs from the standard in
// any way that concerns its pixels. Other decoders disagree about such files.
codecs::Pixels decode_regular(std::span<const uint8_t> file, const codecs::Request& request,
                              const codecs::Allocate& allocate);

}  // namespace stoker::png
