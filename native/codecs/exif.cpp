#include "codecs/exif.h"

#include <algorithm>
#include <cstring>

namespace stoker::codecs {

using Bytes = std::span<const uint8_t>;

uint32_t number_at(Bytes bytes, uint64_t at, int size, bool big_endian) {
  if (at + size > bytes.size()) return 0;
  uint32_t value = 0;
  for (int i = 0; i < size; ++i) value = value << 8 | bytes[at + (big_endian ? i : size - 1 - i)];
  return value;
}

int read_exif_orientation(Bytes block) {
  constexpr uint32_t kOrientationTag = 0x0112, kShort = 3, kLong = 4, kEntrySize = 12;
  const Bytes tiff = block.size() >= 6 && std::memcmp(block.data(), "Exif\0", 5) == 0 ? block.subspan(6) : block;
  if (tiff.size() < 8) return 0;
  if (tiff[0] != tiff[1] || (tiff[0] != 'M' && tiff[0] != 'I')) return 0;
  const auto read = [&](uint64_t at, int size) { return number_at(tiff, at, size, tiff[0] == 'M'); };

  const uint64_t directory = read(4, 4);
  const uint64_t end = std::min<uint64_t>(directory + 2 + read(directory, 2) * kEntrySize, tiff.size());
  for (uint64_t entry = directory + 2; entry < end; entry += kEntrySize) {
    if (read(entry, 2) != kOrientationTag) continue;
    const uint32_t type = read(entry + 2, 2);
    const uint32_t value = type == kShort ? read(entry + 8, 2) : type == kLong ? read(entry + 8, 4) : 0;
    return value <= 8 ? static_cast<int>(value) : 0;
  }
  return 0;
}

}  // namespace stoker::codecs
