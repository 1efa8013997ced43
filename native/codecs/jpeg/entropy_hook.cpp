#include "codecs/jpeg/entropy_hook.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/seek_index.h"

namespace stoker::jpeg {
namespace {

using Bytes = std::vector<uint8_t>;

// 2.0.3 to 3.2.x. Patch numbers from 80 on are previews of the next minor version.
constexpr int kFirstKnownVersion = 2000003, kLastKnownVersion = 3002079;

// A baseline 4:2:0 JPEG of 320 x 320 pixels, which is large enough to be indexed.
Bytes make_test_image() {
  Bytes file{0xFF, 0xD8};
  // Zeros pad the contents to `size`.
  const auto add_segment = [&](uint8_t marker, size_t size, Bytes contents) {
    contents.resize(size);
    for (const int byte : {0xFF, int(marker), 0, int(size + 2)}) file.push_back(uint8_t(byte));
    for (const uint8_t byte : contents) file.push_back(byte);
  };
  Bytes quantization(65, 4);
  quantization[0] = 0;
  add_segment(0xDB, 65, quantization);
  add_segment(0xC0, 15, {8, 1, 64, 1, 64, 3, 1, 0x22, 0, 2, 0x11, 0, 3, 0x11, 0});
  // The DC code 0 precedes five bits. The AC code 00 ends a block, and 01 precedes two bits.
  add_segment(0xC4, 18, {0x00, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 5});
  add_segment(0xC4, 19, {0x10, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 2});
  add_segment(0xDA, 10, {3, 1, 0, 2, 0, 3, 0, 0, 63, 0});
  // Each block is 0sxxxx01 xx01xx00, with random bits x. The sign s alternates, so that the pixels stay in range.
  uint32_t random = 1;
  for (int block = 0; block < 20 * 20 * 6; ++block) {
    random = random * 1664525 + 1013904223;
    file.push_back(uint8_t((block + block / 6) % 2 << 6 | (random >> 24 & 0x3C) | 0x01));
    file.push_back(uint8_t((random >> 16 & 0xCC) | 0x10));
  }
  file.push_back(0xFF), file.push_back(JPEG_EOI);
  return file;
}

// Stands in for the private struct, and is much larger. Each slot notes that it was called, and decodes nothing.
struct Probe {
  static constexpr int kSlots = 16;

  DecodeMcu slots[kSlots];
  char rest[4096];
  unsigned called;  // a bit for each slot

  template <int kSlot>
  static boolean note_call(j_decompress_ptr info, JBLOCKROW*) {
    reinterpret_cast<Probe*>(info->entropy)->called |= 1u << kSlot;
    return TRUE;
  }
};

// Whether reading a scanline calls that slot and no other. This sets only `entropy`, which is a public member.
bool calls_only_slot(const Bytes& file, int slot) {
  Probe probe = []<int... kSlot>(std::integer_sequence<int, kSlot...>) {
    return Probe{{Probe::note_call<kSlot>...}, {}, 0};
  }(std::make_integer_sequence<int, Probe::kSlots>());
  Reader(file).run([&](jpeg_decompress_struct& info) {
    jpeg_start_decompress(&info);
    const JDIMENSION row_bytes = info.output_width * info.output_components;
    const JSAMPARRAY row = info.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&info), JPOOL_IMAGE, row_bytes, 1);
    auto* const original = std::exchange(info.entropy, reinterpret_cast<jpeg_entropy_decoder*>(&probe));
    jpeg_read_scanlines(&info, row, 1);
    info.entropy = original;
  });
  return slot >= 0 && slot < Probe::kSlots && probe.called == 1u << slot;
}

// Whether a window that skips rows and columns has the same pixels through the hook as without it. The fast
// transform is always libjpeg's, so it takes the hook with every instruction set.
bool gives_same_pixels(const Bytes& file) {
  std::vector<std::unique_ptr<uint8_t[]>> memory;
  const Allocate allocate = [&](size_t size) { return memory.emplace_back(new uint8_t[size]).get(); };
  const Request window{.y = 53, .x = 101, .height = 30, .width = 40, .color = Color::rgb, .fast_idct = true};
  SeekIndex index(4096, "");
  const Pixels hooked = decode(file, window, &index, allocate), plain = decode(file, window, nullptr, allocate);
  // Without a seek table, the library has decoded both.
  const auto seek_table = index.find(fingerprint(file));
  if (!seek_table || seek_table->empty()) return false;
  for (int y = 0; y < window.height; ++y) {
    const uint8_t* row = hooked.data + y * hooked.row_stride;
    if (!std::equal(row, row + 3 * window.width, plain.data + y * plain.row_stride)) return false;
  }
  return true;
}

}  // namespace

std::string check_entropy_hook(int version, int slot) {
  const std::string library = "libjpeg-turbo " + std::to_string(version / 1000000) + "." +
                              std::to_string(version / 1000 % 1000) + "." + std::to_string(version % 1000);
  if (version < kFirstKnownVersion || version > kLastKnownVersion)
    return library + " is not one of the versions that it supports, 2.0.3 to 3.2";
  try {
    const Bytes file = make_test_image();
    if (!calls_only_slot(file, slot)) return "the entropy decoder of " + library + " has an unknown layout";
    if (!gives_same_pixels(file)) return "it would change the pixels that " + library + " decodes";
  } catch (const SampleError& error) {
    return library + " could not decode a test image (" + error.what() + ")";
  }
  return "";
}

}  // namespace stoker::jpeg
