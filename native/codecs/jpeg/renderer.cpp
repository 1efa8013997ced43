#include "codecs/jpeg/renderer.h"

#include <algorithm>

namespace stoker::jpeg {
namespace {

// On both sides of a plane's rows: for the edges, a block that makes the count even, and what kernels read ahead.
constexpr int kMargin = JpegKernels::kMargin;

}  // namespace

bool Renderer::supports(const jpeg_decompress_struct& info) {
  if (info.dct_method != JDCT_ISLOW || info.scale_denom != 1) return false;
  if (info.num_components == 1) return true;
  if (info.jpeg_color_space != JCS_YCbCr) return false;
  for (int i = 0; i < 3; ++i) {
    const jpeg_component_info& part = info.comp_info[i];
    if (info.cur_comp_info[i] != &part || (i > 0 && part.h_samp_factor * part.v_samp_factor != 1)) return false;
  }
  // libjpeg does not interpolate chroma that is only two samples wide.
  return info.max_h_samp_factor <= 2 && info.max_v_samp_factor <= info.max_h_samp_factor && info.image_width > 4;
}

Renderer::Renderer(const jpeg_decompress_struct& info, const Request& request, const McuWindow& window,
                   const JpegKernels& kernels, const Allocate& allocate)
    : info_(info),
      request_(request),
      window_(window),
      kernels_(kernels),
      channels_(info.out_color_components),
      plane_count_(std::min(channels_, info.num_components)),
      mcu_row_(window.top),
      next_y_(request.y) {
  const int mcus = int(window.right - window.left);
  for (int i = 0, first_block = 0; i < plane_count_; ++i) {
    const jpeg_component_info& part = info.comp_info[i];
    const int64_t pitch = (mcus * part.MCU_width * DCTSIZE + 63) / 64 * 64 + kMargin;
    uint8_t* data = allocate_lines<uint8_t>(allocate, kMargin + 2 * DCTSIZE * part.MCU_height * pitch);
    planes_[i] = {data + kMargin, pitch, part.MCU_width, part.MCU_height, first_block, {}};
    for (int k = 0; k < DCTSIZE2; ++k) planes_[i].steps[kernels.layout[k]] = part.quant_table->quantval[kZigzag[k]];
    first_block += part.MCU_blocks;
  }
  if (plane_count_ < channels_) {
    // Grey is luma with a row of neutral chroma.
    planes_[1] = planes_[2] = {allocate(planes_[0].pitch), 0, 1, 1, 0, {}};
    std::fill_n(planes_[1].data, planes_[0].pitch, CENTERJSAMPLE);
  }
  half_width_ = plane_count_ > 1 && planes_[0].blocks_across == 2;
  half_height_ = plane_count_ > 1 && planes_[0].blocks_down == 2;
  left_ = half_width_ ? request.x / 2 * 2 : request.x;
  blocks_ = allocate_array<const JCOEF*>(allocate, mcus * planes_[0].blocks_across + 1);
  const std::ptrdiff_t stride = (request.x + request.width - left_) * channels_;
  output_ = {allocate(stride * request.height + kMargin * channels_), stride};
}

bool Renderer::transform(const Plane& plane, const JCOEF* const* mcus) {
  const int width = int(window_.right - window_.left), across = plane.blocks_across, count = width * across;
  for (int down = 0; down < plane.blocks_down; ++down) {
    for (int i = 0; i < across; ++i) {
      const int offset = (plane.first_block + down * across + i) * DCTSIZE2;
      for (int mcu = 0; mcu < width; ++mcu) blocks_[mcu * across + i] = mcus[mcu] + offset;
    }
    blocks_[count] = blocks_[0];
    uint8_t* rows = plane.row((int(mcu_row_) * plane.blocks_down + down) * DCTSIZE);
    if (!kernels_.transform(rows, plane.pitch, blocks_, count + count % 2, plane.steps)) return false;
  }
  return true;
}

// At the image's sides, the outermost chroma sample is its own neighbour.
void Renderer::extend_edges(const Plane& plane) {
  const int end = int(std::min((info_.image_width + 1) / 2, window_.right * DCTSIZE) - window_.left * DCTSIZE);
  for (int y = 0; y < DCTSIZE; ++y) {
    uint8_t* row = plane.row(int(mcu_row_) * DCTSIZE + y);
    row[-1] = row[0], row[end] = row[end - 1];
  }
}

void Renderer::write_row(int y) {
  uint8_t* const output = output_.data + (y - request_.y) * output_.row_stride;
  const int x = left_ - int(window_.left) * planes_[0].blocks_across * DCTSIZE;
  const int width = request_.x + request_.width - left_;
  const uint8_t* luma = planes_[0].row(y) + x;
  if (channels_ == 1) {
    std::copy_n(luma, width, output);
  } else if (!half_width_) {
    kernels_.convert(output, luma, planes_[1].row(y) + x, planes_[2].row(y) + x, width);
  } else {
    const int near = half_height_ ? y / 2 : y;
    const int far = half_height_ ? std::clamp(y % 2 ? near + 1 : near - 1, 0, int(info_.image_height - 1) / 2) : near;
    kernels_.upsample_and_convert(output, luma, planes_[1].row(near) + x / 2, planes_[2].row(near) + x / 2,
                                  planes_[1].row(far) - planes_[1].row(near), half_height_, width);
  }
}

bool Renderer::add_row(const JCOEF* const* mcus) {
  for (int i = 0; i < plane_count_; ++i) {
    if (!transform(planes_[i], mcus)) return false;
    if (i > 0 && half_width_) extend_edges(planes_[i]);
  }
  // The last row of pixels may need chroma from the next row of MCUs.
  ++mcu_row_;
  const int ready = int(mcu_row_) * planes_[0].blocks_down * DCTSIZE - (half_height_ && mcu_row_ < window_.bottom);
  for (; next_y_ < std::min(ready, request_.y + request_.height); ++next_y_) write_row(next_y_);
  return true;
}

}  // namespace stoker::jpeg
