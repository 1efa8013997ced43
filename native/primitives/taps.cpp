#include "primitives/taps.h"

#include <algorithm>
#include <numbers>

namespace stoker::resampling {
namespace {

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

}  // namespace

AxisTaps Sampling::taps(Step& step, int64_t outputs, const Extent& extent) const {
  if (!(std::fabs(origin) + std::fabs(scale) * double(first_output + outputs) < 0x1p40 && radius < 0x1p30))
    throw SampleError("the region to resize is not finite");
  expect(radius >= (filter == Filter::nearest ? 0 : 0.5), "a filter that is at least a pixel wide");

  const GaussianCut gaussian(origin, scale, radius);
  const GaussianCut* cut = filter == Filter::gaussian ? &gaussian : nullptr;
  const int64_t support = filter == Filter::nearest ? 1 : int64_t(std::ceil(cut ? cut->width : float(2 * radius)));
  const AxisTaps taps{step.scratch<int64_t>(outputs * support), step.scratch<float>(outputs * support), support,
                      filter == Filter::nearest};
  const auto center_of = [&](int64_t i) { return origin + (double(first_output + i) + 0.5) * scale; };
  if (taps.nearest) {
    for (int64_t i = 0; i < outputs; ++i)
      taps.offsets[i] = extent.source_index(int64_t(std::floor(center_of(i))) - first_stored), taps.weights[i] = 1;
    return taps;
  }

  const std::vector<float>& table = filter_table(filter);
  const float end = float(table.size() - 2), entries_a_pixel = float(double(table.size() - 4) / (2 * radius));
  for (int64_t i = 0; i < outputs; ++i) {
    double start = center_of(i) - 0.5 - radius;
    if (cut) start = cut->start(first_output + i, start);
    const int64_t first = int64_t(start) + (double(int64_t(start)) < start);
    const float phase = float(double(first) - start);
    float *row = taps.weights + i * support, sum = 0;
    for (int64_t k = 0; k < support; ++k) {
      const float position = std::min(end, 1 + (phase + float(k)) * entries_a_pixel);
      const int entry = int(position);
      sum += row[k] = table[entry] + (position - float(entry)) * (table[entry + 1] - table[entry]);
      taps.offsets[i * support + k] = extent.source_index(first + k - first_stored);
    }
    for (int64_t k = 0; k < support; ++k) row[k] /= sum;
  }
  return taps;
}

}  // namespace stoker::resampling
