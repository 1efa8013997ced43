// src/stoker/_native.pyi describes these functions.

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings/arrays.h"
#include "bindings/fetched.h"
#include "bindings/files.h"
#include "records/format.h"

namespace stoker::bindings {
namespace {

using records::Field;
using records::Format;

struct RecordContents {
  std::vector<Buffer> buffers;
  std::vector<Field> fields;
  std::vector<uint32_t> digests;
  std::vector<int64_t> versions, rows_into_zeros;
  std::vector<std::pair<int64_t, int64_t>> short_rows;
};

std::unique_ptr<Format> tfrecord_format(const std::vector<std::pair<std::string, int>>& features) {
  std::vector<records::WantedFeature> wanted;
  for (const auto& [name, type] : features) {
    expect(0 <= type && type <= int(records::FeatureType::summary), "a feature's type");
    wanted.push_back({name, records::FeatureType(type)});
  }
  return records::tfrecord_format(std::move(wanted));
}

// Asks a Python object, which has `size` and `at(offset, length)`.
class RemoteFile : public File {
 public:
  explicit RemoteFile(nb::handle file) : file_(file) { size_ = nb::cast<int64_t>(file.attr("size")); }

  void read(int64_t offset, int64_t length, void* destination) const override {
    const nb::gil_scoped_acquire held;
    const nb::bytes part(file_.attr("at")(offset, length).attr("tobytes")());
    expect(int64_t(part.size()) == length, "as many bytes as were asked for");
    std::copy_n(part.c_str(), length, static_cast<char*>(destination));
  }

 private:
  nb::handle file_;
};

// Lets Ctrl-C end the walk through a file, which may have hundreds of gigabytes.
class InterruptibleFile : public OpenFile {
 public:
  using OpenFile::OpenFile;

  void read(int64_t offset, int64_t length, void* destination) const override {
    if (const auto now = std::chrono::steady_clock::now(); now > checked_ + kPollInterval) {
      const nb::gil_scoped_acquire held;
      if (PyErr_CheckSignals()) throw nb::python_error();
      checked_ = now;
    }
    OpenFile::read(offset, length, destination);
  }

 private:
  mutable std::chrono::steady_clock::time_point checked_ = std::chrono::steady_clock::now();
};

nb::bytes text_to_bytes(const std::string& text) { return nb::bytes(text.data(), text.size()); }

nb::tuple list_records(const Format& format, nb::handle location, int64_t start, int64_t limit) {
  expect(start >= 0, "an offset inside the file");
  std::unique_ptr<File> file;
  std::string path;
  if (nb::bytes name; nb::try_cast(location, name))
    path.assign(name.c_str(), name.size());
  else
    file = std::make_unique<RemoteFile>(location);
  records::Listing listing;
  int64_t version = 0;
  {
    const nb::gil_scoped_release released;
    if (!file) {
      auto local = std::make_unique<InterruptibleFile>(path);
      version = local->handle().get_opened_version();
      file = std::move(local);
    }
    records::FileWindow window(*file);
    listing = format.list(window, start, limit);
  }
  nb::list remarks;
  for (const auto& [kind, offset, length, name, target] : listing.remarks)
    remarks.append(nb::make_tuple(int(kind), offset, length, text_to_bytes(name), text_to_bytes(target)));
  return nb::make_tuple(to_bytes(listing.offsets), to_bytes(listing.lengths), to_bytes(listing.digests),
                        text_to_bytes(listing.names), remarks, version);
}

nb::tuple read_records(Workers& workers, const Format& format, bool is_indexed, const nb::bytes& root, nb::handle names,
                       nb::handle starts, nb::handle ends, nb::handle priority, nb::handle poll, nb::handle offsets,
                       nb::handle lengths, nb::handle fetched) {
  records::RecordRead job(format, attach_fetched(file_ranges(root, names, starts, ends, offsets, lengths), fetched),
                          workers.pool, is_indexed);
  const nb::list failures = run_job(job, workers, priority, poll);
  std::vector<int64_t> addresses, sizes;
  for (const Field& field : job.fields) {
    addresses.push_back(reinterpret_cast<int64_t>(field.data));
    sizes.push_back(field.size);
  }
  RecordContents found{std::move(job.contents), std::move(job.fields), {}, {}, {}, {}};
  for (int64_t row = 0; row < job.rows(); ++row) {
    const auto [digest, length, is_short, runs_into_zeros] = job.evidence[row];
    found.digests.push_back(uint32_t(digest));
    found.versions.push_back(job.get_version(row));
    if (is_short) found.short_rows.emplace_back(row, length);
    if (runs_into_zeros) found.rows_into_zeros.push_back(row);
  }
  return nb::make_tuple(std::move(found), to_bytes(addresses), to_bytes(sizes), failures);
}

Memory concatenate(Workers& workers, nb::handle addresses, nb::handle sizes) {
  BorrowedArrays arrays;
  const int64_t rows = nb::len(addresses);
  const Column address_of = arrays.column(addresses, rows), size_of = arrays.column(sizes, rows);
  int64_t total = 0;
  for (int64_t row = 0; row < rows; ++row) total += std::max<int64_t>(size_of[row].integer(), 0);
  const Buffer buffer = workers.pool->acquire(total);
  char* end = buffer.get();
  for (int64_t row = 0; row < rows; ++row)
    end = std::copy_n(reinterpret_cast<const char*>(address_of[row].integer()), size_of[row].integer(), end);
  return {buffer.get(), total, buffer, {}};
}

}  // namespace

void bind_records(nb::module_& module, nb::class_<Workers>& workers) {
  using namespace nb::literals;
  nb::class_<RecordContents>(module, "RecordContents")
      .def_prop_ro("digests",
                   [](const RecordContents& found) {
                     return nb::bytes(found.digests.data(), found.digests.size() * sizeof(uint32_t));
                   })
      .def_prop_ro("versions", [](const RecordContents& found) { return to_bytes(found.versions); })
      .def_ro("short_rows", &RecordContents::short_rows)
      .def_ro("rows_into_zeros", &RecordContents::rows_into_zeros);
  module.attr("MAX_WHOLLY_DIGESTED") = records::kMaxWhollyDigested;
  nb::class_<Format>(module, "RecordFormat")
      .def_static("tfrecord", tfrecord_format)
      .def_static("recordio", records::recordio_format)
      .def_static("tar", records::tar_format)
      .def("list_records", list_records);
  workers.def("concatenate", concatenate)
      .def("read_records", read_records, "format"_a, "is_indexed"_a, "root"_a, "names"_a, "starts"_a, "ends"_a,
           "priority"_a.none(), "poll"_a, "offsets"_a, "lengths"_a, "fetched"_a = nb::none());
}

}  // namespace stoker::bindings
