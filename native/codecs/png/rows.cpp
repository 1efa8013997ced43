#include "codecs/png/rows.h"

#include <algorithm>

#include "codecs/png/filters.h"
#include "kernels/png.h"

namespace stoker::png {
namespace {

constexpr int64_t kBandBytes = 192 << 10;
constexpr int64_t kMaxBandBytes = 8 << 20;  // rows so long that the diagonal would need more are taken singly
static_assert(kDiagonalMargin >= kRowPadding);

}  // namespace

RowReader::RowReader(const Layout& layout, int64_t end_column, Inflater& inflater, const codecs::Allocate& allocate)
    : layout_(layout), inflater_(inflater) {
  const int64_t stride = 1 + layout.count_row_bytes(layout.width), diagonal_bytes = kMaxDiagonalRows * stride;
  const int64_t padded_size = layout.count_row_bytes(end_column) + kDiagonalMargin;
  const bool takes_diagonals = diagonal_bytes <= kMaxBandBytes;
  band_rows_ = takes_diagonals ? kMaxDiagonalRows * std::max<int64_t>(kBandBytes / diagonal_bytes, 1) : 1;
  const int64_t spare_bytes = takes_diagonals ? diagonal_bytes : 0;
  band_ = allocate(std::min(band_rows_, layout.height) * stride + spare_bytes + kDiagonalMargin);
  above_ = allocate(padded_size);
  if (takes_diagonals) diagonal_rows_ = allocate(kMaxDiagonalRows * padded_size);
}

bool RowReader::read(const Pass& pass, int64_t count, const Sink& sink) {
  stride_ = 1 + layout_.count_row_bytes(pass.width), wanted_bytes_ = layout_.count_row_bytes(pass.end_column);
  for (int64_t y = 0; y < count; y += band_rows_) {
    const int64_t asked = std::min(band_rows_, count - y), given = inflater_.read(band_, asked * stride_) / stride_;
    for (int64_t row = 0; row < given; ++row) has_unknown_filter_ |= band_[row * stride_] > kPaethFilter;
    if (has_unknown_filter_) return false;
    if (given && y < pass.end_row) unfilter_band(pass, y, std::min(given, pass.end_row - y), sink);
    if (given < asked) return false;
  }
  return true;
}

// The diagonal costs the same for any filters, and for any number of rows.
bool RowReader::prefers_diagonal(const uint8_t* filters, int64_t count) const {
  constexpr int kCyclesPerPixel[] = {0, 2, 0, 3, 7}, kDiagonalCyclesPerByte = 14;
  int64_t cycles = 0;
  for (int64_t row = 0; row < count; ++row) cycles += kCyclesPerPixel[filters[row * stride_]];
  const int64_t pixel_bytes = layout_.pixel_bytes(), diagonal_bytes = wanted_bytes_ + count * pixel_bytes;
  return diagonal_rows_ && cycles * wanted_bytes_ > kDiagonalCyclesPerByte * diagonal_bytes * pixel_bytes;
}

void RowReader::unfilter_band(const Pass& pass, int64_t y, int64_t count, const Sink& sink) {
  // Zeros lie above the first row. Only one filter has to read them.
  if (y == 0 && *band_ == kAverageFilter) std::fill_n(above_, wanted_bytes_, 0);
  if (y == 0 && *band_ == kUpFilter) *band_ = kNoFilter;
  if (y == 0 && *band_ == kPaethFilter) *band_ = kSubFilter;

  // Of the rows above the window, it depends only on the last that ignores the one above it, and those that follow.
  int64_t row = std::clamp<int64_t>(pass.first_row - y, 0, count - 1);
  while (row > 0 && band_[row * stride_] >= kUpFilter) --row;

  const PngKernels& diagonal = png_kernels();
  const int pixel_bytes = layout_.pixel_bytes();
  while (row < count) {
    const int64_t rows = std::min<int64_t>(diagonal.diagonal_rows, count - row);
    uint8_t* plain = band_ + row * stride_ + 1;
    int64_t stride = stride_;
    if (prefers_diagonal(plain - 1, rows)) {
      const FilteredRows filtered{plain, stride_, rows, wanted_bytes_, pixel_bytes};
      plain = diagonal_rows_, stride = wanted_bytes_ + kDiagonalMargin;
      diagonal.unfilter_diagonally(plain, stride, above_, filtered);
    } else {
      for (uint8_t* at = plain; at < plain + rows * stride; at += stride)
        unfilter(at[-1], at, at == plain ? above_ : at - stride, wanted_bytes_, pixel_bytes);
    }
    const int64_t unwanted = std::max<int64_t>(pass.first_row - y - row, 0);
    if (unwanted < rows) sink(y + row + unwanted, rows - unwanted, plain + unwanted * stride, stride);
    row += rows;
    if (y + row < pass.end_row) std::copy_n(plain + (rows - 1) * stride, wanted_bytes_, above_);
  }
}

}  // namespace stoker::png
