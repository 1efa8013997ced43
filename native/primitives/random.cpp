#include <algorithm>
#include <numbers>

#include "primitives/step.h"
#include "primitives/stream.h"

namespace stoker::primitives {
namespace {

template <class T>
void draw(Stream& stream, bool normal, T* values, int64_t count) {
  if (!normal) return void(std::generate_n(values, count, [&] { return stream.uniform<T>(); }));
  // Box and Muller's transform gives two at a time.
  for (int64_t i = 0; i < count; i += 2) {
    const T radius = std::sqrt(-2 * std::log(1 - stream.uniform<T>()));
    const T angle = 2 * std::numbers::pi_v<T> * stream.uniform<T>();
    values[i] = radius * std::cos(angle);
    if (i + 1 < count) values[i + 1] = radius * std::sin(angle);
  }
}

}  // namespace

STOKER_PRIMITIVE(random) {
  Stream stream(step);
  const bool normal = step.integer();
  const View& output = step.output();
  if (output.dtype == DType::f32) return draw(stream, normal, reinterpret_cast<float*>(output.data), output.volume());
  expect(output.dtype == DType::f64, "random numbers to be floats");
  draw(stream, normal, reinterpret_cast<double*>(output.data), output.volume());
}

STOKER_PRIMITIVE(random_window) {
  Stream stream(step);
  const double height = step.real(), width = step.real(), least_area = step.real(), most_area = step.real();
  const double least_ratio = step.real(), most_ratio = step.real();
  int64_t attempts = step.integer();
  if (height < 1 || width < 1) throw SampleError("an empty image cannot be cropped");

  // The largest window of an allowed ratio. When even that is too small, no attempt can succeed.
  // Rounding to float first keeps a side whole when the ratio fits exactly, but has no exact binary form.
  double rows = std::clamp<double>(std::floor(float(width / least_ratio)), 1.0, height);
  double columns = std::clamp<double>(std::floor(float(height * most_ratio)), 1.0, width);
  if (rows * columns >= least_area * height * width) {
    for (; attempts > 0; --attempts) {
      const double area = stream.between(least_area, most_area) * height * width;
      const double ratio = std::exp(stream.between(std::log(least_ratio), std::log(most_ratio)));
      const double tried_rows = std::max(1.0, std::round(std::sqrt(area / ratio)));
      const double tried_columns = std::max(1.0, std::round(std::sqrt(area * ratio)));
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
