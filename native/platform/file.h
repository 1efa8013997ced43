#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace stoker::platform {

// An open file. Nothing here throws, or waits for the other end of a named pipe.
class FileHandle {
 public:
  enum class Mode { read, append, update, create };  // appending creates the file too, and the last two also read
  enum class Links { follow, refuse };
  enum class Kind { regular, folder, other };

  struct Status {
    int error;  // an errno from opening or examining the file, or 0
    Kind kind;
    int64_t size;
    int64_t disk_bytes = 0;
    double modified = 0;  // in seconds since 1970
  };

  FileHandle(const std::string& path, Mode mode, Links links);
  FileHandle(const FileHandle&) = delete;
  ~FileHandle();

  // As it was when the file was opened.
  Status query_status() const { return status_; }
  // A number that changes whenever the file is written, touched or replaced, or 0 if it cannot be examined.
  int64_t query_version() const;
  int64_t get_opened_version() const { return opened_version_; }
  // Each is one system call, and returns the number of bytes, or minus an errno.
  int64_t read_at(int64_t offset, int64_t length, void* destination) const;
  int64_t append(std::span<const uint8_t> bytes) const;
  // Writes all of them. Returns an errno, or 0.
  int write_at(int64_t offset, std::span<const uint8_t> bytes) const;
  int64_t query_disk_bytes() const;
  // Sets the time of modification to now, more finely than a write does.
  void touch() const;

 private:
  int descriptor_;
  Status status_;
  int64_t opened_version_ = 0;
};

// Returns an errno, or 0 if it is gone.
int remove_file(const std::string& path);

}  // namespace stoker::platform
