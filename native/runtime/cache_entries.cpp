#include "runtime/cache_entries.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <vector>

#include "codecs/content_store.h"
#include "platform/file.h"

namespace stoker::cache_entries {
namespace {

using platform::FileHandle;
using Bytes = std::span<const uint8_t>;

constexpr uint64_t kMagic = 0x3145'4843'4143'5453;  // "STCACHE1" on a little-endian machine
constexpr int64_t kMaxObjectBytes = int64_t{1} << 60;

template <class T>
Bytes bytes_of(std::span<T> values) {
  return {reinterpret_cast<const uint8_t*>(values.data()), values.size_bytes()};
}

// The only part that is ever overwritten with other values, so it has a checksum of its own.
struct Check {
  double time;
  uint64_t checksum;

  static Check at(double time, uint64_t seed) { return {time, fingerprint(bytes_of(std::span(&time, 1)), seed)}; }
};

struct Header {
  Check check;
  uint64_t checksum;  // of the rest and the file's name. It seeds all others
  uint64_t magic;
  int64_t size;
  char version[kMaxVersionBytes];  // padded with zeros

  uint64_t compute_checksum(const std::string& path) const {
    const uint64_t name = fingerprint(bytes_of(std::span(path).subspan(path.rfind('/') + 1)));
    return fingerprint(bytes_of(std::span(this, 1)).subspan(offsetof(Header, magic)), name);
  }
  uint64_t compute_checksum(int64_t block, Bytes bytes) const { return fingerprint(bytes, checksum + block) | 1; }

  int64_t locate_checksum(int64_t block) const { return sizeof(Header) + block * sizeof(uint64_t); }
  int64_t locate_block(int64_t block) const {
    return locate_checksum((size + kBlockBytes - 1) / kBlockBytes) + block * kBlockBytes;
  }

  Object describe() const {
    // A time in the future comes from a clock that has been set back since.
    const std::chrono::duration<double> now = std::chrono::system_clock::now().time_since_epoch();
    const bool is_sound = Check::at(check.time, checksum).checksum == check.checksum && check.time <= now.count();
    return {size, {version, std::ranges::find(version, '\0')}, is_sound ? check.time : 0};
  }
};
static_assert(sizeof(Header) == 512);

Header make_header(const std::string& path, const Object& object) {
  Header header{{}, 0, kMagic, object.size, {}};
  object.version.copy(header.version, kMaxVersionBytes);
  header.checksum = header.compute_checksum(path);
  header.check = Check::at(object.checked, header.checksum);
  return header;
}

bool read_all(const FileHandle& file, int64_t offset, int64_t length, void* destination) {
  for (int64_t done = 0, got; done < length; done += got) {
    got = file.read_at(offset + done, length - done, static_cast<char*>(destination) + done);
    if (got <= 0) return false;
  }
  return true;
}

std::optional<Header> read_header(const FileHandle& file, const std::string& path) {
  Header header;
  if (!read_all(file, 0, sizeof header, &header) || header.magic != kMagic || header.size < 0 ||
      header.size > kMaxObjectBytes || header.checksum != header.compute_checksum(path))
    return std::nullopt;
  return header;
}

Bytes get_block(Bytes blocks, size_t number) {
  const Bytes rest = blocks.subspan(number * kBlockBytes);
  return rest.first(std::min<size_t>(rest.size(), kBlockBytes));
}

std::optional<std::span<uint8_t>> read_range(const FileHandle& file, const Header& header, int64_t start, int64_t end,
                                             const std::function<uint8_t*(size_t)>& allocate) {
  if (start == end) return std::span(allocate(0), 0);
  const int64_t first = start / kBlockBytes, count = (end + kBlockBytes - 1) / kBlockBytes - first;
  const int64_t length = std::min(count * kBlockBytes, header.size - first * kBlockBytes);
  if (header.locate_block(first) + length > file.query_status().size) return std::nullopt;
  std::vector<uint64_t> checksums(count);
  if (!read_all(file, header.locate_checksum(first), count * sizeof(uint64_t), checksums.data()) ||
      std::ranges::count(checksums, 0))
    return std::nullopt;
  const std::span blocks(allocate(length), length);
  if (!read_all(file, header.locate_block(first), length, blocks.data())) return std::nullopt;
  for (int64_t i = 0; i < count; ++i)
    if (checksums[i] != header.compute_checksum(first + i, get_block(blocks, i))) return std::nullopt;
  return blocks.subspan(start % kBlockBytes, end - start);
}

// Adds the bytes of the blocks that are new.
void write_blocks(const FileHandle& file, const Header& header, int64_t start, Bytes bytes, Written& written) {
  const int64_t first = (start + kBlockBytes - 1) / kBlockBytes, end = start + std::ssize(bytes);
  const int64_t length = (end == header.size ? end : end / kBlockBytes * kBlockBytes) - first * kBlockBytes;
  if (length <= 0) return;
  const Bytes blocks = bytes.subspan(first * kBlockBytes - start, length);
  std::vector<uint64_t> checksums((length + kBlockBytes - 1) / kBlockBytes);
  read_all(file, header.locate_checksum(first), checksums.size() * sizeof(uint64_t), checksums.data());
  for (size_t i = 0; i < checksums.size(); ++i) {
    if (!checksums[i]) written.added += get_block(blocks, i).size();
    checksums[i] = header.compute_checksum(first + i, get_block(blocks, i));
  }
  written.error = file.write_at(header.locate_block(first), blocks);
  if (!written.error) written.error = file.write_at(header.locate_checksum(first), bytes_of(std::span(checksums)));
}

bool is_of(const Header& header, const Object& object, double oldest_check) {
  const Object stored = header.describe();
  return stored.size == object.size &&
         (object.version.empty() ? stored.checked >= oldest_check : stored.version == object.version);
}

}  // namespace

std::optional<Found> read(const std::string& path, int64_t start, int64_t end, double oldest_check,
                          const std::function<uint8_t*(size_t)>& allocate) {
  const FileHandle file(path, FileHandle::Mode::read, FileHandle::Links::refuse);
  const auto header = read_header(file, path);
  if (!header) return std::nullopt;
  Found found{header->describe(), file.query_status().modified, {}};
  file.touch();
  if (end < 0) end = header->size;
  if (found.object.checked >= oldest_check && 0 <= start && start <= end && end <= header->size)
    found.bytes = read_range(file, *header, start, end, allocate);
  return found;
}

Written write(const std::string& path, const Object& object, int64_t start, Bytes bytes, double oldest_check,
              bool may_grow) {
  Written written;
  const auto mode = may_grow ? FileHandle::Mode::create : FileHandle::Mode::update;
  std::optional<FileHandle> file(std::in_place, path, mode, FileHandle::Links::refuse);
  std::optional<Header> header = read_header(*file, path);
  // An empty file may be one that another writer has just made.
  if (file->query_status().size > 0 && !(header && is_of(*header, object, oldest_check))) {
    if ((written.error = platform::remove_file(path))) return written;
    written.freed = file->query_status().disk_bytes;
    file.emplace(path, mode, FileHandle::Links::refuse);
    header.reset();
  }
  if (const int error = file->query_status().error) return {0, written.freed, error == ENOENT ? 0 : error};
  if (header && !object.version.empty()) {
    const Check check = Check::at(object.checked, header->checksum);
    written.error = file->write_at(offsetof(Header, check), bytes_of(std::span(&check, 1)));
  }
  if (!may_grow || object.size > kMaxObjectBytes || start < 0 || start > object.size - std::ssize(bytes))
    return written;
  if (!header) {
    header = make_header(path, object);
    written.error = file->write_at(0, bytes_of(std::span(&*header, 1)));
  }
  if (!written.error) write_blocks(*file, *header, start, bytes, written);
  // Some file systems count a write only later.
  written.added = std::max(written.added, file->query_disk_bytes() - file->query_status().disk_bytes);
  file->touch();
  return written;
}

}  // namespace stoker::cache_entries
