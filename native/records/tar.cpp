// Tar archives: POSIX (ustar and pax) and GNU.

#include <algorithm>
#include <charconv>

#include "records/format.h"

namespace stoker::records {
namespace {

constexpr int64_t kBlock = 512;
constexpr int64_t kTypeOffset = 156, kTargetOffset = 157;
// In an old GNU sparse header, and in each block of its map: whether such a block follows.
constexpr int64_t kFirstMoreOffset = 482, kNextMoreOffset = 504;
constexpr int64_t kMaxExtensionBytes = 1 << 20;

// Octal, or binary after a marker. Negative if it is neither.
int64_t number_in(std::string_view field) {
  int64_t value = 0;
  if (field[0] == '\x80') {
    for (const char byte : field.substr(1)) {
      if (value >> 40) return -1;
      value = value << 8 | uint8_t(byte);
    }
    return value;
  }
  field.remove_prefix(std::min(field.find_first_not_of(' '), field.size()));
  for (const char digit : field) {
    if (digit == ' ' || digit == 0) break;
    if (digit < '0' || digit > '7') return -1;
    value = value * 8 + (digit - '0');
  }
  return value;
}

int64_t length_in(std::string_view header) {
  if (std::ssize(header) < kBlock) return kDamaged;
  const std::string_view checksum = header.substr(148, 8);
  int sum = 0;
  for (const char byte : header.substr(0, kBlock)) sum += uint8_t(byte);
  for (const char byte : checksum) sum += ' ' - uint8_t(byte);
  const int64_t size = number_in(header.substr(124, 12));
  return sum == number_in(checksum) && size >= 0 ? kBlock + size : kDamaged;
}

bool is_regular(char type) { return type == '0' || type == 0 || type == '7'; }

std::string text_in(std::string_view field) { return std::string(field.substr(0, field.find('\0'))); }

std::string name_in(std::string_view header) {
  const bool has_prefix = header.substr(257, 6) == std::string_view("ustar\0", 6) && header[345];
  return (has_prefix ? text_in(header.substr(345, 155)) + '/' : "") + text_in(header.substr(0, 100));
}

// What the headers before a member say about it.
struct Extension {
  std::string name, sparse_name, target;
  int64_t size = -1;
  bool is_unreadable = false, is_sparse = false, is_present = false;

  void read(char type, std::string_view text) {
    is_present = true;
    if (!text.empty() && !text[0]) is_unreadable = true;  // zeroed
    if (type == 'x') read_pax(text);
    if (type == 'L') name = text_in(text);
    if (type == 'K') target = text_in(text);
  }

  // Lines of "<length> <key>=<value>\n".
  void read_pax(std::string_view text) {
    while (!text.empty() && text[0]) {
      size_t length = 0;
      const size_t digits = std::from_chars(text.data(), text.data() + text.size(), length).ptr - text.data();
      if (length < digits + 2 || length > text.size() || text[length - 1] != '\n') {
        is_unreadable = true;
        return;
      }
      const std::string_view line = text.substr(digits + 1, length - digits - 2);
      if (line.starts_with("path=")) name = text_in(line.substr(5));
      if (line.starts_with("size=")) std::from_chars(line.data() + 5, line.data() + line.size(), size);
      if (line.starts_with("linkpath=")) target = text_in(line.substr(9));
      if (line.starts_with("GNU.sparse.")) is_sparse = true;
      if (line.starts_with("GNU.sparse.name=")) sparse_name = text_in(line.substr(16));
      text.remove_prefix(length);
    }
  }
};

// The length of the blocks between an old GNU sparse header and its contents.
int64_t measure_sparse_map(FileWindow& file, int64_t header) {
  int64_t length = 0;
  for (int64_t more = header + kFirstMoreOffset;; length += kBlock) {
    const std::string_view flag = file.at(more, 1);
    if (flag.empty() || !flag[0]) return length;
    more = header + kBlock + length + kNextMoreOffset;
  }
}

class Tar : public Format {
 public:
  int fields() const override { return 1; }
  int64_t alignment() const override { return kBlock; }
  int64_t measure(FileWindow& file, int64_t offset) const override { return length_in(file.at(offset, kBlock)); }

  // Regular files that are not hidden. An archive that lacks its end mark ends in a damaged record.
  Listing list(FileWindow& file, int64_t offset, int64_t limit) const override {
    Listing listing;
    const auto add = [&](int64_t length, const std::string& name) {
      listing.add(file, offset, length);
      listing.names += name + '\0';
      return std::ssize(listing.offsets) == limit;
    };
    Extension extension;
    bool may_end = false;
    while (offset < file.size()) {
      const std::string_view header = file.at(offset, std::min(kBlock, file.size() - offset));
      // Archives that were joined go on after an end mark.
      if (header.find_first_not_of('\0') == header.npos && !extension.is_present) {
        const int64_t not_zero = file.skip_zeros(offset);
        const int64_t length = not_zero == file.size() ? not_zero - offset : (not_zero - offset) / kBlock * kBlock;
        listing.remarks.push_back({Remark::kZeros, offset, length, "", ""});
        may_end = true;
        offset += std::max(length, kBlock);
        continue;
      }
      const int64_t length = length_in(header);
      if (length == kDamaged) {
        if (add(kDamaged, "")) return listing;
        offset = recover(file, offset);
        extension = {};
        may_end = true;
        continue;
      }
      may_end = false;
      const char type = header[kTypeOffset];
      if (type == 'x' || type == 'L' || type == 'K') {
        const std::string_view text = length > kMaxExtensionBytes ? "" : file.at(offset + kBlock, length - kBlock);
        if (std::ssize(text) != length - kBlock) extension.is_unreadable = true;
        extension.read(type, text);
      } else {
        if (!extension.sparse_name.empty()) extension.name = extension.sparse_name;
        const std::string name = extension.name.empty() ? name_in(header) : extension.name;
        const bool is_file = (is_regular(type) || type == 'S') && !name.ends_with('/');
        const bool is_hidden = name[name.rfind('/') + 1] == '.';
        // The contents of a sparse file are not its bytes.
        const bool is_sparse = type == 'S' || extension.is_sparse;
        const bool outgrew_header = extension.size >= 0 && extension.size != length - kBlock;
        const int64_t readable = extension.is_unreadable || outgrew_header || is_sparse ? kDamaged : length;
        if (type == '1' || type == '2') {
          const std::string target =
              extension.target.empty() ? text_in(header.substr(kTargetOffset, 100)) : extension.target;
          listing.remarks.push_back({type == '1' ? Remark::kHardLink : Remark::kSymbolicLink, offset, 0, name, target});
        } else if (is_file && is_hidden) {
          listing.remarks.push_back({Remark::kHiddenFile, offset, readable, name, ""});
        } else if (is_file) {
          if (is_sparse) listing.remarks.push_back({Remark::kSparseFile, offset, 0, name, ""});
          if (add(readable, name)) return listing;
          may_end = length > file.size() - offset;  // reading the member reports the truncation
        }
        if (type == 'S') offset += measure_sparse_map(file, offset);
        extension = {};
      }
      offset += (length + kBlock - 1) / kBlock * kBlock;
    }
    offset = file.size();
    if (!may_end && offset) add(kDamaged, "");
    return listing;
  }

  void parse(std::span<char> record, std::span<Field> fields) const override {
    const int64_t length = length_in({record.data(), record.size()});
    if (length == kDamaged || !is_regular(record[kTypeOffset])) fail_on_header();
    if (length != std::ssize(record)) fail_on_length(length, std::ssize(record));
    fields[0] = {record.data() + kBlock, length - kBlock, {}};
  }
};

}  // namespace

std::unique_ptr<Format> tar_format() { return std::make_unique<Tar>(); }

}  // namespace stoker::records
