#include <algorithm>
#include <limits>
#include <utility>

#include "codecs/jpeg.h"
#include "codecs/seek_index.h"
#include "primitives/step.h"

namespace stoker::primitives {
namespace {

// White stays white: an integer type's maximum, or 1.
void widen(const View& output, const View& bytes) {
  visit_type(output.dtype, [&]<class T>(T) {
    if constexpr (std::is_arithmetic_v<T>) {
      const double white = std::is_integral_v<T> ? double(std::numeric_limits<T>::max()) : 1;
      double levels[256];
      for (int level = 0; level < 256; ++level) levels[level] = level * white / 255;
      T table[256];
      convert_run(table, output.dtype, levels, DType::f64, 256);
      std::transform(bytes.data, bytes.data + bytes.volume(), reinterpret_cast<T*>(output.data),
                     [&](char level) { return table[uint8_t(level)]; });
    } else {
      expect(false, "a type that images are decoded to");
    }
  });
}

}  // namespace

STOKER_PRIMITIVE(decode) {
  char* bytes = reinterpret_cast<char*>(step.integer());
  const int64_t size = step.integer(), orientation = step.integer();
  int64_t height = step.integer(), width = step.integer(), y = step.integer(), x = step.integer();
  const auto color = jpeg::Color(step.integer());
  const bool fast_idct = step.integer();

  View view = step.expected();
  expect(y >= 0 && x >= 0 && y + view.shape[0] <= height && x + view.shape[1] <= width, "a window inside the image");
  if (orientation == 0) {
    View whole = view;
    whole.shape[0] = height, whole.shape[1] = width;
    expect(whole.bytes() == size, "pixels of the declared shape");
    return step.alias(whole.dense_at(bytes).sliced(0, y, view.shape[0]).sliced(1, x, view.shape[1]));
  }

  // Decode the window where it lies in the stored image, and turn it upright through the strides alone.
  const bool transposed = orientation >= 5;
  const bool upside_down = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool mirrored = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  if (transposed) std::swap(height, width), std::swap(y, x), std::swap(view.shape[0], view.shape[1]);
  const int64_t rows = view.shape[0], columns = view.shape[1];
  const jpeg::Request request{int(upside_down ? height - y - rows : y),
                              int(mirrored ? width - x - columns : x),
                              int(rows),
                              int(columns),
                              color,
                              fast_idct};
  const jpeg::Pixels pixels =
      jpeg::decode({reinterpret_cast<uint8_t*>(bytes), size_t(size)}, request, jpeg::process_seek_index(),
                   [&](size_t count) { return step.scratch<uint8_t>(int64_t(count)); });
  view.data = reinterpret_cast<char*>(pixels.data);
  view.strides = {pixels.row_stride, view.shape[2], 1};
  if (upside_down) view = view.sliced(0, rows - 1, rows, -1);
  if (mirrored) view = view.sliced(1, columns - 1, columns, -1);
  if (transposed) std::swap(view.shape[0], view.shape[1]), std::swap(view.strides[0], view.strides[1]);
  if (view.dtype == DType::u8) return step.alias(view, step.latest_scratch());
  widen(step.output(), step.dense(view.as_type(DType::u8)));
}

}  // namespace stoker::primitives
