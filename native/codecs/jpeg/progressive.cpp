#include "codecs/jpeg/progressive.h"

#include "codecs/jpeg/output.h"
#include "codecs/jpeg/progressive_decoder.h"
#include "codecs/jpeg/seek_index.h"

namespace stoker::jpeg {
namespace {

using Bytes = std::span<const uint8_t>;

// It seeds the keys, so a release that shares the folder never finds a seek table in a format that it does not know.
// The keys of sequential files have the seed 0.
constexpr uint64_t kSeekTableVersion = 1;

// With its header in the index, a seek table takes at most 2% of its file.
size_t max_table_bytes(size_t file_size) { return file_size / 50 - 32; }

// Has `read` take the window's rows from the decoder. On a first visit, it reads the other rows too and enters the file
// in the index. Returns whether the file is regular.
template <class Read>
bool visit(Bytes file, const Request& request, SeekIndex& index, uint64_t key, std::optional<SeekTable> known,
           const Allocate& allocate, const Read& read) {
  const Bytes header = make_sequential_header(file, allocate);
  if (header.empty()) return false;
  Reader reader(header);
  try {
    return reader.run([&](jpeg_decompress_struct& info) {
      start(info, request);
      if (!reader.is_sound()) return false;
      const JpegKernels& kernels = jpeg_kernels();
      const McuWindow window = find_mcu_window(info, request);
      ProgressiveDecoder decoder(file, info, window, kernels.layout, allocate);
      if (!decoder.is_regular()) return false;
      known ? decoder.seek(*known) : decoder.start_first_pass(max_table_bytes(file.size()), allocate);
      if (decoder.is_regular()) read(info, window, decoder, kernels);
      if (known) return decoder.is_regular();
      const SeekTable seek_table = decoder.finish_first_pass();
      if (!seek_table.empty()) index.insert(key, seek_table);
      return !seek_table.empty();
    });
  } catch (const SampleError&) {
    return false;  // the verdict must be on the file, and not on the header that was made from it
  }
}

}  // namespace

uint64_t make_progressive_key(Bytes file) { return fingerprint(file, kSeekTableVersion); }

std::optional<Pixels> decode_progressive(Bytes file, const Request& request, SeekIndex& index,
                                         const Allocate& allocate) {
  const uint64_t key = make_progressive_key(file);
  Pixels pixels;
  const auto render = [&](auto& info, const McuWindow& window, auto& decoder, const JpegKernels& kernels) {
    pixels = render_window(info, request, window, decoder, kernels, allocate);
  };
  if (!visit(file, request, index, key, index.find(key), allocate, render)) return std::nullopt;
  return pixels;
}

bool check_progressive(Bytes file, SeekIndex& index, const Allocate& allocate) {
  const uint64_t key = make_progressive_key(file);
  return index.find(key) || visit(file, {0, 0, 1, 1, Color::rgb, false}, index, key, {}, allocate, [](auto&...) {});
}

}  // namespace stoker::jpeg
