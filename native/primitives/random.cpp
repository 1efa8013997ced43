#include <algorithm>
#include <numeric>

#include "primitives/stream.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// Numbers that are made at a time, in the first-level cache. It is a multiple of what the kernels take at once.
constexpr int64_t kTile = 960;

void draw(Stream& stream, bool normal, float* values, int64_t total) {
  alignas(64) uint32_t words[kTile];
  for (int64_t start = 0; start < total; start += kTile) {
    const int64_t count = std::min(kTile, total - start);
    stream.fill(words, count);
    if (!normal) {
      random_kernels().uniform(values + start, words, count);
      continue;
    }
    random_kernels().normal(values + start, words, count / 2);
    if (count % 2) {
      float pair[2];
      random_kernels().normal(pair, words + count - 1, 1);
      values[total - 1] = pair[0];
    }
  }
}

void draw(Stream& stream, bool normal, double* values, int64_t total) {
  alignas(64) uint32_t words[2 * kTile];
  const auto uniform = [&](int64_t i) {
    return double((uint64_t{words[2 * i]} << 32 | words[2 * i + 1]) >> 11) * 0x1p-53;
  };
  for (int64_t start = 0; start < total; start += kTile) {
    const int64_t count = std::min(kTile, total - start);
    stream.fill(words, 2 * count);
    for (int64_t i = 0; i < count && !normal; ++i) values[start + i] = uniform(i);
    for (int64_t i = 0; i < count && normal; i += 2) {
      const double radius = std::sqrt(-2 * std::log(1 - uniform(i))), angle = 2 * std::numbers::pi * uniform(i + 1);
      values[start + i] = radius * std::cos(angle);
      if (i + 1 < count) values[start + i + 1] = radius * std::sin(angle);
    }
  }
}

template <class T, class Kernel>
void draw_quickly(Stream& stream, Kernel kernel, float mean, float stddev, T* values, int64_t total) {
  alignas(64) uint32_t words[kTile];
  for (int64_t start = 0; start < total; start += 2 * kTile) {
    const int64_t count = std::min(2 * kTile, total - start);
    stream.fill(words, (count + 1) / 2);
    kernel(values + start, words, mean, stddev, count / 2);
    if (count % 2) {
      T pair[2];
      kernel(pair, words + count / 2, mean, stddev, 1);
      values[total - 1] = pair[0];
    }
  }
}

// Marsaglia and Tsang's method. As a logarithm, because small shapes give numbers too small for a double.
double log_of_gamma_draw(Stream& stream, double shape) {
  if (shape < 1) {
    const double shrink = std::log(1 - stream.uniform<double>()) / shape;
    return shrink + log_of_gamma_draw(stream, shape + 1);
  }
  const double d = shape - 1.0 / 3, c = 1 / std::sqrt(9 * d);
  while (true) {
    const double x = stream.normal();
    if (c * x <= -1) continue;
    const double log_v = 3 * std::log1p(c * x);
    if (std::log(1 - stream.uniform<double>()) <= x * x / 2 + d * (log_v - std::expm1(log_v)))
      return std::log(d) + log_v;
  }
}

}  // namespace

STOKER_PRIMITIVE(random, Stream stream, bool normal) {
  const View& output = step.output();
  if (output.dtype == DType::f32) return draw(stream, normal, reinterpret_cast<float*>(output.data), output.volume());
  expect(output.dtype == DType::f64, "random numbers to be floats");
  draw(stream, normal, reinterpret_cast<double*>(output.data), output.volume());
}

STOKER_PRIMITIVE(quick_normal, Stream stream, float mean, float stddev) {
  const View& output = step.output();
  const RandomKernels& kernel = random_kernels();
  if (output.dtype == DType::f32)
    return draw_quickly(stream, kernel.quick_normal, mean, stddev, reinterpret_cast<float*>(output.data),
                        output.volume());
  expect(output.dtype == DType::i16, "float32 or int16");
  draw_quickly(stream, kernel.quick_whole_normal, mean, stddev, reinterpret_cast<int16_t*>(output.data),
               output.volume());
}

STOKER_PRIMITIVE(random_poisson, const View& rates, Stream stream) {
  const View& output = step.output();
  expect(output.dtype == DType::f32 && rates.volume() == output.volume(), "a float for each rate");
  const auto* means = reinterpret_cast<const float*>(step.dense_as(rates, DType::f32).data);
  alignas(64) float uniforms[kTile], normals[kTile];
  for (int64_t start = 0, total = output.volume(); start < total; start += kTile) {
    const int64_t count = std::min(kTile, total - start);
    draw(stream, false, uniforms, count), draw(stream, true, normals, count);
    random_kernels().poisson(reinterpret_cast<float*>(output.data) + start, means + start, uniforms, normals, count);
  }
}

STOKER_PRIMITIVE(random_beta, Stream stream, double alpha, double beta) {
  const View& output = step.output();
  expect(alpha > 1e-50 && alpha < 1e50 && beta > 1e-50 && beta < 1e50, "positive float32 parameters");
  expect(output.dtype == DType::f64, "a result of doubles");
  std::generate_n(reinterpret_cast<double*>(output.data), output.volume(), [&] {
    const double first = log_of_gamma_draw(stream, alpha);
    return 1 / (1 + std::exp(log_of_gamma_draw(stream, beta) - first));
  });
}

// Fisher and Yates' shuffle, which ends at `stop`.
STOKER_PRIMITIVE(random_subset, Stream stream, int64_t start, int64_t stop) {
  const View& output = step.output();
  const int64_t total = output.volume(), drawn = std::min(stop, total);
  expect(output.dtype == DType::boolean, "a result of bools");
  if (total > UINT32_MAX) throw SampleError("a subset can be drawn from at most 4294967295 elements");
  std::fill_n(output.data, total, 0);
  uint32_t* order = step.scratch<uint32_t>(total);
  std::iota(order, order + total, 0u);
  alignas(64) uint32_t words[kTile];
  for (int64_t i = 0; i < drawn; ++i) {
    if (i % kTile == 0) stream.fill(words, std::min(kTile, drawn - i));
    std::swap(order[i], order[i + (words[i % kTile] * uint64_t(total - i) >> 32)]);
    output.data[order[i]] = i >= start;
  }
}

STOKER_PRIMITIVE(random_index, const View& probabilities, Stream stream) {
  const View& output = step.output();
  const int64_t choices = probabilities.volume(), count = output.volume();
  expect(output.dtype == DType::i64 && choices > 0, "indices of some probabilities");
  const auto* chances = reinterpret_cast<const double*>(step.dense_as(probabilities, DType::f64).data);
  if (!std::all_of(chances, chances + choices, [](double chance) { return chance >= 0; }))
    throw SampleError("each of p must be at least 0");
  double* sums = step.scratch<double>(choices);
  const double total = std::partial_sum(chances, chances + choices, sums)[-1];
  if (!(std::fabs(total - 1) < 1e-4)) throw SampleError("p must add up to 1, not " + std::to_string(total));
  double* numbers = step.scratch<double>(count);
  draw(stream, false, numbers, count);
  // Nothing after the last possible choice is searched, so rounding cannot reach it.
  double* last = std::lower_bound(sums, sums + choices, total);
  for (int64_t i = 0; i < count; ++i)
    reinterpret_cast<int64_t*>(output.data)[i] = std::upper_bound(sums, last, numbers[i] * total) - sums;
}

STOKER_PRIMITIVE(random_window, Stream stream, std::array<double, 2> extent, std::array<double, 2> area,
                 std::array<double, 2> aspect_ratio, int64_t attempts) {
  const auto [height, width] = extent;
  const auto [least_area, most_area] = area;
  const auto [least_ratio, most_ratio] = aspect_ratio;
  if (height < 1 || width < 1) throw SampleError("an empty image cannot be cropped");

  // The largest window of an allowed ratio. When even that is too small, no attempt can succeed.
  // Rounding to float first keeps a side whole when the ratio fits exactly, but has no exact binary form.
  double rows = std::clamp<double>(std::floor(float(width / least_ratio)), 1.0, height);
  double columns = std::clamp<double>(std::floor(float(height * most_ratio)), 1.0, width);
  if (rows * columns >= least_area * height * width) {
    for (; attempts > 0; --attempts) {
      const double pixels = stream.between(least_area, most_area) * height * width;
      const double ratio = std::exp(stream.between(std::log(least_ratio), std::log(most_ratio)));
      const double tried_rows = std::max(1.0, std::round(std::sqrt(pixels / ratio)));
      const double tried_columns = std::max(1.0, std::round(std::sqrt(pixels * ratio)));
      const float rounded_ratio = float(tried_columns / tried_rows);
      if (tried_rows > height || tried_columns > width) continue;
      if (rounded_ratio < float(least_ratio) || rounded_ratio > float(most_ratio)) continue;
      rows = tried_rows, columns = tried_columns;
      break;
    }
    if (attempts == 0) {
      const double shrink = std::sqrt(std::min(1.0, most_area * height * width / (rows * columns)));
      rows = std::max(1.0, std::floor(rows * shrink)), columns = std::max(1.0, std::floor(columns * shrink));
    }
  }
  expect(step.expected().dtype == DType::i64 && step.expected().volume() == 4, "a window of four integers");
  auto* window = reinterpret_cast<int64_t*>(step.output().data);
  window[0] = int64_t(stream.between(0, height - rows + 1));
  window[1] = int64_t(stream.between(0, width - columns + 1));
  window[2] = int64_t(rows);
  window[3] = int64_t(columns);
}

}  // namespace stoker::primitives
