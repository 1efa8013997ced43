#include "codecs/jpeg/leftovers.h"

#include <algorithm>

namespace stoker::jpeg {
namespace {

using Bytes = std::span<const uint8_t>;

constexpr int kTemporaryMarker = 0x01;

bool is_filler(uint8_t byte) { return byte == 0 || byte == 0xFF; }

// Tables, a scan's header, the number of lines, a restart interval, application data or a comment.
bool may_follow_scan(int code) {
  return code == 0xC4 || code == 0xCC || (code >= kScanMarker && code <= 0xDD) || (code & 0xF0) == 0xE0 || code == 0xFE;
}

// It lies beyond the file if the segment is cut short.
size_t find_segment_end(Bytes file, FoundMarker marker) {
  if (marker.end + 2 > file.size()) return file.size() + 1;
  return marker.end + std::max(file[marker.end] << 8 | file[marker.end + 1], 2);
}

// Among junk, a segment must show that it is one: a scan's header by its length, and any other by the next marker.
bool is_well_formed(Bytes file, FoundMarker marker, size_t end) {
  if (end >= file.size()) return false;
  return marker.code == kScanMarker ? end - marker.end == 6u + 2u * file[marker.end + 2] : file[end] == 0xFF;
}

}  // namespace

FoundMarker find_marker(Bytes file, size_t from) {
  for (auto next = file.begin() + from;;) {
    const auto start = std::find(next, file.end(), 0xFF);
    next = std::find_if(start, file.end(), [](uint8_t byte) { return byte != 0xFF; });
    if (next == file.end()) return {size_t(start - file.begin()), file.size(), 0};
    if (*next != 0) return {size_t(start - file.begin()), size_t(next - file.begin()) + 1, *next};
  }
}

void Leftovers::add(Bytes bytes) {
  if (std::ssize(bytes) <= kMaxAlignmentBytes) return;
  size_t changes = 0;  // padding repeats one value, or is made of zeros and stuffed ones
  for (size_t i = 1; i < bytes.size(); ++i)
    changes += bytes[i] != bytes[i - 1] && !(is_filler(bytes[i]) && is_filler(bytes[i - 1]));
  if (changes) runs_ += changes + 1;
}

Sequel find_sequel(Bytes file, FoundMarker marker, bool is_complete, Leftovers& leftovers) {
  size_t first_segment = 0;
  while (marker.code != 0) {
    if (marker.code == kEndMarker || (is_complete && leftovers.look_like_data()))
      return {Sequel::end_marker, first_segment, marker.start};
    size_t next = marker.end;
    if (may_follow_scan(marker.code)) {
      const size_t end = find_segment_end(file, marker);
      const bool is_trusted = leftovers.are_plain();
      if (is_trusted && end > file.size() && !is_complete) break;
      if (is_trusted ? end <= file.size() : is_well_formed(file, marker, end)) {
        if (!first_segment) first_segment = marker.start;
        if (marker.code == kScanMarker) return {Sequel::scan, first_segment, marker.start};
        next = end;
      } else {
        leftovers.add_stray_marker();
      }
    } else if (!marker.is_restart() && marker.code != kTemporaryMarker) {
      leftovers.add_stray_marker();
    }
    marker = find_marker(file, next);
    leftovers.add(file.subspan(next, marker.start - next));
  }
  return {Sequel::end_of_file, first_segment, marker.start};
}

}  // namespace stoker::jpeg
