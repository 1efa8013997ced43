// The files of the disk cache. Each holds the blocks of one remote object that have been fetched so far.
//
// A file has a header of 512 bytes, a checksum for each block of 4096 bytes, and the object's bytes, with holes for
// what is missing. A checksum covers the object's name, size and version and the block's place too. So a write needs no
// lock and no order: whatever is torn, lost or another object's fails the check, and is missing.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace stoker::cache_entries {

constexpr int64_t kBlockBytes = 4096, kMaxVersionBytes = 472;

struct Object {
  int64_t size;
  std::string version;  // empty if the server gave none
  double checked;       // when the server last confirmed both, in seconds since 1970
};

struct Found {
  Object object;
  double last_use;
  std::optional<std::span<uint8_t>> bytes;
};

// Nothing if there is no entry. It has the bytes if all are there, and if it was checked at `oldest_check` or later. An
// `end` of -1 is the object's. The file's time of modification becomes now.
std::optional<Found> read(const std::string& path, int64_t start, int64_t end, double oldest_check,
                          const std::function<uint8_t*(size_t)>& allocate);

struct Written {
  int64_t added = 0, freed = 0;  // bytes on the disk. Another writer's may count as added too
  int error = 0;                 // an errno
};

// Confirms the entry, or removes it if it is of another state of the object. One that was checked at `oldest_check` or
// later is taken to be the state of an object without a version. If it `may_grow`, it is then made if need be, and gets
// the whole blocks among the bytes, which are those from `start`.
Written write(const std::string& path, const Object& object, int64_t start, std::span<const uint8_t> bytes,
              double oldest_check, bool may_grow);

}  // namespace stoker::cache_entries
