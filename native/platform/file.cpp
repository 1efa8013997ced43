#include "platform/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace stoker::platform {
namespace {

constexpr int64_t kStatBlockBytes = 512;

double get_modified(const struct stat& status) {
#ifdef __APPLE__
  return status.st_mtime + status.st_mtimespec.tv_nsec * 1e-9;
#else
  return status.st_mtime + status.st_mtim.tv_nsec * 1e-9;
#endif
}

int64_t compute_version(const struct stat& status) {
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

}  // namespace

FileHandle::FileHandle(const std::string& path, Mode mode, Links links) {
  const int access = mode == Mode::read     ? O_RDONLY
                     : mode == Mode::append ? O_WRONLY | O_APPEND | O_CREAT
                     : mode == Mode::update ? O_RDWR
                                            : O_RDWR | O_CREAT;
  descriptor_ = open(path.c_str(), access | O_CLOEXEC | O_NONBLOCK | (links == Links::refuse ? O_NOFOLLOW : 0), 0666);
  struct stat status;
  if (descriptor_ < 0 || fstat(descriptor_, &status)) {
    status_ = {errno, Kind::other, 0};
    return;
  }
  const Kind kind = S_ISREG(status.st_mode) ? Kind::regular : S_ISDIR(status.st_mode) ? Kind::folder : Kind::other;
  status_ = {0, kind, status.st_size, status.st_blocks * kStatBlockBytes, get_modified(status)};
  opened_version_ = compute_version(status);
}

FileHandle::~FileHandle() {
  if (descriptor_ >= 0) close(descriptor_);
}

int64_t FileHandle::query_version() const {
  struct stat status;
  return fstat(descriptor_, &status) ? 0 : compute_version(status);
}

int64_t FileHandle::read_at(int64_t offset, int64_t length, void* destination) const {
  const ssize_t count = pread(descriptor_, destination, length, offset);
  return count < 0 ? -errno : count;
}

int64_t FileHandle::append(std::span<const uint8_t> bytes) const {
  if (status_.error) return -status_.error;
  const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
  return count < 0 ? -errno : count;
}

int FileHandle::write_at(int64_t offset, std::span<const uint8_t> bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t count = pwrite(descriptor_, bytes.data() + done, bytes.size() - done, offset + done);
    if (count <= 0) return count ? errno : ENOSPC;
    done += count;
  }
  return 0;
}

int64_t FileHandle::query_disk_bytes() const {
  struct stat status;
  return fstat(descriptor_, &status) ? 0 : status.st_blocks * kStatBlockBytes;
}

void FileHandle::touch() const {
  timespec times[2] = {{0, UTIME_OMIT}, {}};
  clock_gettime(CLOCK_REALTIME, &times[1]);
  futimens(descriptor_, times);
}

int remove_file(const std::string& path) { return unlink(path.c_str()) && errno != ENOENT ? errno : 0; }

}  // namespace stoker::platform
