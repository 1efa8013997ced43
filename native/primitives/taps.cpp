#include "primitives/taps.h"

#include <algorithm>
#include <numbers>

namespace stoker::resampling {
namespace {

// A filter's values at even steps across its support, with a zero on either side. Linear interpolation between them
// is cheaper than the formulas, and the coarse tables' sizes give DALI's weights.
template <class Function>
std::vector<float> tabulate(int intervals, double radius, Function function) {
  std::vector<float> values{0};
  for (int i = 0; i <= intervals; ++i) values.push_back(float(function(std::fabs(2.0 * i / intervals - 1) * radius)));
  values.insert(values.end(), {0, 0});
  return values;
}

double sinc(double x) { return x ? std::sin(std::numbers::pi * x) / (std::numbers::pi * x) : 1; }
double lanczos3(double x) { return sinc(x) * sinc(x / 3); }
double cubic(double x) { return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((2.5 - 0.5 * x) * x - 4) * x + 2; }
double sharp_cubic(double x) { return x < 1 ? (1.25 * x - 2.25) * x * x + 1 : ((3.75 - 0.75 * x) * x - 6) * x + 3; }

const std::vector<float>& filter_table(Filter filter) {
  if (filter == Filter::lanczos4) {
    static const auto table = tabulate(4096, 4, [](double x) { return sinc(x) * sinc(x / 4); });
    return table;
  }
  static const std::vector<float> tables[] = {
      tabulate(2, 1, [](double x) { return 1 - x; }),
      tabulate(128, 2, cubic),
      tabulate(192, 3, lanczos3),
      tabulate(64, 2, [](double x) { return std::exp(-x * x); }),
      tabulate(2048, 2, cubic),
      tabulate(3072, 3, lanczos3),
      tabulate(2048, 2, sharp_cubic),
      tabulate(1024, 1, [](double x) { return sinc(x) * (0.54 + 0.46 * std::cos(std::numbers::pi * x)); }),
  };
  expect(filter >= Filter::triangle && filter <= Filter::hamming, "a known filter");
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

AxisTaps allocate_taps(Step& step, int64_t outputs, int64_t support, bool nearest = false) {
  return {step.scratch<int64_t>(outputs * support), step.scratch<float>(outputs * support), support, nearest};
}

// These leave the offsets as pixels of the whole image, which may lie outside it, and the weights unscaled.

AxisTaps make_nearest_taps(Step& step, const Sampling& sampling, int64_t outputs) {
  const AxisTaps taps = allocate_taps(step, outputs, 1, true);
  double sum = sampling.origin + 0.5 * sampling.scale;
  if (sampling.filter == Filter::nearest_summed)
    for (int64_t i = 0; i < sampling.first_output; ++i) sum += sampling.scale;
  for (int64_t i = 0; i < outputs; ++i, sum += sampling.scale) {
    double center = sampling.filter == Filter::nearest_summed ? sum : sampling.center_of(i);
    if (sampling.filter == Filter::nearest_float) center = float(center);
    if (sampling.filter == Filter::nearest_float_shifted) center = float(center - 0.5) + 0.5f;
    if (sampling.filter == Filter::nearest_start) center = sampling.start_of(i);
    taps.offsets[i] = floor_to_integer(center), taps.weights[i] = 1;
  }
  return taps;
}

// Pixels often lie right on the box's edge, so the order of these operations matters. It is Pillow's.
AxisTaps make_box_taps(Step& step, const Sampling& sampling, int64_t outputs) {
  const double radius = sampling.radius, inverse_width = 1 / (2 * radius);
  const AxisTaps taps = allocate_taps(step, outputs, int64_t(std::ceil(2 * radius)) + 1);
  for (int64_t i = 0, at = 0; i < outputs; ++i) {
    const double center = sampling.center_of(i), end = std::floor(center + radius + 0.5);
    double pixel = std::floor(center - radius + 0.5);
    for (int64_t k = 0; k < taps.support; ++k, ++at, ++pixel) {
      const double position = (pixel - center + 0.5) * inverse_width;
      taps.offsets[at] = int64_t(pixel), taps.weights[at] = pixel < end && position > -0.5 && position <= 0.5;
    }
  }
  return taps;
}

AxisTaps make_area_taps(Step& step, const Sampling& sampling, int64_t outputs) {
  const double radius = sampling.radius;
  const AxisTaps taps = allocate_taps(step, outputs, int64_t(std::ceil(2 * radius)) + 1);
  for (int64_t i = 0, at = 0; i < outputs; ++i) {
    const double start = sampling.center_of(i) - radius, end = sampling.center_of(i) + radius;
    for (int64_t k = 0, pixel = floor_to_integer(start); k < taps.support; ++k, ++at, ++pixel) {
      taps.offsets[at] = pixel;
      taps.weights[at] = float(std::max(0.0, std::min(end, double(pixel + 1)) - std::max(start, double(pixel))));
    }
  }
  return taps;
}

AxisTaps make_area_pair_taps(Step& step, const Sampling& sampling, int64_t outputs) {
  const AxisTaps taps = allocate_taps(step, outputs, 2);
  for (int64_t i = 0; i < outputs; ++i) {
    const auto [pixel, weight] = sampling.split_area(i);
    taps.offsets[2 * i] = pixel, taps.weights[2 * i] = 1 - weight;
    taps.offsets[2 * i + 1] = pixel + 1, taps.weights[2 * i + 1] = weight;
  }
  return taps;
}

AxisTaps make_table_taps(Step& step, const Sampling& sampling, int64_t outputs) {
  const double radius = sampling.radius;
  const GaussianCut gaussian(sampling.origin, sampling.scale, radius);
  const GaussianCut* cut = sampling.filter == Filter::gaussian ? &gaussian : nullptr;
  const int64_t support = int64_t(std::ceil(cut ? cut->width : float(2 * radius)));
  const AxisTaps taps = allocate_taps(step, outputs, support);
  const std::vector<float>& table = filter_table(sampling.filter);
  const float end = float(table.size() - 2), entries_a_pixel = float(double(table.size() - 4) / (2 * radius));
  for (int64_t i = 0; i < outputs; ++i) {
    double start = sampling.center_of(i) - 0.5 - radius;
    if (sampling.filter == Filter::lanczos4) start = float(sampling.center_of(i) - 0.5) - radius;
    if (cut) start = cut->start(sampling.first_output + i, start);
    const int64_t first = int64_t(start) + (double(int64_t(start)) < start);
    const float phase = float(double(first) - start);
    for (int64_t k = 0; k < support; ++k) {
      const float position = std::min(end, 1 + (phase + float(k)) * entries_a_pixel);
      const int entry = int(position);
      taps.weights[i * support + k] = table[entry] + (position - float(entry)) * (table[entry + 1] - table[entry]);
      taps.offsets[i * support + k] = first + k;
    }
  }
  return taps;
}

}  // namespace

void Sampling::check(int64_t outputs) const {
  if (!(std::fabs(origin) + std::fabs(scale) * double(first_output + outputs) < 0x1p40 && radius < 0x1p30))
    throw SampleError("the region to resize is not finite");
  expect(radius >= (is_nearest() ? 0 : 0.5), "a filter that is at least a pixel wide");
}

AxisTaps Sampling::taps(Step& step, int64_t outputs, const Extent& extent, bool cut_at_edges) const {
  check(outputs);
  const bool nearest = is_nearest();
  const auto find = nearest                       ? make_nearest_taps
                    : filter == Filter::box       ? make_box_taps
                    : filter == Filter::area      ? make_area_taps
                    : filter == Filter::area_pair ? make_area_pair_taps
                                                  : make_table_taps;
  const bool cuts = (cut_at_edges && !nearest) || filter == Filter::area;
  const float sliver = filter == Filter::area ? 1e-3f : -INFINITY;
  const AxisTaps taps = find(step, *this, outputs);
  const int64_t support = taps.support, stored_from = first_stored;
  for (int64_t i = 0; i < outputs; ++i) {
    int64_t* offsets = taps.offsets + i * support;
    float *weights = taps.weights + i * support, sum = 0;
    for (int64_t k = 0; k < support; ++k) {
      const int64_t index = offsets[k] - stored_from;
      if (cuts && (index < 0 || index >= extent.padded)) weights[k] = 0;
      sum += weights[k];
      offsets[k] = extent.source_index(index);
    }
    if (sum == 0) continue;
    for (int64_t k = 0; k < support; ++k) weights[k] = weights[k] <= sliver ? 0 : weights[k] / sum;
  }
  return taps;
}

}  // namespace stoker::resampling
