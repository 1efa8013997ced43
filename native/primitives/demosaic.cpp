// RGB from a Bayer mosaic.

#include "kernels/camera.h"
#include "primitives/padded_rows.h"

namespace stoker::primitives {
namespace {

template <class T>
void demosaic(Step& step, const View& input, std::array<int64_t, 2> blue, Green green, bool repeats_edges,
              DemosaicRow<T> make_row) {
  const int64_t blue_row = blue[0] & 1, blue_column = blue[1] & 1;
  const int axis = input.ndim - 2;
  const View source = step.dense(input, axis + 1);
  const View& output = step.output();
  const int64_t height = source.shape[axis], width = source.shape[axis + 1];
  PaddedRows<T> padded(step, source, axis, source.dtype, {5, 2}, {5, 2}, Border::reflect_101, 0);

  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    char* start = output.block(plane, axis);
    const auto row = [&](int64_t y) { return reinterpret_cast<T*>(start + y * output.strides[axis]); };
    for (int64_t y = 0; y < height; ++y) {
      const bool has_red = (y & 1) != blue_row;
      prefetch(start + (y + 1) * output.strides[axis], std::min<int64_t>(output.strides[axis], 2048));
      make_row(row(y), padded.at(plane, y), {has_red, has_red != bool(blue_column), green}, width);
      if (repeats_edges && width > 2) {
        std::copy_n(row(y) + 3, 3, row(y));
        std::copy_n(row(y) + 3 * (width - 2), 3, row(y) + 3 * (width - 1));
      }
    }
    if (repeats_edges && height > 2) {
      std::copy_n(row(1), 3 * width, row(0));
      std::copy_n(row(height - 2), 3 * width, row(height - 1));
    }
  }
}

}  // namespace

STOKER_PRIMITIVE(demosaic, const View& source, std::array<int64_t, 2> blue, Green green, bool repeats_edges) {
  const View& result = step.expected();
  expect(source.ndim >= 2 && result.ndim == source.ndim + 1 && result.shape[source.ndim] == 3 &&
             std::equal(source.shape.begin(), source.shape.begin() + source.ndim, result.shape.begin()),
         "three channels for each pixel of the source");
  expect(source.dtype == result.dtype && (source.dtype == DType::u8 || source.dtype == DType::u16), "uint8 or uint16");
  if (source.dtype == DType::u8)
    return demosaic(step, source, blue, green, repeats_edges, camera_kernels().demosaic_bytes);
  demosaic(step, source, blue, green, repeats_edges, camera_kernels().demosaic_words);
}

}  // namespace stoker::primitives
