// Decodes random windows of progressive JPEGs with random scan scripts, on each instruction set, and compares with
// libjpeg-turbo: sound files, damaged ones, and sound ones with a forged seek table.

#include <algorithm>
#include <vector>

#include "codecs/jpeg/entropy_hook.h"
#include "codecs/jpeg/progressive.h"
#include "codecs/jpeg/seek_index.h"
#include "fuzzing.h"
#include "kernels/kernels.h"

using namespace fuzzing;
using namespace stoker;
using namespace stoker::jpeg;

namespace {

constexpr uint64_t kBudget = 1 << 16;

int up_to(int most) { return 1 + int(below(most)); }

// Any order that the standard allows: each scan takes some coefficients that are equally far a step further.
std::vector<jpeg_scan_info> make_script(int components) {
  constexpr int kUnseen = 99;
  std::vector missing(components, std::vector(DCTSIZE2, kUnseen));
  std::vector<jpeg_scan_info> script;
  const int most_shift = one_in(8) ? 10 : int(below(4));
  for (int left = components * DCTSIZE2; left > 0;) {
    const int component = int(below(components));
    std::vector<int>& bits = missing[component];
    int first = bits[0] == kUnseen || one_in(8) ? 0 : int(below(DCTSIZE2)), last = first;
    const int before = bits[first];
    if (before == 0) continue;
    const int reach = script.size() < 30 && one_in(2) ? 8 : 64;
    for (int i = 0; first > 0 && i < reach; ++i) {
      first -= first > 1 && bits[first - 1] == before;
      last += last < 63 && bits[last + 1] == before;
    }
    const int shift = before == kUnseen ? int(below(script.size() < 20 ? most_shift + 1 : 1)) : before - 1;
    jpeg_scan_info scan{0, {}, first, last, before == kUnseen ? 0 : before, shift};
    for (int i = 0; i < components; ++i) {
      if (i != component && (first > 0 || missing[i][0] != before || one_in(4))) continue;
      scan.component_index[scan.comps_in_scan++] = i;
      std::fill(&missing[i][first], &missing[i][last] + 1, shift);
      left -= shift == 0 ? last + 1 - first : 0;
    }
    script.push_back(scan);
  }
  return script;
}

// Stretches of empty, sparse and full blocks, for long runs of every kind and the most bits of correction.
void fill_blocks(JBLOCKROW blocks, int count, int largest) {
  static int sparseness = 1, end = 0;
  for (JBLOCK& block : std::span(blocks, count)) {
    if (one_in(20)) sparseness = 1 << below(6), end = one_in(3) ? 1 : one_in(2) ? 64 : up_to(64);
    for (int k = 0; k < end; ++k) {
      const uint64_t draw = bits();
      const int magnitude = sparseness == 1 && k % 61 ? 4 + draw % 4 : draw % largest >> (draw >> 20) % 8;
      if ((draw >> 32) % sparseness == 0) block[k] = JCOEF(draw >> 63 ? magnitude : -magnitude);
    }
  }
}

std::string make_file() {
  jpeg_error_mgr errors;
  jpeg_compress_struct info{};
  info.err = jpeg_std_error(&errors);
  jpeg_create_compress(&info);
  const auto common = reinterpret_cast<j_common_ptr>(&info);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&info, &data, &size);
  info.image_width = up_to(one_in(8) ? 300 : 90), info.image_height = up_to(120);
  info.input_components = one_in(5) ? 1 : one_in(8) ? 4 : 3;
  info.in_color_space = info.input_components == 1 ? JCS_GRAYSCALE : info.input_components == 3 ? JCS_RGB : JCS_CMYK;
  jpeg_set_defaults(&info);
  if (info.input_components == 3 && one_in(8)) jpeg_set_colorspace(&info, JCS_RGB);
  jpeg_set_quality(&info, 90 + up_to(10), TRUE);
  constexpr int kSamplings[][2] = {{1, 1}, {2, 1}, {2, 2}, {2, 2}, {1, 2}, {4, 1}, {1, 3}, {3, 2}};
  const auto [across, down] = kSamplings[below(std::size(kSamplings))];
  const int finest = one_in(8) ? int(below(info.num_components)) : 0;
  const auto script = make_script(info.num_components);
  info.scan_info = script.data(), info.num_scans = int(script.size());
  if (one_in(4)) jpeg_simple_progression(&info);
  if (one_in(3)) one_in(2) ? info.restart_in_rows = up_to(3) : info.restart_interval = up_to(20);

  jvirt_barray_ptr arrays[MAX_COMPS_IN_SCAN];
  const int columns = (info.image_width - 1) / (8 * across) + 1, rows = (info.image_height - 1) / (8 * down) + 1;
  for (int i = 0; i < info.num_components; ++i) {
    const int h = info.comp_info[i].h_samp_factor = i == finest ? across : 1;
    const int v = info.comp_info[i].v_samp_factor = i == finest ? down : 1;
    arrays[i] = info.mem->request_virt_barray(common, JPOOL_IMAGE, TRUE, columns * h, rows * v, v);
  }
  jpeg_write_coefficients(&info, arrays);
  const int largest = one_in(6) ? 1024 : 40;
  for (int i = 0; i < info.num_components; ++i) {
    for (int y = 0; y < rows * info.comp_info[i].v_samp_factor; ++y) {
      fill_blocks(*info.mem->access_virt_barray(common, arrays[i], y, 1, TRUE),
                  columns * info.comp_info[i].h_samp_factor, largest);
    }
  }
  jpeg_finish_compress(&info);
  jpeg_destroy_compress(&info);
  const std::unique_ptr<unsigned char, void (*)(void*)> owner(data, std::free);
  return {reinterpret_cast<char*>(data), size};
}

// Many of these leave a file that is still regular, or nearly so.
std::string damage(std::string file) {
  if (one_in(3)) return mutate(file);
  size_t at = below(std::ssize(file));
  if (one_in(2)) at = std::min(file.find(one_in(2) ? "\xFF\xDA" : "\xFF\xC4", at), file.size()) + below(24) - 4;
  file[at % file.size()] ^= char(1 << below(8));
  return file;
}

// Small files are not indexed, and an entry's size depends on its file's.
struct File : Exact {
  explicit File(std::string text)
      : Exact(text.insert(std::min<size_t>(text.size(), 2), make_comment(4096 + below(one_in(2) ? 1 : 50000)))) {}

  static std::string make_comment(size_t size) { return "\xFF\xFE" + number(size + 2, 2, true) + std::string(size, 1); }
  std::span<const uint8_t> bytes() const { return {reinterpret_cast<const uint8_t*>(data()), size}; }
};

Request make_request(const Header& header) {
  Request request{0, 0, 0, 0, one_in(5) ? Color::gray : Color::rgb, one_in(8), one_in(5) ? 2 << below(3) : 1};
  const int height = (header.height - 1) / request.reduction + 1, width = (header.width - 1) / request.reduction + 1;
  request.height = up_to(height), request.y = int(below(height - request.height + 1));
  request.width = up_to(width), request.x = int(below(width - request.width + 1));
  return request;
}

struct Memory {
  std::vector<Exact> parts;
  const Allocate allocate = [this](size_t size) {
    return reinterpret_cast<uint8_t*>(parts.emplace_back(std::string(size, '\xAB')).data());
  };
};

// The pixels and any warning, or the error.
std::string find_outcome(const File& file, const Request& request, SeekIndex* index) {
  Memory memory;
  try {
    const Pixels pixels = decode(file.bytes(), request, index, memory.allocate);
    std::string text = pixels.warning ? pixels.warning : "sound";
    for (int y = 0; y < request.height; ++y) {
      text.append(reinterpret_cast<char*>(pixels.data + y * pixels.row_stride),
                  request.width * (request.color == Color::gray ? 1 : 3));
    }
    return text;
  } catch (const SampleError& error) {
    return error.what();
  }
}

void select_any_kernels() { select_kernels(supported_kernels()[below(std::ssize(supported_kernels()))]->name); }

// Returns whether stoker's decoder took the file.
bool compare(const File& file, int windows, SeekIndex& index) {
  try {
    const auto header = read_header(file.bytes());
    if (!header || int64_t{header->height} * header->width > 1 << 18) return false;
    const bool is_checked = one_in(3) && check(file.bytes(), &index, Memory().allocate);
    for (int i = 0; i < windows; ++i) {
      select_any_kernels();
      const Request request = make_request(*header);
      const std::string expected = find_outcome(file, request, nullptr);
      require(find_outcome(file, request, &index) == expected, "a window is as libjpeg gives it");
      require(!is_checked || expected.starts_with("sound"), "a file that passes the check is sound");
    }
    if (!index.find(make_progressive_key(file.bytes()))) return false;
    require(decode_progressive(file.bytes(), make_request(*header), index, Memory().allocate).has_value(),
            "a file in the index is not left to libjpeg");
    return true;
  } catch (const SampleError&) {
    return false;
  }
}

// Returns whether the pixels changed.
bool forge_entry(const File& file, SeekIndex& index) {
  const uint64_t key = make_progressive_key(file.bytes());
  const auto entry = *index.find(key);
  require(entry.size() + 32 <= file.size / 50, "an entry takes at most 2% of its file");
  std::vector forged(entry.begin(), entry.end());
  for (int count = up_to(8); count > 0; --count) forged[below(std::ssize(forged))] ^= uint8_t(1 << below(8));
  if (one_in(10)) forged.resize(below(std::ssize(forged) + 20));
  SeekIndex wrong(kBudget, "");
  wrong.insert(key, forged);
  select_any_kernels();
  const Request request = make_request(*read_header(file.bytes()));
  return find_outcome(file, request, &wrong) != find_outcome(file, request, &index);
}

}  // namespace

int main() {
  require(check_entropy_hook().empty(), "the entropy hook can be used");
  const int rounds = setting("FUZZ_ROUNDS", 120), kTries = 8;
  int taken = 0, spoiled = 0;
  for (int round = 0; round < rounds; ++round) {
    const std::string text = make_file();
    const File file(text);
    SeekIndex index(kBudget, "");
    require(compare(file, 3, index), "a regular file is not left to libjpeg");
    for (int i = 0; i < kTries; ++i) spoiled += forge_entry(file, index);
    for (int i = 0; i < kTries; ++i) taken += compare(File(damage(text)), 2, index);
  }
  std::printf("progressive JPEG: of %d each, %d damaged files were regular, and %d forged entries changed pixels\n",
              rounds * kTries, taken, spoiled);
  require(taken > rounds / 2 && taken < rounds * (kTries - 2) && spoiled > 0, "every path is reached");
}
