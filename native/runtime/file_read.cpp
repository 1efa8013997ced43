#include "runtime/file_read.h"

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "runtime/sample_error.h"

namespace stoker {
namespace {

using platform::FileHandle;

// Beyond these, a job holds one descriptor for each thread.
constexpr size_t kMaxSharedFiles = 16;

// Pauses of 1, 4, 16, 64 and 256 ms. While our own threads take turns with the last descriptors, they stay short.
constexpr int kPauses = 5, kMaxTries = 5000;
std::atomic<uint64_t> opened_files = 0;

[[noreturn]] void fail_with(int error) {
  throw std::system_error(error, std::generic_category(), "the file cannot be read");
}

struct FolderError : std::system_error {
  FolderError() : std::system_error(EISDIR, std::generic_category()) {}
  const char* what() const noexcept override { return "it is a folder"; }
};

bool is_worth_retrying(int error) {
  constexpr int kErrors[] = {EMFILE, ENFILE, ENOMEM, ENOBUFS, EAGAIN, EINTR, EBUSY, EIO, ESTALE, ETIMEDOUT, ENOTCONN};
  return std::ranges::count(kErrors, error) > 0;
}

class FetchedFile : public File {
 public:
  FetchedFile(const char* data, int64_t size) : data_(data) { size_ = size; }

  void read(int64_t offset, int64_t length, void* destination) const override {
    std::copy_n(data_ + offset, length, static_cast<char*>(destination));
  }

 private:
  const char* data_;
};

const std::string& check_path(const std::string& path) {
  if (path.find('\0') != std::string::npos) throw SampleError("its path holds a NUL character");
  return path;
}

}  // namespace

OpenFile::OpenFile(const std::string& path)
    : handle_(check_path(path), FileHandle::Mode::read, FileHandle::Links::follow) {
  const auto [error, kind, size, disk_bytes, modified] = handle_.query_status();
  if (error) fail_with(error);
  opened_files.fetch_add(1, std::memory_order_relaxed);
  if (kind == FileHandle::Kind::folder) throw FolderError();
  if (kind != FileHandle::Kind::regular) throw SampleError("it is not a regular file");
  size_ = size;
}

void OpenFile::read(int64_t offset, int64_t length, void* destination) const {
  for (int64_t done = 0; done < length;) {
    const int64_t got = handle_.read_at(offset + done, length - done, static_cast<char*>(destination) + done);
    if (got == 0) throw SampleError("the file was truncated while it was being read");
    if (got < 0 && got != -EINTR) fail_with(int(-got));
    if (got > 0) done += got;
  }
}

FileRead::FileRead(std::vector<FileRange> ranges, std::shared_ptr<BufferPool> pool)
    : Job(std::ssize(ranges)),
      contents(ranges.size()),
      sizes(ranges.size()),
      ranges_(std::move(ranges)),
      pool_(std::move(pool)) {}

std::shared_ptr<const File> FileRead::open(const FileRange& range) {
  if (range.fetched) return std::make_shared<FetchedFile>(range.fetched, range.length);
  if (range.length == FileRange::kToTheEnd) return std::make_shared<OpenFile>(range.path);
  std::unique_lock lock(mutex_);
  if (const auto found = shared_files_.find(range.path); found != shared_files_.end()) return found->second;
  lock.unlock();
  const auto file = std::make_shared<OpenFile>(range.path);
  lock.lock();
  if (shares_files_ && shared_files_.size() < kMaxSharedFiles) shared_files_.emplace(range.path, file);
  return file;
}

void FileRead::read(int64_t row, const File& file, int64_t offset, int64_t length) {
  if (offset < 0 || length < FileRange::kToTheEnd) throw SampleError("its offset or length is negative");
  const int64_t available = file.size() - offset;
  if (length == FileRange::kToTheEnd) length = std::max<int64_t>(available, 0);
  if (length > available)
    throw SampleError("the file is truncated: it has " + std::to_string(file.size()) + " bytes, but " +
                      std::to_string(length) + " are needed from offset " + std::to_string(offset));
  Buffer buffer = pool_->acquire(length);
  file.read(offset, length, buffer.get());
  contents[row] = std::move(buffer);
  sizes[row] = length;
}

bool FileRead::prepare_retry(int error, RetryState& state) {
  if (!is_worth_retrying(error)) return false;
  {
    // That frees their descriptors, and a stale one must be opened again.
    const std::lock_guard lock(mutex_);
    shares_files_ = false;
    shared_files_.clear();
  }
  const uint64_t opened = opened_files.load(std::memory_order_relaxed);
  if (std::exchange(state.progress, opened) != opened && (error == EMFILE || error == ENFILE)) state.pauses = 0;
  // The batch has failed with the first row that gives up, so the others need not wait.
  if (state.pauses == kPauses || ++state.tries == kMaxTries) has_given_up_ = true;
  if (has_given_up_) return false;
  std::this_thread::sleep_for(std::chrono::milliseconds(1 << 2 * state.pauses++));
  return true;
}

void FileRead::run_row(int64_t row, int&) {
  const FileRange& range = ranges_[row];
  const auto file = open(range);
  if (range.length == FileRange::kToTheEnd && leaves_unread && leaves_unread(*file)) {
    sizes[row] = kLeftUnread;
  } else {
    read(row, *file, range.offset, range.length);
  }
}

}  // namespace stoker
