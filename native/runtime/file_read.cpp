#include "runtime/file_read.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "sample_error.h"

namespace stoker {
namespace {

struct OpenFile {
  int descriptor;
  ~OpenFile() {
    if (descriptor >= 0) close(descriptor);
  }
};

[[noreturn]] void fail_with_errno() {
  throw SampleError("the file cannot be read: " + std::generic_category().message(errno));
}

}  // namespace

void FileRead::run_row(int64_t row, int&) {
  // Opening a named pipe would otherwise wait for a writer.
  const OpenFile file{open(paths_[row].c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  struct stat status;
  if (file.descriptor < 0 || fstat(file.descriptor, &status)) fail_with_errno();
  if (!S_ISREG(status.st_mode))
    throw SampleError(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");

  Buffer buffer = pool_->take(status.st_size);
  int64_t size = 0;
  while (size < status.st_size) {
    const ssize_t got = read(file.descriptor, buffer.get() + size, status.st_size - size);
    if (got == 0) throw SampleError("the file was truncated while it was being read");
    if (got < 0 && errno != EINTR) fail_with_errno();
    if (got > 0) size += got;
  }
  contents[row] = std::move(buffer);
  sizes[row] = size;
}

}  // namespace stoker
