// The stages after the entropy decoder, which make a window's pixels.
#pragma once

#include "codecs/jpeg/entropy_hook.h"
#include "codecs/jpeg/renderer.h"

namespace stoker::jpeg {

// Calls jpeg_start_decompress for the request. That reads a file with several scans to its end.
void start(jpeg_decompress_struct& info, const Request& request);

// The MCUs that the window's pixels depend on. Interpolating chroma reaches one pixel further.
McuWindow find_mcu_window(const jpeg_decompress_struct& info, const Request& request);

// With libjpeg's stages alone.
Pixels read_window(jpeg_decompress_struct& info, const Request& request, const Allocate& allocate);
// Entropy-decodes what lies below the window that was read.
void read_rest_of_scan(jpeg_decompress_struct& info);

// libjpeg asks for every MCU in order, with zeroed blocks, or with none if it is skipping.
template <class Decoder>
struct McuFeed {
  void copy_next(const jpeg_decompress_struct& info, JBLOCKROW* blocks) {
    if (blocks && column >= window.left && column < window.right && row >= window.top && row < window.bottom) {
      for (; window.top + rows_decoded <= row; ++rows_decoded) mcus = decoder.decode_row();
      kernels.to_rows(reinterpret_cast<JCOEF**>(blocks), mcus[column - window.left], info.blocks_in_MCU);
    }
    if (++column == mcus_per_row) column = 0, ++row;
  }

  const McuWindow window;
  const uint32_t mcus_per_row;
  const JpegKernels& kernels;
  Decoder& decoder;
  const JCOEF* const* mcus = nullptr;
  uint32_t row = 0, column = 0, rows_decoded = 0;
};

// Turns the rows of MCUs that one of stoker's decoders gives into pixels: with the renderer where it can, and with
// libjpeg otherwise.
template <class Decoder>
Pixels render_window(jpeg_decompress_struct& info, const Request& request, const McuWindow& window, Decoder& decoder,
                     const JpegKernels& kernels, const Allocate& allocate) {
  if (kernels.transform && Renderer::supports(info)) {
    Renderer renderer(info, request, window, kernels, allocate);
    uint32_t row = window.top;
    while (row < window.bottom && renderer.add_row(decoder.decode_row())) ++row;
    if (row == window.bottom) return renderer.pixels();
    decoder.rewind();
  }
  McuFeed<Decoder> feed{window, info.MCUs_per_row, kernels, decoder};
  Reader::of(&info).entropy_decoder = &feed;
  install_entropy_hook(info, [](j_decompress_ptr asking, JBLOCKROW* blocks) -> boolean {
    static_cast<McuFeed<Decoder>*>(Reader::of(asking).entropy_decoder)->copy_next(*asking, blocks);
    return TRUE;
  });
  return read_window(info, request, allocate);
}

}  // namespace stoker::jpeg
