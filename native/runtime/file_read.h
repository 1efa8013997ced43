#pragma once

#include <map>
#include <string>
#include <vector>

#include "runtime/buffers.h"
#include "runtime/threads.h"

namespace stoker {

// A regular file, open for reading by several threads. Its members throw SampleError.
class OpenFile {
 public:
  explicit OpenFile(const std::string& path);
  OpenFile(const OpenFile&) = delete;
  ~OpenFile();

  int64_t size() const { return size_; }
  void read(int64_t offset, int64_t length, void* destination) const;

 private:
  int descriptor_;
  int64_t size_;
};

struct FileRange {
  static constexpr int64_t kToTheEnd = -1;

  std::string path;
  int64_t offset = 0, length = kToTheEnd;
};

// Reads a range of a file for each row. One that cannot be read has size 0.
class FileRead : public Job {
 public:
  FileRead(std::vector<FileRange> ranges, std::shared_ptr<BufferPool> pool);

  std::vector<Buffer> contents;
  std::vector<int64_t> sizes;

 protected:
  // Rows that read parts of one file share its descriptor, for a bounded number of files.
  std::shared_ptr<const OpenFile> open(const FileRange& range);
  void read(int64_t row, const OpenFile& file, int64_t offset, int64_t length);

  const std::vector<FileRange> ranges_;

 private:
  void run_row(int64_t row, int& step) override;

  const std::shared_ptr<BufferPool> pool_;
  std::mutex mutex_;
  std::map<std::string_view, std::shared_ptr<const OpenFile>> shared_files_;
};

}  // namespace stoker
