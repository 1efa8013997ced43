#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "platform/file.h"
#include "runtime/buffers.h"
#include "runtime/threads.h"

namespace stoker {

// Bytes that several threads may read. Its members throw SampleError, or std::system_error with the system's number.
class File {
 public:
  File() = default;
  File(const File&) = delete;
  virtual ~File() = default;

  int64_t size() const { return size_; }
  // The range must be inside the file.
  virtual void read(int64_t offset, int64_t length, void* destination) const = 0;

 protected:
  int64_t size_ = 0;
};

// A regular file.
class OpenFile : public File {
 public:
  explicit OpenFile(const std::string& path);

  const platform::FileHandle& handle() const { return handle_; }
  void read(int64_t offset, int64_t length, void* destination) const override;

 private:
  const platform::FileHandle handle_;
};

struct FileRange {
  static constexpr int64_t kToTheEnd = -1;

  std::string path;
  int64_t offset = 0, length = kToTheEnd;
  const char* fetched = nullptr;  // if set, `length` bytes that stand for the whole file
};

// Reads a range of a file for each row, and tries again after an error that may pass.
// One that cannot be read has size 0.
class FileRead : public Job {
 public:
  FileRead(std::vector<FileRange> ranges, std::shared_ptr<BufferPool> pool);

  std::vector<Buffer> contents;
  std::vector<int64_t> sizes;
  // If set, it may say of a whole local file that it is not to be read, and the row then has the size kLeftUnread.
  std::function<bool(const File&)> leaves_unread;
  static constexpr int64_t kLeftUnread = -1;

 protected:
  // Rows that read parts of one file share its descriptor, for a bounded number of files.
  std::shared_ptr<const File> open(const FileRange& range);
  void read(int64_t row, const File& file, int64_t offset, int64_t length);

  const std::vector<FileRange> ranges_;

 private:
  void run_row(int64_t row, int& step) override;
  bool prepare_retry(int error, RetryState& state) override;

  const std::shared_ptr<BufferPool> pool_;
  std::atomic<bool> has_given_up_ = false;
  std::mutex mutex_;
  bool shares_files_ = true;
  std::map<std::string_view, std::shared_ptr<const OpenFile>> shared_files_;
};

}  // namespace stoker
