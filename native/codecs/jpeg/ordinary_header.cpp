#include "codecs/jpeg/ordinary_header.h"

#include <cstdint>

namespace stoker::jpeg {
namespace {

using namespace std::literals;

enum Marker {
  kBaseline = 0xC0,
  kProgressive = 0xC2,
  kHuffmanTables = 0xC4,
  kScan = 0xDA,
  kQuantization = 0xDB,
  kRestartInterval = 0xDD,
  kJfif = 0xE0,
  kIcc = 0xE2,
  kPhotoshop = 0xED,
  kAdobe = 0xEE,
  kLastApplication = 0xEF,
  kComment = 0xFE,
};
constexpr size_t kTableBytes = 65;

int read_number(std::string_view bytes, size_t at) { return uint8_t(bytes[at]) << 8 | uint8_t(bytes[at + 1]); }

bool is_ordinary(int marker, std::string_view body) {
  switch (marker) {
    case kQuantization:
      while (body.size() >= kTableBytes && uint8_t(body[0]) < 16) body.remove_prefix(kTableBytes);
      return body.empty();
    case kJfif:
    case kAdobe:
      return body.size() >= 12;
    case kIcc:
      return body.size() >= 14 && body.starts_with("ICC_PROFILE\0"sv);
    case kPhotoshop:
      return body.find("8BIM", body.size() < 7 ? 0 : body.size() - 7) == body.npos;
    case kHuffmanTables:
    case kRestartInterval:
    case kComment:
      return true;
  }
  return marker >= kJfif && marker <= kLastApplication;
}

}  // namespace

std::optional<OrdinaryHeader> read_ordinary_header(std::string_view file) {
  std::optional<OrdinaryHeader> header;
  for (size_t end = 2; end + 4 <= file.size();) {
    const int marker = read_number(file, end) - 0xFF00;
    const size_t start = end + 4;
    end += 2 + read_number(file, end + 2);
    if (end < start || end > file.size()) break;
    const std::string_view body = file.substr(start, end - start);
    if (marker == kScan) {
      if (header) header->size = end;
      return header;
    }
    if (marker >= kBaseline && marker <= kProgressive && !header && body.size() >= 6) {
      const int channels = body[5];
      if (body[0] != 8 || (channels != 1 && channels != 3) || std::ssize(body) != 6 + 3 * channels) break;
      header = {read_number(body, 1), read_number(body, 3), channels, 0};
    } else if (!is_ordinary(marker, body)) {
      break;
    }
  }
  return {};
}

}  // namespace stoker::jpeg
