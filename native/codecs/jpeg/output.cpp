#include "codecs/jpeg/output.h"

#include <algorithm>

namespace stoker::jpeg {
namespace {

using Info = jpeg_decompress_struct;

constexpr int kMaxRowsAtOnce = MAX_SAMP_FACTOR;

void check_window(const Info& info, const Request& request) {
  const int height = static_cast<int>(info.output_height), width = static_cast<int>(info.output_width);
  if (request.y < 0 || request.height <= 0 || request.height > height - request.y || request.x < 0 ||
      request.width <= 0 || request.width > width - request.x) {
    throw SampleError("the window to decode is not inside the image");
  }
}

// Narrows the scanlines to the window and what its pixels depend on. Returns the first column that remains.
int crop_columns(Info& info, const Request& request) {
  // libjpeg makes up for missing refinement from neighbouring blocks, and does it differently at a crop's edge.
  if (lacks_refinement(info)) return 0;
  // libjpeg-turbo 2.1 miscounts a crop's chroma columns where chroma is both scaled and interpolated, as at 4 x 2.
  if (request.reduction > 1 && std::max(info.max_h_samp_factor, info.max_v_samp_factor) > 2) return 0;
  // Chroma is interpolated, so a crop's outermost columns are wrong, and a very narrow crop is not interpolated at all.
  constexpr int kMinCropWidth = 16;
  const int margin = info.max_h_samp_factor > 1 ? 1 : 0;
  const int right = std::min(std::max(request.x + request.width + margin, request.x + kMinCropWidth),
                             static_cast<int>(info.output_width));
  JDIMENSION left = std::max(std::min(request.x - margin, right - kMinCropWidth), 0);
  JDIMENSION width = right - left;
  jpeg_crop_scanline(&info, &left, &width);
  return static_cast<int>(left);
}

// libjpeg writes aligned rows with stores that bypass the cache, but these rows are about to be read. So every row
// starts halfway between two multiples of 16.
Pixels allocate_rows(size_t row_bytes, int count, const Allocate& allocate) {
  const size_t stride = (row_bytes + 15) / 16 * 16;
  uint8_t* memory = allocate(stride * count + 15);
  return {memory + ((8 - reinterpret_cast<uintptr_t>(memory)) & 15), static_cast<std::ptrdiff_t>(stride)};
}

void read_rows(Info& info, Pixels out, int count) {
  for (int done = 0; done < count;) {
    JSAMPROW rows[kMaxRowsAtOnce];
    const int wanted = std::min(count - done, kMaxRowsAtOnce);
    for (int i = 0; i < wanted; ++i) rows[i] = out.data + (done + i) * out.row_stride;
    done += static_cast<int>(jpeg_read_scanlines(&info, rows, wanted));
  }
}

// A scanline that libjpeg frees.
JSAMPROW allocate_scanline(Info& info) {
  const JDIMENSION size = info.output_width * info.output_components;
  return *info.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&info), JPOOL_IMAGE, size, 1);
}

// Inks are stored inverted, as Photoshop writes them: 255 is no ink.
void read_cmyk_rows(Info& info, Pixels out, int count, bool gray) {
  JSAMPROW inks = allocate_scanline(info);
  const size_t width = info.output_width;
  for (int y = 0; y < count; ++y) {
    jpeg_read_scanlines(&info, &inks, 1);
    uint8_t* row = out.data + y * out.row_stride;
    for (size_t x = 0; x < width; ++x) {
      const auto light = [&](int channel) { return (inks[4 * x + channel] * inks[4 * x + 3] + 127u) / 255; };
      if (gray) {
        row[x] = static_cast<uint8_t>((299 * light(0) + 587 * light(1) + 114 * light(2)) / 1000);
      } else {
        for (int channel = 0; channel < 3; ++channel) row[3 * x + channel] = static_cast<uint8_t>(light(channel));
      }
    }
  }
}

bool is_gray(const Info& info, const Request& request) {
  return request.color == Color::gray || (request.color != Color::rgb && info.num_components == 1);
}

}  // namespace

void start(Info& info, const Request& request) {
  if (request.color == Color::indices && info.num_components != 1) throw SampleError(codecs::kNoIndices);
  info.out_color_space = info.num_components == 4 ? JCS_CMYK : is_gray(info, request) ? JCS_GRAYSCALE : JCS_RGB;
  info.dct_method = request.fast_idct ? JDCT_IFAST : JDCT_ISLOW;
  info.scale_num = 1, info.scale_denom = request.reduction;
  jpeg_start_decompress(&info);
  check_window(info, request);
}

McuWindow find_mcu_window(const Info& info, const Request& request) {
  const auto span = [&](int first, int count, int sampling, uint32_t mcus) {
    if (info.comps_in_scan == 1) sampling = 1;
    const int size = DCTSIZE / request.reduction * sampling, margin = sampling > 1;
    return std::pair<uint32_t, uint32_t>(std::max(first - margin, 0) / size,
                                         std::min<uint32_t>((first + count - 1 + margin) / size + 1, mcus));
  };
  const auto [top, bottom] = span(request.y, request.height, info.max_v_samp_factor, info.MCU_rows_in_scan);
  const auto [left, right] = span(request.x, request.width, info.max_h_samp_factor, info.MCUs_per_row);
  return {top, bottom, left, right};
}

Pixels read_window(Info& info, const Request& request, const Allocate& allocate) {
  const bool gray = is_gray(info, request);
  const int left = crop_columns(info, request);
  const int channels = gray ? 1 : 3;
  const Pixels rows = allocate_rows(size_t{info.output_width} * channels, request.height, allocate);
  jpeg_skip_scanlines(&info, request.y);
  if (info.num_components == 4) {
    read_cmyk_rows(info, rows, request.height, gray);
  } else {
    read_rows(info, rows, request.height);
  }
  return {rows.data + (request.x - left) * channels, rows.row_stride};
}

void read_rest_of_scan(Info& info) {
  const auto finished = [&] { return info.input_iMCU_row >= info.total_iMCU_rows; };
  if (finished()) return;
  JSAMPROW row = allocate_scanline(info);
  // From the middle of a row of blocks, a skip can lose count of what was decoded ahead for the upsampler.
  while (!finished() && info.output_scanline % (DCTSIZE * info.max_v_samp_factor) != 0) {
    jpeg_read_scanlines(&info, &row, 1);
  }
  if (finished()) return;
  // A skip that includes the last row decodes nothing.
  jpeg_skip_scanlines(&info, info.output_height - 1 - info.output_scanline);
  jpeg_read_scanlines(&info, &row, 1);
}

}  // namespace stoker::jpeg
