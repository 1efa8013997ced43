// Replaces libjpeg-turbo's entropy decoder, through a struct that is private to the library.
#pragma once

#include <string>

#include "codecs/jpeg/reader.h"

namespace stoker::jpeg {

using DecodeMcu = boolean (*)(j_decompress_ptr info, JBLOCKROW* blocks);

// The private jpeg_entropy_decoder starts with two function pointers: start_pass, then decode_mcu.
constexpr int kDecodeMcuSlot = 1;

// That of the headers, such as 2001005 for 2.1.5. The library has no call that reports its own.
#ifdef LIBJPEG_TURBO_VERSION_NUMBER
constexpr int kLibraryVersion = LIBJPEG_TURBO_VERSION_NUMBER;
#else
constexpr int kLibraryVersion = 0;
#endif

// Returns why the hook must not be used with this library, or an empty string. It writes to the private struct only
// once it has seen the library call `slot`. Tests pass other arguments, to stand for another library.
std::string check_entropy_hook(int version = kLibraryVersion, int slot = kDecodeMcuSlot);

// After jpeg_start_decompress. Safe only if check_entropy_hook() has passed.
inline void install_entropy_hook(jpeg_decompress_struct& info, DecodeMcu decode_mcu) {
  reinterpret_cast<DecodeMcu*>(info.entropy)[kDecodeMcuSlot] = decode_mcu;
}

}  // namespace stoker::jpeg
