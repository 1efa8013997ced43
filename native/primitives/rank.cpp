// The least, middle or greatest element of a rectangle around each pixel.

#include "kernels/rank.h"

#include "kernels/sliding_median.h"
#include "primitives/padded_rows.h"

namespace stoker::primitives {
namespace {

STOKER_ENUM(Order, minimum, median, maximum)

constexpr int64_t kMaxSide = 1 << 16;
// Up to this many bytes, going through the window for each bit of the median is faster than histograms.
constexpr int64_t kMaxCountedTaps = 100;

struct Window {
  int axis;
  Order order;
  Footprint down, across;
  Border border;
};

// Calls `body` with each row of the result, and the rows under its window.
template <class T, class Rows, class Body>
void for_each_row(const View& output, int axis, Rows& rows, Body body) {
  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    char* start = output.block(plane, axis);
    for (int64_t y = 0; y < output.shape[axis]; ++y)
      body(reinterpret_cast<T*>(start + y * output.strides[axis]), rows.at(plane, y));
  }
}

template <class T>
void any_median(Step& step, const View& source, const RankKernelsOf<T>& kernel, const Window& window) {
  static_assert(PaddedRows<T>::kSlack >= kRankVectorBytes);
  const int64_t channels = source.volume(window.axis + 2), length = source.volume(window.axis + 1);
  const int64_t height = window.down.size, width = window.across.size;
  PaddedRows<T> padded(step, source, window.axis, source.dtype, window.down, window.across, window.border, 0);
  const T** runs = step.scratch<const T*>(height * width);
  for_each_row<T>(step.output(), window.axis, padded, [&](T* output, const T* const* rows) {
    for (int64_t r = 0; r < height; ++r)
      for (int64_t c = 0; c < width; ++c) runs[r * width + c] = rows[r] + c * channels;
    kernel.median(output, runs, height * width, length);
  });
}

// A channel at a time, so that its columns' histograms stay in cache.
void median_by_histograms(Step& step, const View& source, const Window& window) {
  const SlidingMedianKernels& kernel = sliding_median_kernels();
  const View& output = step.output();
  const int axis = window.axis;
  const int64_t height = window.down.size, width = window.across.size, channels = source.volume(axis + 2);
  const int64_t columns = source.shape[axis + 1] + width - 1;
  const ColumnHistograms histograms{step.scratch<uint16_t>(ColumnHistograms::size(columns)), columns};
  // The window starts a row early, with the one that leaves.
  PaddedRows<uint8_t> padded(step, source, axis, DType::u8, {height + 1, window.down.anchor + 1}, window.across,
                             window.border, 0);
  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane)
    for (int64_t c = 0; c < channels; ++c) {
      std::fill_n(histograms.counts, ColumnHistograms::size(columns), 0);
      auto* row = reinterpret_cast<uint8_t*>(output.block(plane, axis)) + c;
      for (int64_t y = 0; y < output.shape[axis]; ++y, row += output.strides[axis]) {
        const uint8_t* const* rows = padded.at(plane, y);
        for (int64_t r = 0; y == 0 && r < height; ++r) kernel.tally(histograms, rows[r] + c, nullptr, channels);
        kernel.tally(histograms, rows[height] + c, rows[0] + c, channels);
        kernel.find_medians(row, channels, histograms, width, uint16_t(height * width / 2));
      }
    }
}

template <class T>
void median_of_nine(Step& step, const View& source, const RankKernelsOf<T>& kernel, const Window& window) {
  const View& output = step.output();
  const int axis = window.axis;
  const int64_t height = source.shape[axis], channels = source.volume(axis + 2), length = source.volume(axis + 1);
  PaddedRows<T> padded(step, source, axis, source.dtype, {kMedianBand + 2, window.down.anchor}, window.across,
                       window.border, 0);
  T* spare = step.scratch<T>(length);
  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    T* first = reinterpret_cast<T*>(output.block(plane, axis));
    for (int64_t y = 0; y < height; y += kMedianBand) {
      T* band[kMedianBand];
      for (int r = 0; r < kMedianBand; ++r) band[r] = y + r < height ? first + (y + r) * length : spare;
      kernel.band_median(band, padded.at(plane, y), channels, length);
    }
  }
}

template <class T>
void rank(Step& step, const View& input, const RankKernelsOf<T>& kernel, const Window& window) {
  const Footprint down = window.down, across = window.across;
  const int axis = window.axis;
  const View source = step.dense(input, axis + 1);
  const bool is_median = window.order == Order::median;
  if (is_median && down.size == 3 && across.size == 3) return median_of_nine(step, source, kernel, window);
  if (is_median && sizeof(T) == 1 && down.size * across.size > kMaxCountedTaps)
    return median_by_histograms(step, source, window);
  if (is_median && !(down.size == kSquareSide && across.size == kSquareSide))
    return any_median(step, source, kernel, window);

  // The rest take one pass down the columns, and then one along the rows.
  const int64_t channels = source.volume(axis + 2), length = source.volume(axis + 1), before = across.anchor * channels;
  SourceRows<T> source_rows(step, source, axis, source.dtype, down, window.border, kRankVectorBytes / sizeof(T));
  const Margins margins(step, source.shape[axis + 1], channels, across.anchor, across.size - 1 - across.anchor,
                        window.border);
  T* const* work = work_rows<T>(step, is_median ? kSquareSide : 1, length, across.size * channels);
  const T** runs = step.scratch<const T*>(across.size);
  for (int64_t k = 0; k < across.size; ++k) runs[k] = (is_median ? work[k] : work[0] + k * channels) - before;
  const auto select = window.order == Order::minimum ? kernel.minimum : kernel.maximum;

  for_each_row<T>(step.output(), axis, source_rows, [&](T* output, const T* const* rows) {
    if (is_median) {
      kernel.sort_columns(work, rows, length);
      for (int64_t r = 0; r < down.size; ++r) margins.fill(work[r]);
      kernel.square_median(output, runs, channels, length);
    } else {
      select(work[0], rows, down.size, length);
      margins.fill(work[0]);
      select(output, runs, across.size, length);
    }
  });
}

}  // namespace

STOKER_PRIMITIVE(rank, const View& source, int axis, Order order, std::array<int64_t, 2> size,
                 std::array<int64_t, 2> anchor, Border border) {
  const Window window{axis, order, {size[0], anchor[0]}, {size[1], anchor[1]}, border};
  for (int i = 0; i < 2; ++i)
    expect(anchor[i] >= 0 && anchor[i] < size[i] && size[i] <= kMaxSide, "an anchor in the window");
  expect(window.border != Border::constant, "a border made of the source");
  const View& result = step.expected();
  expect(window.axis >= 0 && window.axis + 1 < source.ndim, "two axes to filter");
  expect(source.shape == result.shape && source.dtype == result.dtype, "the source's shape and type");
  const int64_t taps = window.down.size * window.across.size;
  expect(window.order != Order::median || (taps % 2 == 1 && taps < 65536), "an odd window that can be counted");

  const RankKernels& kernel = rank_kernels();
  if (source.dtype == DType::u8) return rank(step, source, kernel.u8, window);
  if (source.dtype == DType::u16) return rank(step, source, kernel.u16, window);
  if (source.dtype == DType::i16) return rank(step, source, kernel.i16, window);
  expect(source.dtype == DType::f32, "uint8, uint16, int16 or float32");
  rank(step, source, kernel.f32, window);
}

}  // namespace stoker::primitives
