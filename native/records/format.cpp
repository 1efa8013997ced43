#include "records/format.h"

#include <algorithm>

#include "runtime/sample_error.h"

namespace stoker::records {
namespace {

constexpr int64_t kMinWindowBytes = 4096;
// Beyond this, a length from an index is trusted only once the record's header agrees.
constexpr int64_t kMaxUncheckedRead = 1 << 20;
// A file with no record this near its start is not in the format at all.
constexpr int64_t kMaxFirstRecordOffset = 16 << 20;

}  // namespace

std::string_view FileWindow::at(int64_t offset, int64_t length) {
  if (offset < 0 || length > size() - offset) return {};
  if (offset < start_ || offset + length > start_ + std::ssize(bytes_)) {
    bytes_.resize(std::min(std::max(length, kMinWindowBytes), size() - offset));
    start_ = offset;
    file_.read(offset, std::ssize(bytes_), bytes_.data());
  }
  return std::string_view(bytes_).substr(offset - start_, length);
}

int64_t Format::recover(FileWindow& file, int64_t damaged) const {
  const int64_t end = damaged == 0 ? std::min(file.size(), kMaxFirstRecordOffset) : file.size();
  for (int64_t offset = damaged + alignment(); offset < end; offset += alignment()) {
    const int64_t length = measure(file, offset);
    if (length != kDamaged && length <= file.size() - offset) return offset;
  }
  return file.size();
}

Listing Format::list(FileWindow& file, int64_t offset, int64_t limit) const {
  Listing listing;
  while (offset < file.size()) {
    const int64_t length = measure(file, offset);
    listing.add(offset, length);
    if (std::ssize(listing.offsets) == limit) break;
    offset = length == kDamaged ? recover(file, offset) : offset + length;
  }
  return listing;
}

void fail_on_header() {
  throw SampleError("no whole record starts here: the file is damaged or truncated, or its index is out of date");
}

void fail_on_length(int64_t in_header, int64_t in_index) {
  throw SampleError("its header gives it " + std::to_string(in_header) + " bytes, but " + std::to_string(in_index) +
                    " were expected: the file is damaged or truncated, or its index is out of date");
}

RecordRead::RecordRead(const Format& format, std::vector<FileRange> ranges, std::shared_ptr<BufferPool> pool)
    : FileRead(std::move(ranges), std::move(pool)), fields(rows() * format.fields()), format_(format) {}

void RecordRead::run_row(int64_t row, int&) {
  const FileRange& range = ranges_[row];
  if (range.length == 0) return;
  if (range.length < 0) fail_on_header();
  const auto file = open(range);
  int64_t length = range.length;
  if (length > kMaxUncheckedRead && range.offset < file->size()) {
    FileWindow window(*file);
    length = format_.measure(window, range.offset);
    if (length == kDamaged) fail_on_header();
    if (format_.has_exact_lengths() ? length != range.length : length > range.length)
      fail_on_length(length, range.length);
  }
  // The kernel copies faster when both sides start at a cache line.
  const int64_t lead = range.offset >= 0 && length <= file->size() - range.offset ? range.offset % 64 : 0;
  read(row, *file, range.offset - lead, lead + length);
  const auto own = std::span(fields).subspan(row * format_.fields(), format_.fields());
  try {
    format_.parse({contents[row].get() + lead, size_t(length)}, own);
  } catch (...) {
    std::ranges::fill(own, Field{});
    throw;
  }
}

}  // namespace stoker::records
