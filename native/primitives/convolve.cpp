// Separable convolution of two adjacent axes with symmetric windows: down the columns first, then along the rows.

#include "kernels/convolution.h"
#include "primitives/box_mean.h"
#include "primitives/padded_rows.h"

namespace stoker::primitives {
namespace {

// Beyond this, the rounding of 16-bit sums could add up to half a level.
constexpr int64_t kMaxFixedPointRadius = 24;

// A narrow Gaussian in a wide window is mostly tails. Those that weigh less than this change a result by under a
// hundredth of a level for bytes, and by less than float's own rounding otherwise.
double negligible_weight(bool of_bytes) { return of_bytes ? 1e-5 : 1e-8; }

Symmetric<float> read_window(Step& step, const Parameter& taps, bool from_middle, double negligible) {
  expect(from_middle ? taps.size > 0 : taps.size % 2 == 1, "an odd number of taps");
  const int64_t middle = from_middle ? 0 : taps.size / 2;
  int64_t radius = taps.size - 1 - middle;
  for (double dropped = 0; radius > 0; --radius) {
    dropped += 2 * std::fabs(taps.real(middle + radius));
    if (!(dropped < negligible)) break;
  }
  float* weights = step.scratch<float>(radius + 1);
  for (int64_t k = 0; k <= radius; ++k) {
    weights[k] = float(taps.real(middle + k));
    expect(from_middle || weights[k] == float(taps.real(middle - k)), "a symmetric window");
  }
  return {weights, radius};
}

// Whether it is a weighted mean, of few enough taps for 16 bits.
bool fits_fixed_point(Symmetric<float> window) {
  double sum = 0;
  for (int64_t k = 0; k <= window.radius; ++k) {
    if (window.weights[k] < 0) return false;
    sum += (k > 0 ? 2 : 1) * double(window.weights[k]);
  }
  return window.radius <= kMaxFixedPointRadius && std::fabs(sum - 1) < 2e-5 && window.weights[0] > 1e-3f;
}

// The middle weight takes up the others' rounding, so that a flat area keeps its value.
Symmetric<int16_t> to_fixed_point(Step& step, Symmetric<float> window) {
  int16_t* weights = step.scratch<int16_t>(window.radius + 1);
  weights[0] = 0;
  for (int64_t k = 1; k <= window.radius; ++k) {
    weights[k] = int16_t(std::lround(window.weights[k] * 65536));
    weights[0] += weights[k];
  }
  return {weights, window.radius};
}

template <class Pixel, class Sum>
void convolve(Step& step, const View& input, int axis, SymmetricPasses<Pixel, Sum> passes, Symmetric<Sum> down,
              Symmetric<Sum> across, Border border) {
  constexpr DType dtype = std::is_same_v<Pixel, float> ? DType::f32 : DType::u8;
  const View source = step.dense(input, axis + 1);
  const View& output = step.output();
  const int64_t height = output.shape[axis], width = output.shape[axis + 1], channels = output.volume(axis + 2);
  const int64_t length = width * channels, run = std::max(length, kMinRun);

  SourceRows<Pixel> rows(step, source, axis, dtype, {2 * down.radius + kBandRows, down.radius}, border, kMinRun);
  Sum* const* band = work_rows<Sum>(step, kBandRows, run, across.radius * channels);
  const Margins margins(step, width, channels, across.radius, across.radius, border);
  Pixel* staged = output.dtype == dtype && run == length ? nullptr : step.scratch<Pixel>(run);

  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    char* row = output.block(plane, axis);
    for (int64_t y = 0; y < height; y += kBandRows) {
      passes.down(band, rows.at(plane, y), down, run);
      for (int r = 0; r < kBandRows; ++r) margins.fill(band[r]);
      for (int64_t r = 0; r < kBandRows && y + r < height; ++r, row += output.strides[axis]) {
        prefetch_short_row(output, axis, row, y + r + kRowsAhead < height ? kRowsAhead : height);
        passes.across(staged ? staged : reinterpret_cast<Pixel*>(row), band[r], channels, across, run);
        if (staged) convert_run(row, output.dtype, staged, dtype, length);
      }
    }
  }
}

}  // namespace

STOKER_PRIMITIVE(convolve, const View& source, int axis, const std::array<Parameter, 2>& windows, Border border,
                 bool from_middle, bool is_box) {
  const ConvolutionKernels& kernel = convolution_kernels();
  const bool of_bytes = source.dtype == DType::u8 && step.expected().dtype == DType::u8;
  const auto down = read_window(step, windows[0], from_middle, negligible_weight(of_bytes)),
             across = read_window(step, windows[1], from_middle, negligible_weight(of_bytes));
  expect(axis >= 0 && axis + 1 < source.ndim, "two axes to filter");
  expect(source.shape == step.expected().shape && border != Border::constant,
         "the source's shape, and a border made of it");
  const int64_t height = 2 * down.radius + 1, width = 2 * across.radius + 1;
  if (is_box && of_bytes && height * width > 1 && std::max(height, width) <= kMaxByteBoxSide)
    return take_box_mean_of_bytes(step, source, axis, height, width, border);
  if (is_box && std::min(height, width) >= kMinFloatBoxSide)
    return take_box_mean_of_floats(step, source, axis, height, width, border);
  if (of_bytes && fits_fixed_point(down) && fits_fixed_point(across))
    return convolve(step, source, axis, kernel.bytes, to_fixed_point(step, down), to_fixed_point(step, across), border);
  convolve(step, source, axis, kernel.floats, down, across, border);
}

}  // namespace stoker::primitives
