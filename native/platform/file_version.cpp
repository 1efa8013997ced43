#include "platform/file_version.h"

#include <sys/stat.h>

#include <initializer_list>

namespace stoker::platform {

int64_t query_file_version(const std::string& path) {
  struct stat status;
  if (stat(path.c_str(), &status)) return 0;
#ifdef __APPLE__
  const timespec changed = status.st_ctimespec;
#else
  const timespec changed = status.st_ctim;
#endif
  // Unlike the time of modification, that of the last change cannot be set back.
  uint64_t version = 0;
  for (const uint64_t part : {uint64_t(status.st_ino), uint64_t(status.st_size), uint64_t(status.st_mtime),
                              uint64_t(changed.tv_sec), uint64_t(changed.tv_nsec)})
    version = (version + part) * 0x9e3779b97f4a7c15u;
  return version ? int64_t(version) : 1;
}

}  // namespace stoker::platform
