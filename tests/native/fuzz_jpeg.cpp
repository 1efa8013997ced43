// Decodes random windows of random JPEGs through the seek index, on each instruction set, and compares with
// libjpeg-turbo: sound files, padded and damaged ones, and sound ones with a wrong table. FUZZ_SEED and FUZZ_FILES make
// it run differently and longer.

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include <jpeglib.h>

#include "codecs/jpeg/entropy_hook.h"
#include "codecs/jpeg/jpeg.h"
#include "codecs/jpeg/seek_index.h"
#include "kernels/kernels.h"
#include "runtime/sample_error.h"

using namespace stoker;
using namespace stoker::jpeg;

namespace {

using Bytes = std::vector<uint8_t>;

constexpr uint64_t kBudget = 1 << 18;

int setting(const char* name, int otherwise) { return std::getenv(name) ? std::atoi(std::getenv(name)) : otherwise; }

std::mt19937 random_bits(setting("FUZZ_SEED", 0));
int between(int low, int high) { return low + int(random_bits() % (high - low + 1)); }
bool one_in(int count) { return between(1, count) == 1; }

void choose_sampling(jpeg_compress_struct& info) {
  if (info.jpeg_color_space == JCS_YCbCr && one_in(2)) {  // the usual kinds
    info.comp_info[0].h_samp_factor = between(1, 2);
    info.comp_info[0].v_samp_factor = between(1, info.comp_info[0].h_samp_factor);
    return;
  }
  for (int blocks = INT32_MAX; blocks > C_MAX_BLOCKS_IN_MCU;) {
    const bool rare = one_in(3), upright = one_in(2);  // 4 x 2 and 2 x 4, which libjpeg-turbo has got wrong
    const int across = rare ? 4 - 2 * upright : between(1, one_in(4) ? 4 : 2);
    const int down = rare ? 2 + 2 * upright : between(1, one_in(4) ? 4 : 2);
    const auto divisor = [](int factor) { return one_in(8) ? factor : factor == 4 && one_in(2) ? 2 : 1; };
    const int finest = one_in(8) ? between(0, info.num_components - 1) : 0;
    blocks = 0;
    for (int i = 0; i < info.num_components; ++i) {
      jpeg_component_info& part = info.comp_info[i];
      part.h_samp_factor = i == finest ? across : divisor(across);
      part.v_samp_factor = i == finest ? down : divisor(down);
      blocks += part.h_samp_factor * part.v_samp_factor;
    }
  }
}

// Patches of flat, smooth, noisy and harsh pixels, which between them need every kind of symbol.
Bytes random_file() {
  jpeg_compress_struct info;
  jpeg_error_mgr errors;
  info.err = jpeg_std_error(&errors);
  errors.output_message = [](j_common_ptr) {};  // it cautions against coarse tables
  jpeg_create_compress(&info);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &data, &size);
  const int longest = one_in(10) ? 500 : 160;
  info.image_width = between(1, longest), info.image_height = between(1, longest);
  const int channels = info.input_components = one_in(6) ? 1 : one_in(8) ? 4 : 3;
  info.in_color_space = channels == 1 ? JCS_GRAYSCALE : channels == 4 ? JCS_CMYK : JCS_RGB;
  jpeg_set_defaults(&info);
  if (channels > 1 && one_in(6)) jpeg_set_colorspace(&info, channels == 3 ? JCS_RGB : JCS_YCCK);
  jpeg_set_quality(&info, one_in(3) ? 100 : between(1, 99), one_in(2));
  choose_sampling(info);
  info.optimize_coding = one_in(2);
  info.restart_interval = one_in(3) ? between(1, 40) : 0;
  jpeg_start_compress(&info, TRUE);
  // Small files are not indexed.
  const Bytes comment(between(4096, 20000), ' ');
  jpeg_write_marker(&info, JPEG_COM, comment.data(), comment.size());

  Bytes row(info.image_width * channels);
  const int patch = between(8, 100), first_kind = between(0, 4);
  for (int y = 0; y < int(info.image_height); ++y) {
    for (int i = 0; i < int(row.size()); ++i) {
      const int x = i / channels, noise = int(random_bits() % 256);
      const int kinds[] = {90, i % channels * 50 + x + y, noise, 120 + noise / 16, (x / 8 + y / 8) % 2 * 255};
      row[i] = uint8_t(kinds[(first_kind + x / patch + 2 * (y / patch)) % 5]);
    }
    JSAMPROW rows = row.data();
    jpeg_write_scanlines(&info, &rows, 1);
  }
  jpeg_finish_compress(&info);
  const Bytes file(data, data + size);
  jpeg_destroy_compress(&info);
  std::free(data);
  return file;
}

Bytes inflict_damage(Bytes bytes, size_t from) {
  const int at = between(int(from), int(bytes.size()) - 1), most = int(bytes.size()) - at;
  const auto place = bytes.begin() + at;
  switch (between(0, 6)) {
    case 0:
      bytes.erase(place, place + between(1, one_in(2) ? most : std::min(most, 3)));
      break;
    case 1:
      bytes.insert(place, {0xFF, uint8_t(one_in(2) ? 0xFF : between(0xD0, 0xD9))});
      break;
    case 2:
      std::fill_n(place, std::min(most, between(1, 700)), 0);
      break;
    case 3:
      bytes.insert(one_in(2) ? place : bytes.end() - 2, between(1, 20), uint8_t(random_bits()));
      break;
    default:
      *place ^= uint8_t(1 << between(0, 7));
  }
  return Bytes(bytes.begin(), bytes.end());  // with no spare capacity
}

// Puts bytes before the scan's markers, as cameras do. Unless the padding is `plain`, it may look like damage.
Bytes pad(const Bytes& file, size_t scan, bool plain) {
  Bytes padded(file.begin(), file.begin() + scan);
  const int longest = one_in(8) ? 600 : one_in(2) ? 12 : 2, rarity = between(1, 3);
  for (size_t i = scan; i < file.size(); padded.push_back(file[i++])) {
    if (file[i] != 0xFF || file[i + 1] < JPEG_RST0 || file[i + 1] > JPEG_EOI || !one_in(rarity)) continue;
    const uint8_t values[] = {0x55, 0xFF, 0, padded.back()}, value = values[between(0, plain ? 1 : 3)];
    const bool is_junk = !plain && one_in(4), is_stuffed = one_in(2);
    if (!plain && one_in(20)) std::fill(padded.end() - between(1, 40), padded.end(), value);
    for (int count = between(1, longest); count > 0; --count) {
      padded.push_back(is_junk ? uint8_t(random_bits()) : value);
      if (padded.back() == 0xFF && is_stuffed) padded.push_back(0);
    }
    if (file[i + 1] == JPEG_EOI && one_in(4)) padded.insert(padded.end(), {0xFF, uint8_t(JPEG_RST0 + between(0, 7))});
  }
  return Bytes(padded.begin(), padded.end() - (one_in(2) ? between(1, 2) : 0));
}

// Raises quantization steps, so that the transform's sums come near to overflowing, or do.
Bytes coarsen(Bytes bytes, size_t table) {
  for (int count = 1 << between(0, 6); count > 0; --count) bytes[table + between(5, 68)] |= uint8_t(1 << between(0, 7));
  return bytes;
}

Request random_request(const Header& header) {
  const int reduction = one_in(3) ? 1 << between(1, 3) : 1;
  const auto span = [&](int side) {
    side = (side + reduction - 1) / reduction;
    const int length = one_in(5) ? side : between(1, one_in(4) ? std::min(side, 3) : side);
    return std::pair(between(0, side - length), length);
  };
  const auto [y, height] = span(header.height);
  const auto [x, width] = span(header.width);
  return {y, x, height, width, one_in(6) ? Color::gray : Color::rgb, one_in(6), reduction};
}

Bytes window_of(const uint8_t* first, std::ptrdiff_t stride, const Request& request) {
  Bytes pixels;
  const int length = request.width * (request.color == Color::gray ? 1 : 3);
  for (int y = 0; y < request.height; ++y) pixels.insert(pixels.end(), first + y * stride, first + y * stride + length);
  return pixels;
}

struct Outcome {
  Bytes pixels;
  std::string error;
  const char* warning = nullptr;
  bool operator==(const Outcome&) const = default;
};

Allocate allocate_in(std::vector<Bytes>& memory) {
  return [&](size_t size) { return memory.emplace_back(size, 0xAB).data(); };
}

Outcome outcome(const Bytes& file, const Request& request, SeekIndex* index) {
  std::vector<Bytes> memory;
  try {
    const Pixels pixels = decode(file, request, index, allocate_in(memory));
    return {window_of(pixels.data, pixels.row_stride, request), "", pixels.warning};
  } catch (const SampleError& error) {
    return {{}, error.what()};
  }
}

template <class Holds>
bool on_every_instruction_set(Holds holds) {
  return std::ranges::all_of(supported_kernels(),
                             [&](const Kernels* set) { return select_kernels(set->name), holds(); });
}

// Empty if the file gets none.
Bytes seek_table_of(const Bytes& file) {
  std::vector<Bytes> memory;
  SeekIndex index(kBudget, "");
  try {
    if (!check(file, &index, allocate_in(memory))) return {};
  } catch (const SampleError&) {
    return {};
  }
  const auto table = index.find(fingerprint(file)).value();
  return Bytes(table.begin(), table.end());
}

// What the decoder allocates for one pixel if the header claims sides that the data cannot fill.
size_t memory_for_huge_claim(Bytes file, size_t frame) {
  for (const int side : {5, 7}) file[frame + side] = uint8_t(between(100, 254));
  std::vector<Bytes> memory;
  SeekIndex index(kBudget, "");
  try {
    decode(file, {0, 0, 1, 1, Color::rgb, false}, &index, allocate_in(memory));
    return SIZE_MAX;
  } catch (const SampleError&) {
    size_t total = 0;
    for (const Bytes& part : memory) total += part.size();
    return total;
  }
}

// Machines of different kinds share a folder.
bool has_one_seek_table(const Bytes& file) {
  const Bytes expected = seek_table_of(file);
  return on_every_instruction_set([&] { return seek_table_of(file) == expected; });
}

// With none of stoker's code. For a sound file that is not CMYK.
Outcome window_of_whole_decode(const Bytes& file, const Request& request) {
  jpeg_decompress_struct info;
  jpeg_error_mgr errors;
  info.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&info);
  jpeg_mem_src(&info, file.data(), file.size());
  jpeg_read_header(&info, TRUE);
  info.out_color_space = request.color == Color::gray ? JCS_GRAYSCALE : JCS_RGB;
  info.dct_method = request.fast_idct ? JDCT_IFAST : JDCT_ISLOW;
  info.scale_denom = request.reduction;
  jpeg_start_decompress(&info);
  const size_t stride = info.output_width * info.output_components;
  Bytes pixels(stride * info.output_height);
  while (info.output_scanline < info.output_height) {
    JSAMPROW row = &pixels[info.output_scanline * stride];
    jpeg_read_scanlines(&info, &row, 1);
  }
  const uint8_t* first = &pixels[request.y * stride + request.x * info.output_components];
  jpeg_destroy_decompress(&info);
  return {window_of(first, std::ptrdiff_t(stride), request), ""};
}

std::optional<Header> small_header(const Bytes& file) {
  try {
    const auto header = read_header(file);
    return header && int64_t{header->height} * header->width < 1 << 19 ? header : std::nullopt;
  } catch (const SampleError&) {
    return std::nullopt;
  }
}

size_t find_marker(const Bytes& file, uint8_t marker) {
  const uint8_t pattern[] = {0xFF, marker};
  return std::ranges::search(file, pattern).begin() - file.begin();
}

}  // namespace

int main() {
  if (const std::string problem = check_entropy_hook(); !problem.empty()) {
    std::printf("the entropy hook cannot be used: %s\n", problem.c_str());
    return 1;
  }
  constexpr uint8_t kQuantizationTables = 0xDB, kAdobe = 0xEE, kFrame = 0xC0, kScan = 0xDA;
  const int files = setting("FUZZ_FILES", 400);
  int failures = 0, with_table = 0, padded_with_table = 0, damaged_with_table = 0, refused = 0, spoiled = 0;
  for (int number = 0; number < files; ++number) {
    const auto check = [&](bool holds, const char* what) {
      if (!holds) ++failures, std::printf("file %d: %s\n", number, what);
    };
    const Bytes file = random_file();
    const Header header = *read_header(file);
    const size_t adobe = find_marker(file, kAdobe), tables = find_marker(file, kQuantizationTables);
    const bool has_inks = adobe < tables && file[adobe + 15] != 1;
    check(has_one_seek_table(file), "the seek tables of a sound file differ");
    SeekIndex index(kBudget, "");
    const auto always_gives = [&](const Outcome& expected, const Bytes& bytes, const Request& request) {
      return on_every_instruction_set([&] { return outcome(bytes, request, &index) == expected; });
    };
    for (int turn = 0; turn < 10; ++turn) {
      const Request request = random_request(header);
      const Outcome expected = has_inks ? outcome(file, request, nullptr) : window_of_whole_decode(file, request);
      check(expected.error.empty() && always_gives(expected, file, request), "a sound file differs");
    }

    const size_t scan = find_marker(file, kScan), frame = find_marker(file, kFrame);
    for (int turn = 0; turn < 7; ++turn) {
      const Bytes changed = turn == 0  ? coarsen(file, tables)
                            : turn < 3 ? pad(file, scan, turn == 1)
                                       : inflict_damage(file, tables);
      if (turn == 1) padded_with_table += !seek_table_of(changed).empty();
      const auto changed_header = small_header(changed);
      check(!changed_header || has_one_seek_table(changed), "the seek tables of a damaged file differ");
      for (int again = 0; changed_header && again < 2; ++again) {
        const Request request = random_request(*changed_header);
        const Outcome expected = outcome(changed, request, nullptr);
        check(always_gives(expected, changed, request), "a damaged file differs");
        refused += !expected.error.empty();
      }
      damaged_with_table += !index.find(fingerprint(changed)).value_or(std::span<const uint8_t>()).empty();
    }

    if (frame < scan)
      check(memory_for_huge_claim(file, frame) < 2 * file.size() + (1 << 20), "a huge claim takes much memory");

    const auto found = index.find(fingerprint(file));
    if (!found || found->empty()) continue;
    ++with_table;
    for (int turn = 0; turn < 3; ++turn) {
      Bytes table(found->begin(), found->end());
      for (int count = between(1, 30); count > 0; --count) {
        table[between(one_in(20) || table.size() == 4 ? 0 : 4, int(table.size()) - 1)] = uint8_t(random_bits());
      }
      if (one_in(10)) table.resize(between(1, int(table.size()) + 20));
      select_kernels(supported_kernels()[turn % supported_kernels().size()]->name);
      SeekIndex wrong(kBudget, "");
      wrong.insert(fingerprint(file), table);
      const Request request = random_request(header);
      spoiled += outcome(file, request, &wrong) != outcome(file, request, &index);
    }
  }
  std::printf(
      "JPEG: %d of %d files were indexed, %d padded and %d damaged ones; %d refusals, %d wrong seek tables used, %d "
      "failures\n",
      with_table, files, padded_with_table, damaged_with_table, refused, spoiled, failures);
  const bool reached_every_path = std::min(with_table, padded_with_table) > files * 0.8 &&
                                  std::min({damaged_with_table, refused, spoiled}) > files / 4;
  return failures > 0 || !reached_every_path;
}
