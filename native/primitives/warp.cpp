// Reads each output pixel at a position that a matrix and, optionally, two maps of offsets give.

#include "kernels/warp.h"

#include <cstring>
#include <numeric>
#include <optional>

#include "kernels/exact_warp.h"
#include "primitives/border.h"
#include "primitives/projector.h"
#include "primitives/separable_warp.h"
#include "primitives/summed_warp.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

STOKER_ENUM(Interpolation, nearest, nearest_even, linear, cubic, sharper_cubic, lanczos4)

// A slanted walk through the source defeats the processor's own prefetching. Asking for every 16th pixel of the row
// that is 16 further down measured faster than working in tiles.
constexpr int kLookAhead = 16;
constexpr int64_t kCachedBytes = 256 << 10;

struct Plane {
  const char* pixels;
  int64_t height, width, pitch, channels, pixel_bytes;
  Border border;
  const char* fill;
  Rim rim;
  float keys;

  const char* at(int64_t y, int64_t x) const { return (y | x) < 0 ? fill : pixels + y * pitch + x * pixel_bytes; }
};

// Far enough out for any plane, and safe to convert to an integer. Not-a-number counts as far to the left.
float clamp_position(float position) { return position > -0x1p40f ? std::min(position, 0x1p40f) : -0x1p40f; }

int64_t floor_of(float position) { return int64_t(position) - (position < float(int64_t(position))); }

void copy_nearest(char* output, const Plane plane, const Positions& positions, bool to_even, int count) {
  const auto nearest = [&](float position, int64_t size) {
    position = clamp_position(position);
    return index_within(to_even ? std::llrint(position) : floor_of(position + 0.5f), size, plane.border);
  };
  const int64_t bytes = plane.pixel_bytes;
  for (int i = 0; i < count; ++i, output += bytes)
    std::memcpy(output, plane.at(nearest(positions.y[i], plane.height), nearest(positions.x[i], plane.width)), bytes);
}

template <int kTaps>
struct AxisTaps {
  int64_t index[kTaps];
  float weight[kTaps];

  AxisTaps(float position, int64_t size, Border border, float keys) {
    position = clamp_position(position);
    const int64_t whole = floor_of(position);
    for (int k = 0; k < kTaps; ++k) index[k] = index_within(whole + k + 1 - kTaps / 2, size, border);
    tap_weights<kTaps>(position - float(whole), keys, weight);
  }

  float coverage() const {
    float sum = 0;
    for (int k = 0; k < kTaps; ++k) sum += index[k] < 0 ? 0 : weight[k];
    return sum;
  }
};

// Does the listed pixels of a run as WarpKernels::sample_interior would, wherever they lie.
// With kChannels of 0, the plane has any number.
template <class T, int kTaps, int kChannels = 0>
void interpolate(float* __restrict run, const Plane plane, const Positions& positions, std::span<const int> listed) {
  const Border border = plane.rim == Rim::hard ? Border::clamp : plane.border;
  const auto reaches = [&](float position, int64_t size) {
    if (plane.rim == Rim::hard) return position >= -0.5f && position < float(size) - 0.5f;
    return position > -kTaps / 2 && position < float(size + kTaps / 2);
  };
  const int64_t channels = kChannels ? kChannels : plane.channels;
  for (const int i : listed) {
    float* output = run + i * channels;
    if (plane.border == Border::constant &&
        !(reaches(positions.x[i], plane.width) && reaches(positions.y[i], plane.height))) {
      for (int64_t c = 0; c < channels; ++c) output[c] = float(reinterpret_cast<const T*>(plane.fill)[c]);
      continue;
    }
    const AxisTaps<kTaps> x(positions.x[i], plane.width, border, plane.keys),
        y(positions.y[i], plane.height, border, plane.keys);
    const T* pixels[kTaps][kTaps];
    for (int j = 0; j < kTaps; ++j)
      for (int k = 0; k < kTaps; ++k) pixels[j][k] = reinterpret_cast<const T*>(plane.at(y.index[j], x.index[k]));
    for (int64_t c = 0; c < channels; ++c) {
      float sum = 0;
      for (int j = 0; j < kTaps; ++j) {
        float row = x.weight[0] * float(pixels[j][0][c]);
        for (int k = 1; k < kTaps; ++k) row += x.weight[k] * float(pixels[j][k][c]);
        sum += y.weight[j] * row;
      }
      output[c] = sum;
    }
    if (plane.rim != Rim::dimmed) continue;
    const float covered = x.coverage() * y.coverage();
    for (int64_t c = 0; c < channels; ++c) {
      const float filled = (1 - covered) * float(reinterpret_cast<const T*>(plane.fill)[c]);
      output[c] = (output[c] - filled) * covered + filled;
    }
  }
}

template <class T>
auto interpolator(int taps, int64_t channels) {
  if (taps == 2 && (channels == 1 || channels == 3)) return channels == 1 ? interpolate<T, 2, 1> : interpolate<T, 2, 3>;
  return taps == 2 ? interpolate<T, 2> : taps == 4 ? interpolate<T, 4> : interpolate<T, 8>;
}

// Turns runs of positions into pixels of the result's type, with the fastest kernel that applies.
class Sampler {
 public:
  Sampler(Step& step, const View& input, int axis, Interpolation interpolation, Border border, const Parameter& fill,
          Rim rim, Precision precision)
      : interpolation_(interpolation), result_type_(step.expected().dtype) {
    const DType type = is_nearest() ? result_type_ : input.dtype == DType::u8 ? DType::u8 : DType::f32;
    const int64_t channels = input.volume(axis + 2), row_bytes = input.volume(axis + 1) * item_size(input.dtype);
    source_ = step.dense_as(input, type, input.strides[axis] < row_bytes ? axis : axis + 1);

    double* given = step.scratch<double>(channels);
    for (int64_t c = 0; c < channels; ++c) given[c] = fill.real_broadcast(c);
    char *saturated = step.scratch<char>(channels * 8), *pixel = step.scratch<char>(channels * 8);
    const DType fill_type = is_nearest() ? result_type_ : input.dtype;
    convert_run(saturated, fill_type, given, DType::f64, channels);
    convert_run(pixel, type, saturated, fill_type, channels);

    const int64_t height = source_.shape[axis], width = source_.shape[axis + 1], pitch = source_.strides[axis];
    plane_ = {nullptr,
              height,
              width,
              pitch,
              channels,
              channels * item_size(type),
              border,
              pixel,
              border == Border::constant ? rim : Rim::blended,
              interpolation == Interpolation::sharper_cubic ? -1 : -0.75f};
    fits_kernels_ = std::min(height, width) >= 2 && std::max(height, width) < 1 << 23 && pitch < INT32_MAX / height;
    bytes_ = {nullptr,
              int32_t(height),
              int32_t(width),
              int32_t(pitch),
              int32_t(plane_.pixel_bytes),
              border == Border::constant ? reinterpret_cast<const uint8_t*>(pixel) : nullptr,
              plane_.rim};
    // Once positions are mirrored, a linear filter sees no difference between a mirrored edge and a repeated one.
    const bool is_linear = interpolation == Interpolation::linear, is_whole = is_nearest() && precision.grid == 1;
    const bool reflects = border == Border::reflect_101 || border == Border::reflect_1001;
    mirrors_ = fits_kernels_ && reflects && (is_linear || is_whole);
    wraps_ = fits_kernels_ && border == Border::wrap && (is_whole || precision.byte_weights);
    const bool is_plain =
        fits_kernels_ && (border == Border::constant || border == Border::clamp || mirrors_ || (wraps_ && is_whole));
    const bool mixes_bytes = is_plain && is_linear && type == DType::u8 && result_type_ == type;
    byte_weights_ = mixes_bytes && precision.byte_weights && channels <= 4 && channels != 2 && bytes_.is_small() &&
                    plane_.rim == Rim::blended;
    in_bytes_ = is_nearest() ? is_plain : byte_weights_ || (mixes_bytes && (channels == 1 || channels == 3));
    if (!in_bytes_ && !is_nearest() && result_type_ != DType::f32) floats_ = step.scratch<float>(kWarpRun * channels);
  }

  void select_plane(int64_t index, int axis) {
    plane_.pixels = source_.block(index, axis);
    bytes_.pixels = reinterpret_cast<const uint8_t*>(plane_.pixels);
  }

  void prefetch(const double* matrix, int64_t x, int64_t y, int count) const {
    double sparse[9];
    for (int row = 0; row < 9; row += 3) {
      sparse[row] = matrix[row] * kLookAhead;
      sparse[row + 1] = matrix[row + 1];
      sparse[row + 2] = matrix[row + 2] + matrix[row] * double(x + y % kLookAhead);
    }
    Positions ahead;
    kernels_.project(ahead, sparse, 0, y, count / kLookAhead);
    const float width = float(plane_.width), height = float(plane_.height);
    for (int i = 0; i < count / kLookAhead; ++i)
      if (ahead.x[i] >= 0 && ahead.x[i] < width && ahead.y[i] >= 0 && ahead.y[i] < height)
        __builtin_prefetch(plane_.at(int64_t(ahead.y[i]), int64_t(ahead.x[i])));
  }

  const BytePlane& bytes() const { return bytes_; }
  bool takes_sums() const { return is_nearest() && in_bytes_ && !mirrors_ && !wraps_; }
  bool mixes_floats_linearly() const {
    return fits_kernels_ && interpolation_ == Interpolation::linear && source_.dtype == DType::f32 &&
           result_type_ == DType::f32 && plane_.rim == Rim::blended;
  }
  bool takes_lines() const { return byte_weights_ && !mirrors_; }
  // Whether sampling gives the same with positions that are rounded to whole pixels as without.
  bool rounds_by_itself() const { return to_even() && !mirrors_ && !wraps_; }

  // Copies what lies in the source's columns, of a row that reads from (x, y) on. Returns the first pixel and the end.
  std::pair<int64_t, int64_t> copy_row(char* output, int64_t x, int64_t y, int64_t width) const {
    const int64_t row = index_within(y, plane_.height, plane_.border), bytes = plane_.pixel_bytes;
    const int64_t first = std::max<int64_t>(-x, 0), end = std::min(plane_.width - x, width);
    if (row < 0 || first >= end) return {0, 0};
    std::memcpy(output + first * bytes, plane_.at(row, x + first), (end - first) * bytes);
    return {first, end};
  }

  void sample(char* output, const Line& line, int count) const {
    kernels_.sample_line(reinterpret_cast<uint8_t*>(output), bytes_, line, count);
  }

  void sample(char* output, Positions& positions, int count) const {
    if (mirrors_) {
      const float margin = plane_.border == Border::reflect_1001 ? 0.5f : 0;
      kernels_.reflect(positions.x, -margin, float(plane_.width - 1) + margin, count);
      kernels_.reflect(positions.y, -margin, float(plane_.height - 1) + margin, count);
    }
    if (wraps_) {
      kernels_.wrap(positions.x, float(plane_.width), count);
      kernels_.wrap(positions.y, float(plane_.height), count);
    }
    if (in_bytes_) return sample_bytes(reinterpret_cast<uint8_t*>(output), positions, count);
    if (is_nearest()) return copy_nearest(output, plane_, positions, to_even(), count);
    sample_floats(floats_ ? floats_ : reinterpret_cast<float*>(output), positions, count);
    if (floats_) convert_run(output, result_type_, floats_, DType::f32, count * plane_.channels);
  }

 private:
  bool is_nearest() const { return interpolation_ <= Interpolation::nearest_even; }
  bool to_even() const { return interpolation_ == Interpolation::nearest_even; }

  void sample_bytes(uint8_t* output, const Positions& positions, int count) const {
    if (is_nearest()) return kernels_.sample_nearest(output, bytes_, positions, to_even(), count);
    (byte_weights_ ? kernels_.sample_with_byte_weights : kernels_.sample_linear)(output, bytes_, positions, count);
  }

  void sample_floats(float* output, const Positions& positions, int count) const {
    const int taps = interpolation_ == Interpolation::linear ? 2 : interpolation_ == Interpolation::lanczos4 ? 8 : 4;
    int left[kWarpRun];
    if (fits_kernels_) {
      const MixedPlane mixed{plane_.pixels,
                             source_.dtype,
                             int32_t(plane_.height),
                             int32_t(plane_.width),
                             int32_t(plane_.pitch),
                             int32_t(plane_.channels),
                             plane_.keys};
      count = kernels_.sample_interior(output, mixed, positions, taps, count, left);
    } else {
      std::iota(left, left + count, 0);
    }
    const auto mix = source_.dtype == DType::u8 ? interpolator<uint8_t>(taps, plane_.channels)
                                                : interpolator<float>(taps, plane_.channels);
    mix(output, plane_, positions, {left, size_t(count)});
  }

  const WarpKernels& kernels_ = warp_kernels();
  Interpolation interpolation_;
  DType result_type_;
  View source_;
  Plane plane_;
  BytePlane bytes_;
  bool fits_kernels_, mirrors_, wraps_, byte_weights_, in_bytes_;
  float* floats_ = nullptr;  // for a run that is mixed in float and then converted
};

bool is_whole_shift(const double* m) {
  const auto is_whole = [](double value) { return std::fabs(value) < 0x1p22 && value == std::floor(value); };
  return m[0] == 1 && m[1] == 0 && is_whole(m[2]) && m[3] == 0 && m[4] == 1 && is_whole(m[5]) && m[6] == 0 &&
         m[7] == 0 && m[8] == 1;
}

// A map with the result's axes up to its width, where those of length 1 have become repeats.
View broadcast_map(Step& step, const View& map, int axis) {
  expect(map.ndim == axis + 2, "offsets with the result's axes up to its width");
  View view = map;
  for (int a = 0; a < view.ndim; ++a)
    if (view.strides[a] == 0) view.shape[a] = std::min<int64_t>(view.shape[a], 1);
  view = step.dense_as(view, DType::f32, axis + 1);
  for (int a = 0; a < view.ndim; ++a) {
    expect(view.shape[a] == 1 || view.shape[a] == step.expected().shape[a], "offsets that broadcast to the result");
    if (view.shape[a] == 1) view.strides[a] = 0;
    view.shape[a] = step.expected().shape[a];
  }
  return view;
}

void add_offsets(float* __restrict positions, const char* row, bool repeats, int64_t x, int count) {
  const float* offsets = reinterpret_cast<const float*>(row);
  if (repeats) {
    for (int i = 0; i < count; ++i) positions[i] += offsets[0];
  } else {
    for (int i = 0; i < count; ++i) positions[i] += offsets[x + i];
  }
}

}  // namespace

STOKER_PRIMITIVE(warp, const View& source, int axis, Parameter matrix, Interpolation interpolation, Border border,
                 Parameter fill, const Inputs& offsets, Rim rim, Precision precision) {
  const View& output = step.output();
  expect(axis >= 0 && axis + 2 <= source.ndim && source.ndim == output.ndim, "two axes to warp");
  for (int a = 0; a < source.ndim; ++a)
    expect(a == axis || a == axis + 1 || source.shape[a] == output.shape[a], "the other axes to stay as they are");
  expect(matrix.size == 6 || matrix.size == 9, "a 2 x 3 or 3 x 3 matrix");
  double transform[9] = {0, 0, 0, 0, 0, 0, 0, 0, 1};
  for (int k = 0; k < matrix.size; ++k) transform[k] = matrix.real(k);

  const int map_count = offsets.size() == 2 ? 2 : 0;
  const bool is_plain = precision.projection == Projection::runs && !precision.byte_weights;
  const bool shifts = !is_plain && !map_count && rim != Rim::hard && is_whole_shift(transform);
  if (shifts) interpolation = Interpolation::nearest_even, precision = {Projection::runs, 1, false};

  Sampler sampler(step, source, axis, interpolation, border, fill, rim, precision);
  View maps[2];
  for (int m = 0; m < map_count; ++m) maps[m] = broadcast_map(step, *offsets[m], axis);

  expect(rim != Rim::hard || (transform[8] == 1 && border == Border::constant),
         "a matrix that ends in 1 and a constant border, for a hard rim");
  const auto project_exactly = exact_warp_kernels().project;
  const int64_t height = output.shape[axis], width = output.shape[axis + 1];
  Projector projector(step, transform, precision, width);
  std::optional<SummedWarp> summed;
  if (precision.projection == Projection::summed && sampler.takes_sums() && !map_count &&
      SummedWarp::takes(transform, width))
    summed.emplace(step, transform, sampler.bytes(), int(width));
  std::optional<SeparableWarp> separable;
  if (precision.projection == Projection::float32 && !precision.grid && sampler.mixes_floats_linearly() && !map_count &&
      rim != Rim::hard && SeparableWarp::takes(transform))
    separable.emplace(step, projector, sampler.bytes(), width);
  const bool rounds =
      precision.grid && (map_count || !projector.is_on_grid()) && !(precision.grid == 1 && sampler.rounds_by_itself());
  const bool by_lines = sampler.takes_lines() && !map_count && !precision.grid && fits_lines(transform, height, width);
  const bool prefetches = !map_count && !shifts && !separable &&
                          source.volume(axis) * item_size(source.dtype) > kCachedBytes * (by_lines ? 8 : 1);
  Positions positions;
  const char* map_planes[2];
  const auto sample_runs = [&](char* row, int64_t y, int64_t first, int64_t end) {
    for (int64_t x = first; x < end; x += kWarpRun) {
      const int count = int(std::min<int64_t>(kWarpRun, end - x));
      if (prefetches && y + kLookAhead < height) sampler.prefetch(transform, x, y + kLookAhead, count);
      char* run = row + x * output.strides[axis + 1];
      if (by_lines) {
        sampler.sample(run, make_line(transform, x, y), count);
        continue;
      }
      if (rim == Rim::hard) {
        project_exactly(positions, transform, source.shape[axis], source.shape[axis + 1], x, y, count);
      } else {
        projector.project(positions, x, y, count);
      }
      for (int m = 0; m < map_count; ++m)
        add_offsets(m ? positions.y : positions.x, map_planes[m] + y * maps[m].strides[axis],
                    maps[m].strides[axis + 1] == 0, x, count);
      if (rounds)
        for (float* side : {positions.x, positions.y}) warp_kernels().round_to_grid(side, precision.grid, count);
      sampler.sample(run, positions, count);
    }
  };
  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    sampler.select_plane(plane, axis);
    char* pixels = output.block(plane, axis);
    for (int m = 0; m < map_count; ++m) map_planes[m] = maps[m].block(plane, axis);
    for (int64_t y = 0; y < height; ++y) {
      char* row = pixels + y * output.strides[axis];
      if (summed) {
        summed->sample_row(reinterpret_cast<uint8_t*>(row), y);
      } else if (separable) {
        separable->sample_row(row, y, [&](int64_t first, int64_t end) { sample_runs(row, y, first, end); });
      } else if (shifts) {
        const auto [first, end] = sampler.copy_row(row, int64_t(transform[2]), y + int64_t(transform[5]), width);
        sample_runs(row, y, 0, first);
        sample_runs(row, y, end, width);
      } else {
        sample_runs(row, y, 0, width);
      }
    }
  }
}

}  // namespace stoker::primitives
