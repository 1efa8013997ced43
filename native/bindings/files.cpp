// src/stoker/_native.pyi describes these functions.

#include "bindings/files.h"

#include <algorithm>
#include <array>

#include "bindings/arrays.h"
#include "bindings/fetched.h"
#include "codecs/jpeg/jpeg.h"

namespace stoker::bindings {
namespace {

struct FileContents {
  std::vector<Buffer> buffers;
};

// A JPEG is far smaller than its pixels, and the GPU's decoder needs its bytes, so it is held up to a higher limit.
bool is_over_limit(const File& file, int64_t limit) {
  constexpr int64_t kJpegFactor = 8;
  std::array<uint8_t, 32> head;
  if (file.size() <= std::max(limit, std::ssize(head))) return false;
  if (file.size() / kJpegFactor > limit) return true;
  file.read(0, std::ssize(head), head.data());
  return !jpeg::kCodec.has_signature(head);
}

nb::tuple read_files(Workers& workers, const nb::bytes& root, nb::handle names, nb::handle starts, nb::handle ends,
                     nb::handle priority, nb::handle poll, nb::handle offsets, nb::handle lengths, nb::handle fetched,
                     int64_t limit) {
  FileRead job(attach_fetched(file_ranges(root, names, starts, ends, offsets, lengths), fetched), workers.pool);
  if (limit) job.leaves_unread = [limit](const File& file) { return is_over_limit(file, limit); };
  const nb::list failures = run_job(job, workers, priority, poll);
  std::vector<int64_t> addresses;
  for (const Buffer& buffer : job.contents) addresses.push_back(reinterpret_cast<int64_t>(buffer.get()));
  return nb::make_tuple(FileContents{std::move(job.contents)}, to_bytes(addresses), to_bytes(job.sizes), failures);
}

nb::bytes query_versions(const nb::bytes& root, nb::handle names, nb::handle starts, nb::handle ends) {
  using platform::FileHandle;
  const std::vector<FileRange> files = file_ranges(root, names, starts, ends, nb::none(), nb::none());
  std::vector<int64_t> versions;
  {
    const nb::gil_scoped_release released;
    for (const FileRange& file : files)
      versions.push_back(FileHandle(file.path, FileHandle::Mode::read, FileHandle::Links::follow).get_opened_version());
  }
  return to_bytes(versions);
}

}  // namespace

std::vector<FileRange> file_ranges(const nb::bytes& root, nb::handle names, nb::handle starts, nb::handle ends,
                                   nb::handle offsets, nb::handle lengths) {
  BorrowedArrays arrays;
  const int64_t rows = nb::len(starts), total = nb::len(names);
  const char* text = arrays.column(names, total).first.data;
  const Column start_of = arrays.column(starts, rows), end_of = arrays.column(ends, rows);
  std::vector<FileRange> ranges;
  for (int64_t row = 0; row < rows; ++row) {
    const int64_t start = start_of[row].integer(), end = end_of[row].integer();
    expect(0 <= start && start <= end && end <= total, "a name inside the index");
    const std::string name(text + start, end - start);
    ranges.push_back({name.starts_with('/') ? name : std::string(root.c_str(), root.size()) + name});
  }
  for (const auto& [numbers, field] : {std::pair{offsets, &FileRange::offset}, {lengths, &FileRange::length}}) {
    if (numbers.is_none()) continue;
    const Column column = arrays.column(numbers, rows);
    for (int64_t row = 0; row < rows; ++row) ranges[row].*field = column[row].integer();
  }
  return ranges;
}

void bind_files(nb::module_& module, nb::class_<Workers>& workers) {
  using namespace nb::literals;
  nb::class_<FileContents>(module, "FileContents");
  module.def("query_versions", query_versions);
  workers.def("read_files", read_files, "root"_a, "names"_a, "starts"_a, "ends"_a, "priority"_a.none(), "poll"_a,
              "offsets"_a = nb::none(), "lengths"_a = nb::none(), "fetched"_a = nb::none(), "limit"_a = 0);
}

}  // namespace stoker::bindings
