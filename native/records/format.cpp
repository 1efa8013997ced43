#include "records/format.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "records/crc32c.h"
#include "runtime/sample_error.h"

namespace stoker::records {
namespace {

// The end of one record and the start of the next come in one read, also with a label and extended headers between.
constexpr int64_t kMinWindowBytes = 5376;
constexpr int64_t kDigestedHead = 1024, kDigestedTail = 256;
constexpr int64_t kZerosAtOnce = 1 << 16;
// Sound records often end in a few zeros.
constexpr int64_t kTellingZeros = 16;
// Beyond this, a length from an index is trusted only once the record's header agrees.
constexpr int64_t kMaxUncheckedRead = 1 << 20;
// A file with no record this near its start is not in the format at all.
constexpr int64_t kMaxFirstRecordOffset = 16 << 20;

// Positive, and of 32 bits. `at` gives a range of the record's bytes.
template <typename At>
int64_t compute_digest(int64_t length, At at) {
  uint32_t digest = crc32c(at(0, length > kMaxWhollyDigested ? kDigestedHead : length));
  if (length > kMaxWhollyDigested) digest ^= std::rotl(crc32c(at(length - kDigestedTail, kDigestedTail)), 1);
  return std::max(digest, 1u);
}

bool ends_in_zeros(std::string_view record) {
  return std::ssize(record) >= kTellingZeros &&
         record.find_first_not_of('\0', record.size() - kTellingZeros) == record.npos;
}

}  // namespace

std::string_view FileWindow::at(int64_t offset, int64_t length) {
  if (offset < 0 || length > size() - offset) return {};
  if (!newer_.holds(offset, length)) {
    if (older_.holds(offset, length)) return std::string_view(older_.bytes).substr(offset - older_.start, length);
    std::swap(newer_, older_);
    // What lies just before a header is the end of a record, which its digest needs.
    newer_.start = std::max<int64_t>(offset - kDigestedTail, 0);
    newer_.bytes.resize(std::min(std::max(offset - newer_.start + length, kMinWindowBytes), size() - newer_.start));
    file_.read(newer_.start, std::ssize(newer_.bytes), newer_.bytes.data());
  }
  return std::string_view(newer_.bytes).substr(offset - newer_.start, length);
}

int64_t FileWindow::skip_zeros(int64_t offset) {
  for (int64_t step = 1; offset < size(); step = std::min(step * 16, kZerosAtOnce)) {
    const std::string_view bytes = at(offset, std::min(step, size() - offset));
    if (const size_t found = bytes.find_first_not_of('\0'); found != bytes.npos) return offset + int64_t(found);
    offset += std::ssize(bytes);
  }
  return size();
}

void Listing::add(FileWindow& file, int64_t offset, int64_t length) {
  const auto at = [&](int64_t start, int64_t count) { return file.at(offset + start, count); };
  offsets.push_back(offset);
  lengths.push_back(length);
  digests.push_back(length > 0 && length <= file.size() - offset ? compute_digest(length, at) : 0);
}

int64_t Format::recover(FileWindow& file, int64_t damaged) const {
  const int64_t end = damaged == 0 ? std::min(file.size(), kMaxFirstRecordOffset) : file.size();
  // No header starts with more zeros than this, so the rest of a hole need not be tried.
  const int64_t lead = std::max<int64_t>(alignment(), 12);
  int64_t not_zero = damaged;
  for (int64_t offset = damaged + alignment(); offset < end; offset += alignment()) {
    if (offset > not_zero) {
      not_zero = file.skip_zeros(offset);
      offset += std::max<int64_t>(not_zero - lead - offset, 0) / alignment() * alignment();
    }
    const int64_t length = measure(file, offset);
    if (length != kDamaged && length <= file.size() - offset) return offset;
  }
  return file.size();
}

Listing Format::list(FileWindow& file, int64_t offset, int64_t limit) const {
  Listing listing;
  while (offset < file.size()) {
    const int64_t length = measure(file, offset);
    listing.add(file, offset, length);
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

RecordRead::RecordRead(const Format& format, std::vector<FileRange> ranges, std::shared_ptr<BufferPool> pool,
                       bool is_indexed)
    : FileRead(std::move(ranges), std::move(pool)),
      fields(rows() * format.fields()),
      evidence(rows()),
      format_(format),
      is_indexed_(is_indexed),
      files_(rows()) {
  std::unordered_map<std::string_view, int64_t> first_rows;
  for (int64_t row = 0; row < rows(); ++row) {
    file_of_row_.push_back(first_rows.try_emplace(ranges_[row].path, row).first->second);
    files_[file_of_row_.back()].rows_left += ranges_[row].length > 0;
  }
}

void RecordRead::run_row(int64_t row, int&) {
  const FileRange& range = ranges_[row];
  if (range.length == 0) return;
  if (range.length < 0) fail_on_header();
  std::shared_ptr<const File> file;
  const auto finish = [&] {
    FileState& state = files_[file_of_row_[row]];
    if (--state.rows_left > 0 || !file || range.fetched) return;
    // Asking again tells of a write between two reads. After a walk, the digests do.
    const platform::FileHandle& handle = static_cast<const OpenFile&>(*file).handle();
    state.version = is_indexed_ ? handle.query_version() : handle.get_opened_version();
  };
  try {
    file = open(range);
    read_record(row, *file);
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

void RecordRead::read_record(int64_t row, const File& file) {
  const FileRange& range = ranges_[row];
  int64_t length = range.length;
  if (length > kMaxUncheckedRead && range.offset < file.size()) {
    FileWindow window(file);
    length = format_.measure(window, range.offset);
    evidence[row].digest = kDamaged;  // unlike any record's, should the header disagree
    if (length == kDamaged) fail_on_header();
    if (format_.has_exact_lengths() ? length != range.length : length > range.length)
      fail_on_length(length, range.length);
  }
  // The kernel copies faster when both sides start at a cache line.
  const int64_t lead = range.offset >= 0 && length <= file.size() - range.offset ? range.offset % 64 : 0;
  read(row, file, range.offset - lead, lead + length);
  const std::string_view room(contents[row].get() + lead, length), record = room.substr(0, format_.trim(room));
  const auto at = [&](int64_t start, int64_t count) { return record.substr(start, count); };
  evidence[row] = {compute_digest(std::ssize(record), at), std::ssize(record), std::ssize(record) < range.length,
                   false};
  if (is_indexed_ && !range.fetched && ends_in_zeros(record)) {
    const int64_t step = format_.alignment(), next = range.offset + (std::ssize(record) + step - 1) / step * step;
    FileWindow window(file);
    evidence[row].runs_into_zeros = next < file.size() && format_.measure(window, next) == kDamaged;
  }
  const auto own = std::span(fields).subspan(row * format_.fields(), format_.fields());
  try {
    format_.parse({contents[row].get() + lead, size_t(length)}, own);
  } catch (...) {
    std::ranges::fill(own, Field{});
    throw;
  }
}

}  // namespace stoker::records
