// Progressive files through stoker's own entropy decoder and the seek index.
#pragma once

#include "codecs/jpeg/jpeg.h"

namespace stoker::jpeg {

// The key of its entry in the index.
uint64_t make_progressive_key(std::span<const uint8_t> file);

// Empty for a file that is damaged or irregular in any way, which is for libjpeg to judge.
std::optional<Pixels> decode_progressive(std::span<const uint8_t> file, const Request& request, SeekIndex& index,
                                         const Allocate& allocate);

// Whether decode_progressive() takes the file, after a pass over its codes if it is new.
bool check_progressive(std::span<const uint8_t> file, SeekIndex& index, const Allocate& allocate);

}  // namespace stoker::jpeg
