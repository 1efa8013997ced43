// Separable resampling of two adjacent axes: down the columns first, then along the rows, in float.

#include <algorithm>
#include <numbers>
#include <optional>

#include "kernels/kernels.h"
#include "primitives/step.h"

namespace stoker::primitives {
namespace {

// Numbered as stoker._graph.primitives.Filter.
enum class Filter { nearest, triangle, cubic, lanczos3, gaussian };

// A filter's values at even steps across its support, with a zero on either side. Linear interpolation between them
// is cheaper than the formulas, and these table sizes give DALI's weights.
template <class Function>
std::vector<float> tabulate(int intervals, double radius, Function function) {
  std::vector<float> values{0};
  for (int i = 0; i <= intervals; ++i) values.push_back(float(function(std::fabs(2.0 * i / intervals - 1) * radius)));
  values.insert(values.end(), {0, 0});
  return values;
}

const std::vector<float>& filter_table(Filter filter) {
  static const auto sinc = [](double x) { return x ? std::sin(std::numbers::pi * x) / (std::numbers::pi * x) : 1; };
  static const std::vector<float> tables[] = {
      tabulate(2, 1, [](double x) { return 1 - x; }),
      tabulate(128, 2,
               [](double x) { return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2; }),
      tabulate(192, 3, [](double x) { return sinc(x) * sinc(x / 3); }),
      tabulate(64, 2, [](double x) { return std::exp(-x * x); }),
  };
  expect(filter >= Filter::triangle && filter <= Filter::gaussian, "a known filter");
  return tables[int(filter) - 1];
}

// The Gaussian is cut off at 2% of its peak, so it matters on which side of the cut a pixel falls, and at ratios such
// as 1 and 3 every output has a pixel right on it. Rounding to float at these points settles such ties as in DALI.
struct GaussianCut {
  GaussianCut(double origin, double scale, double radius) : step(float(scale)) {
    const float sigma = float(double(float(radius)) / 2 / std::numbers::sqrt2);
    const float entries_a_pixel = 64 / (float(4 * std::numbers::sqrt2) * sigma);
    width = 64 / entries_a_pixel;
    first_start = float(origin) + (0.5f * step - 0.5f - width / 2);
  }

  // Where an output's filter starts. Far from 0, float is too coarse to stay within the pixels that are stored.
  double start(int64_t output, double exact) const {
    const double rounded = float(output) * step + first_start;
    return std::fabs(rounded - exact) < 0.25 ? rounded : exact;
  }

  float step, width, first_start;
};

struct AxisTaps : Taps {
  int64_t first, count;  // the stored elements that are read; offsets start at the first
};

// Reads one axis's parameters. `stored` elements of the source are present, `stride` apart.
AxisTaps make_taps(Step& step, int64_t outputs, int64_t stored, int64_t stride) {
  const auto filter = Filter(step.integer());
  const double origin = step.real(), scale = step.real(), radius = step.real();
  const int64_t first_output = step.integer(), first_stored = step.integer();
  if (!(std::fabs(origin) + std::fabs(scale) * double(first_output + outputs) < 0x1p40 && radius < 0x1p30))
    throw SampleError("the region to resize is not finite");
  expect(radius >= (filter == Filter::nearest ? 0 : 0.5), "a filter that is at least a pixel wide");

  const auto cut = filter == Filter::gaussian ? std::optional(GaussianCut(origin, scale, radius)) : std::nullopt;
  const int64_t support = filter == Filter::nearest ? 1 : int64_t(std::ceil(cut ? cut->width : float(2 * radius)));
  int64_t* offsets = step.scratch<int64_t>(outputs * support);
  float* weights = step.scratch<float>(outputs * support);
  // What is stored reaches the image's edge wherever a tap passes it, so this clamp repeats the edge pixel.
  const auto stored_at = [&](int64_t index) { return std::clamp<int64_t>(index - first_stored, 0, stored - 1); };
  const auto center_of = [&](int64_t i) { return origin + (double(first_output + i) + 0.5) * scale; };
  const auto [least, most] = std::minmax({center_of(0), center_of(outputs - 1)});
  const int64_t lowest = stored_at(int64_t(least - radius) - 2), highest = stored_at(int64_t(most + radius) + 2);
  const auto offset_of = [&](int64_t index) { return (stored_at(index) - lowest) * stride; };
  const AxisTaps taps{{offsets, weights, support}, lowest, highest - lowest + 1};
  if (filter == Filter::nearest) {
    for (int64_t i = 0; i < outputs; ++i) offsets[i] = offset_of(int64_t(std::floor(center_of(i)))), weights[i] = 1;
    return taps;
  }

  const std::vector<float>& table = filter_table(filter);
  const float end = float(table.size() - 2), entries_a_pixel = float(double(table.size() - 4) / (2 * radius));
  for (int64_t i = 0; i < outputs; ++i) {
    double start = center_of(i) - 0.5 - radius;
    if (cut) start = cut->start(first_output + i, start);
    const int64_t first = int64_t(start) + (double(int64_t(start)) < start);
    const float phase = float(double(first) - start);
    float *row = weights + i * support, sum = 0;
    for (int64_t k = 0; k < support; ++k) {
      const float position = std::min(end, 1 + (phase + float(k)) * entries_a_pixel);
      const int entry = int(position);
      sum += row[k] = table[entry] + (position - float(entry)) * (table[entry + 1] - table[entry]);
      offsets[i * support + k] = offset_of(first + k);
    }
    for (int64_t k = 0; k < support; ++k) row[k] /= sum;
  }
  return taps;
}

}  // namespace

STOKER_PRIMITIVE(resample) {
  const Kernels& kernel = kernels();
  const int axis = int(step.integer());
  if (step.input().volume() == 0) throw SampleError("an empty image cannot be resized");
  View source = step.dense_as(step.input(), step.input().dtype == DType::u8 ? DType::u8 : DType::f32, axis + 1);
  const View& output = step.output();
  const int64_t height = output.shape[axis], width = output.shape[axis + 1], channels = output.volume(axis + 2);
  expect(source.volume(0, axis) == output.volume(0, axis) && source.volume(axis + 2) == channels, "equal channels");
  const AxisTaps down = make_taps(step, height, source.shape[axis], source.strides[axis]);
  const AxisTaps across = make_taps(step, width, source.shape[axis + 1], channels);
  source = source.sliced(axis, down.first, down.count).sliced(axis + 1, across.first, across.count);

  const int64_t source_length = source.volume(axis + 1), length = width * channels;
  const int64_t pitch = (source_length + kStripRows - 1) / kStripRows * kStripRows;
  float* strip = step.scratch<float>(kStripRows * pitch);
  std::fill_n(strip, kStripRows * pitch, 0.0f);
  float* work = step.scratch<float>(kStripRows * (pitch + length));
  // For the rows past the image's last, and for types that the kernel does not write.
  float* spare = step.scratch<float>(kStripRows * length);
  const bool direct = output.dtype == DType::u8 || output.dtype == DType::f32;

  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    const char* pixels = source.block(plane, axis);
    for (int64_t top = 0; top < height; top += kStripRows) {
      const int64_t count = std::min<int64_t>(kStripRows, height - top);
      char* first_row = output.block(plane, axis) + top * output.strides[axis];
      char* rows[kStripRows];
      for (int64_t r = 0; r < kStripRows; ++r)
        rows[r] =
            direct && r < count ? first_row + r * output.strides[axis] : reinterpret_cast<char*>(spare + r * length);
      for (int64_t r = 0, at = top * down.support; r < count; ++r, at += down.support)
        kernel.sum_rows(strip + r * pitch, pixels, source.dtype, {down.offsets + at, down.weights + at, down.support},
                        source_length);
      kernel.resample_strip(rows, direct ? output.dtype : DType::f32, strip, pitch, across, width, channels, work);
      if (!direct) convert_run(first_row, output.dtype, spare, DType::f32, count * length);
    }
  }
}

}  // namespace stoker::primitives
