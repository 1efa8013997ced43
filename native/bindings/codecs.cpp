#include "bindings/codecs.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>

#include "codecs/jpeg/entropy_hook.h"
#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/ordinary_header.h"
#include "codecs/jpeg/seek_index.h"
#include "codecs/png/png.h"
#include "codecs/sound_files.h"
#include "codecs/tiles.h"

namespace stoker::bindings {
namespace {

nb::tuple read_image_headers(nb::handle addresses, nb::handle sizes) {
  BorrowedArrays arrays;
  const int64_t rows = nb::len(addresses);
  const Column address_of = arrays.column(addresses, rows), size_of = arrays.column(sizes, rows);
  std::vector<int64_t> headers;
  nb::list failures;
  for (int64_t row = 0; row < rows; ++row) {
    codecs::Header header{};
    try {
      const auto* bytes = reinterpret_cast<const uint8_t*>(address_of[row].integer());
      header = codecs::read_header({bytes, size_t(size_of[row].integer())}).value_or(header);
    } catch (const SampleError& error) {
      failures.append(nb::make_tuple(row, error.what()));
    }
    headers.insert(headers.end(), {header.height, header.width, header.channels, header.orientation,
                                   header.sample_bytes, int(header.format)});
  }
  return nb::make_tuple(to_bytes(headers), failures);
}

nb::dict to_dict(const ContentStore::Counts& counts) {
  nb::dict result;
  result["hits"] = counts.hits, result["misses"] = counts.misses;
  result["entries"] = counts.entries, result["bytes"] = counts.bytes;
  return result;
}

std::span<const uint8_t> bytes_at(int64_t address, size_t size) {
  return {reinterpret_cast<const uint8_t*>(address), size};
}

bool check_jpeg(std::span<const uint8_t> file, const codecs::Allocate& allocate) {
  return jpeg::check(file, jpeg::process_seek_index(), allocate);
}

template <auto kCheck>
bool passes(int64_t address, size_t size) {
  std::vector<std::unique_ptr<uint8_t[]>> memory;
  const auto allocate = [&](size_t count) { return memory.emplace_back(new uint8_t[count]).get(); };
  try {
    return kCheck(bytes_at(address, size), allocate);
  } catch (const SampleError&) {
    return false;
  }
}

nb::tuple decode_image(int64_t address, size_t size, int color, bool allow_truncated, bool only_regular_png) {
  constexpr int64_t kIdleTicks = 128;  // images, of which few may be of one size
  // Other threads reach a pool only under the GIL, so a fork never inherits its lock held.
  thread_local const auto pool = std::make_shared<BufferPool>(kIdleTicks);
  std::vector<Buffer> buffers;
  const auto allocate = [&](size_t count) { return (uint8_t*)buffers.emplace_back(pool->acquire(count)).get(); };
  try {
    const auto file = bytes_at(address, size);
    const auto header = codecs::read_header(file);
    expect(header && color >= 0 && color <= int(codecs::Color::indices), "a file of a native format, and a colour");
    const codecs::Request whole{0, 0, header->height, header->width, codecs::Color(color), false, 1, allow_truncated};
    const codecs::Pixels pixels = [&] {
      const nb::gil_scoped_release released;
      pool->tick();
      return (only_regular_png ? png::decode_regular : codecs::decode)(file, whole, allocate);
    }();
    const int channels = whole.color == codecs::Color::stored ? header->channels
                         : whole.color == codecs::Color::rgb  ? 3
                                                              : 1;
    const int64_t pixel_bytes = channels * pixels.sample_bytes;
    const int64_t bytes = (whole.height - 1) * pixels.row_stride + whole.width * pixel_bytes;
    Memory memory{reinterpret_cast<char*>(pixels.data), bytes, buffers.back(), {}};
    return nb::make_tuple(nb::make_tuple(std::move(memory), nb::make_tuple(whole.height, whole.width, channels),
                                         nb::make_tuple(pixels.row_stride, pixel_bytes, pixels.sample_bytes)),
                          pixels.warning ? pixels.warning : "");
  } catch (const SampleError& error) {
    return nb::make_tuple(nb::none(), error.what());
  }
}

}  // namespace

void bind_codecs(nb::module_& module) {
  using Released = nb::call_guard<nb::gil_scoped_release>;
  module.def(
      "fingerprint",
      [](int64_t address, size_t size, uint64_t seed) { return fingerprint(bytes_at(address, size), seed); },
      Released());
  nb::class_<ContentStore>(module, "ContentStore")
      .def(nb::init<uint64_t, int>(), nb::arg("budget"), nb::arg("descriptor") = -1)
      .def_prop_ro("budget", &ContentStore::budget)
      .def("find_descriptor", &ContentStore::find_descriptor)
      .def_prop_ro("address", [](const ContentStore& self) { return reinterpret_cast<int64_t>(&self); })
      .def("counts", [](const ContentStore& self) { return to_dict(self.counts()); })
      .def("find",
           [](ContentStore& self, uint64_t key) {
             const auto found = self.find(key);
             self.count_lookup(found.has_value());
             return found ? reinterpret_cast<int64_t>(found->data()) : 0;
           })
      .def("insert", [](ContentStore& self, uint64_t key, const nb::bytes& prefix, int64_t address, size_t size) {
        const std::span head(prefix.c_str(), prefix.size());
        const nb::gil_scoped_release released;
        self.insert(key, head.size() + size, [&](uint8_t* target) {
          std::ranges::copy(bytes_at(address, size), std::ranges::copy(head, target).out);
        });
      });

  nb::class_<codecs::TileCache>(module, "TileCache")
      .def(nb::init<>())
      .def_prop_ro("address", [](const codecs::TileCache& self) { return reinterpret_cast<int64_t>(&self); })
      .def_prop_ro("decoded_pixels", &codecs::TileCache::decoded_pixels);

  module.def("check_jpeg", passes<check_jpeg>, Released());
  module.def("check_png", passes<png::check>, Released());
  module.def(
      "is_known_sound",
      [](int64_t address, size_t size) { return codecs::SoundFile(bytes_at(address, size)).is_known(); }, Released());
  module.def("decode_image", decode_image, nb::arg("address"), nb::arg("size"), nb::arg("color"),
             nb::arg("allow_truncated"), nb::arg("only_regular_png") = false);
  module.def("read_ordinary_jpeg_header", [](const nb::bytes& file) -> nb::object {
    const auto header = jpeg::read_ordinary_header({file.c_str(), file.size()});
    return header ? nb::object(nb::make_tuple(header->height, header->width, header->channels, header->size))
                  : nb::none();
  });
  module.def("read_image_headers", read_image_headers);
  module.def("check_entropy_hook", jpeg::check_entropy_hook, nb::arg("version") = jpeg::kLibraryVersion,
             nb::arg("slot") = jpeg::kDecodeMcuSlot);
  module.def(
      "start_seek_index",
      [](uint64_t budget, const nb::bytes& folder, int descriptor, std::optional<std::string> group) {
        jpeg::set_process_seek_index(budget, std::string(folder.c_str(), folder.size()), descriptor, std::move(group));
      },
      nb::arg("budget"), nb::arg("folder"), nb::arg("descriptor") = -1, nb::arg("group") = nb::none());
  module.def("describe_seek_index", [] {
    const jpeg::SeekIndex* index = jpeg::process_seek_index();
    if (!index) return nb::make_tuple(0, nb::bytes(""), -1, nb::none());
    const nb::bytes folder(index->folder().data(), index->folder().size());
    return nb::make_tuple(index->store().budget(), folder, index->store().find_descriptor(), index->group());
  });
  module.def(
      "join_seek_group",
      [](bool looks_again) {
        const jpeg::SeekIndex* index = jpeg::process_seek_index();
        const auto status = index && index->peers() ? index->peers()->join(looks_again) : PeerGroup::Status{};
        return nb::make_tuple(status.peers, status.problem);
      },
      nb::arg("looks_again") = false);
  module.def("seek_index_counts", [] {
    const jpeg::SeekIndex* index = jpeg::process_seek_index();
    return to_dict(index ? index->counts() : ContentStore::Counts{});
  });
}

}  // namespace stoker::bindings
