// A strided copy that also pads, normalizes and converts.

#include "primitives/copy.h"

#include <cstring>

#include "kernels/kernels.h"
#include "kernels/movement.h"
#include "kernels/planes.h"
#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// Floats that pass through the first-level cache at a time.
constexpr int64_t kChunk = 1536;
constexpr int64_t kMinPlane = 32;

using Affine = std::array<Parameter, 2>;  // scale and bias

class Copier {
 public:
  Copier(Step& step, const auto& origin, Border border, const Parameter& fill, int channel_axis,
         const std::optional<Affine>& affine)
      : step_(step),
        target_(step.output()),
        border_(border),
        channel_axis_(channel_axis),
        normalizes_(affine),
        fill_(fill) {
    for (int axis = 0; axis < target_.ndim; ++axis) origin_[axis] = origin[axis];
    if (affine) scale_ = (*affine)[0], bias_ = (*affine)[1];
  }

  void run(const View& source) {
    expect(normalizes_ || target_.dtype == source.dtype, "a plain copy to keep its type");
    // An empty result can still have a very long axis, which is not worth walking.
    if (target_.volume() > 0 && !pad_row_by_row(source)) split(target_, source, 0);
  }

 private:
  // Plain padding writes memory in order, where `split` would pass over the rows once for each margin.
  bool pad_row_by_row(const View& source) {
    constexpr int64_t kMinRowBytes = 64;
    int x = target_.ndim - 1;
    while (x > 0 && origin_[x] == 0 && source.shape[x] == target_.shape[x]) --x;
    if (x <= 0 || normalizes_ || border_ != Border::constant || !source.is_dense(x) || source.volume() == 0 ||
        (fill_.size > 1 && channel_axis_ < x) || target_.strides[x - 1] < kMinRowBytes) {
      return false;
    }
    View blank = target_;
    std::fill_n(blank.shape.begin(), x, 1);
    blank = step_.scratch_like(blank);
    fill(blank, 0);

    const int64_t pixel = target_.strides[x], row = target_.strides[x - 1];
    const int64_t left = std::clamp<int64_t>(-origin_[x], 0, target_.shape[x]) * pixel;
    const int64_t right = std::clamp<int64_t>(source.shape[x] - origin_[x], 0, target_.shape[x]) * pixel;
    char* to = target_.data;
    ByteRun* const runs = step_.streams() ? step_.scratch<ByteRun>(3 * target_.volume(0, x)) : nullptr;
    int64_t run_count = 0;
    const auto append = [&](const char* from, int64_t bytes) {
      if (!runs) return void(std::memcpy(std::exchange(to, to + bytes), from, bytes));
      if (bytes) runs[run_count++] = {from, bytes};
    };
    const auto write = [&](const auto& self, const char* from, int axis) -> void {
      for (int64_t at = origin_[axis]; at < origin_[axis] + target_.shape[axis]; ++at) {
        const char* part = from && at >= 0 && at < source.shape[axis] ? from + at * source.strides[axis] : nullptr;
        if (axis + 1 < x) {
          self(self, part, axis + 1);
          continue;
        }
        append(blank.data, part ? left : row);
        if (part) append(part, right - left), append(blank.data + right, row - right);
      }
    };
    write(write, left < right ? source.data + origin_[x] * pixel + left : nullptr, 0);
    if (runs) movement_kernels().stream_runs(target_.data, runs, run_count);
    return true;
  }

  // Cuts an axis into runs over which the source advances evenly: forwards, backwards, not at all, or absent.
  void split(const View& target, const View& source, int axis) {
    if (axis == target.ndim) return normalizes_ ? normalize(target, source) : copy_elements(target, source);
    const int64_t size = source.shape[axis], length = target.shape[axis];
    const auto source_index = [&](int64_t at) { return index_within(origin_[axis] + at, size, border_); };
    for (int64_t start = 0, count; start < length; start += count) {
      const int64_t first = source_index(start);
      int64_t step = 1;
      if (first >= 0 && first == origin_[axis] + start) {
        count = std::min(size - first, length - start);
      } else {
        step = first < 0 ? 0 : std::clamp<int64_t>(source_index(start + 1) - first, -1, 1);
        for (count = 1; start + count < length && source_index(start + count) == first + count * step;) ++count;
      }
      if (axis == channel_axis_) first_target_channel_ = start, first_channel_ = first, channel_step_ = step;
      if (first < 0) {
        fill(target.slice(axis, start, count), axis < channel_axis_ ? 0 : first_target_channel_);
      } else {
        split(target.slice(axis, start, count), source.slice(axis, first, count, step), axis + 1);
      }
    }
  }

  int64_t channels_of(const View& view) const { return channel_axis_ < 0 ? 1 : view.shape[channel_axis_]; }

  void fill(const View& target, int64_t first_channel) {
    const int64_t channels = channels_of(target), item = item_size(target.dtype);
    View values = target;
    values.data = step_.scratch<char>(channels * item);
    values.strides = {};
    if (channel_axis_ >= 0) values.strides[channel_axis_] = item;
    for (int64_t c = 0; c < channels; ++c) {
      const double value = fill_.real_broadcast(first_channel + c);
      convert_run(values.data + c * item, target.dtype, &value, DType::f64, 1);
    }
    // Spelling out one row lets the others be copied in long runs.
    View row = target;
    const int first_dense = target.ndim - 1 - (target.ndim > 1 && target.shape[target.ndim - 1] <= 4);
    for (int axis = 0; axis < first_dense; ++axis)
      if (axis != channel_axis_) row.shape[axis] = 1;
    if (row.shape == target.shape) return copy_elements(target, values);
    row = step_.scratch_like(row);
    copy_elements(row, values);
    for (int axis = 0; axis < first_dense; ++axis)
      if (axis != channel_axis_) row.strides[axis] = 0;
    copy_elements(target, row);
  }

  // Coefficients for `count` consecutive elements of a row whose channels are interleaved.
  const float* coefficients(const Parameter& values, int64_t channels, int64_t count) {
    float* row = step_.scratch<float>(count);
    for (int64_t c = 0; c < channels; ++c) row[c] = float(values.real_broadcast(first_channel_ + c * channel_step_));
    for (int64_t i = channels; i < count; ++i) row[i] = row[i - channels];
    return row;
  }

  void normalize(const View& target, const View& source) {
    const int last = target.ndim - 1;
    const int64_t item = item_size(source.dtype);
    if (channel_axis_ >= 0 && channel_axis_ < last && channels_of(source) == 3 &&
        source.strides[channel_axis_] == item && std::abs(source.strides[last]) == 3 * item) {
      if (source.dtype == DType::u8) return normalize_into_planes<uint8_t>(target, source, kernels());
      if (source.dtype == DType::f32) return normalize_into_planes<float>(target, source, plane_kernels());
    }
    if (last > 0 && channel_axis_ == last && target.dtype == DType::f32 && target.is_dense(last - 1) &&
        (source.dtype == DType::u8 || source.dtype == DType::f32) && source.shape[last - 1] >= kMinPlane) {
      return normalize_pixels(target, step_.dense(source, last - 1));
    }
    const View result = target.is_dense() ? target : step_.scratch_like(target);
    normalize_dense(result, step_.dense(source));
    if (result.data != target.data) copy_elements(target, result);
  }

  // Interleaved pixels to three planes, mirrored or not: the last step of most pipelines.
  template <class T, class Table>
  void normalize_into_planes(const View& target, const View& source, const Table& kernel) {
    const int last = target.ndim - 1;
    const int64_t width = target.shape[last], plane_stride = target.strides[channel_axis_];
    const float *scale = coefficients(scale_, 3, 3), *bias = coefficients(bias_, 3, 3);
    const View rows = target.slice(channel_axis_, 0, 1), pixels = source.slice(channel_axis_, 0, 1);
    float* floats = target.dtype == DType::f32 ? nullptr : step_.scratch<float>(3 * width);
    for (int64_t row = 0, count = rows.volume(0, last); row < count; ++row) {
      char* first_plane = rows.block(row, last);
      float* planes[3];
      for (int c = 0; c < 3; ++c)
        planes[c] = floats ? floats + c * width : reinterpret_cast<float*>(first_plane + c * plane_stride);
      kernel.split_rgb(planes, reinterpret_cast<T*>(pixels.block(row, last)), source.strides[last] < 0, scale, bias,
                       width);
      for (int c = 0; floats && c < 3; ++c)
        convert_run(first_plane + c * plane_stride, target.dtype, planes[c], DType::f32, width);
    }
  }

  // Interleaved rows, which a crop leaves apart, go straight to floats.
  void normalize_pixels(const View& target, const View& source) {
    const int64_t channels = channels_of(source), period = 32 * channels;
    const float *scale = coefficients(scale_, channels, period), *bias = coefficients(bias_, channels, period);
    const int first = target.is_dense() && source.is_dense() ? 0 : target.ndim - 2;
    const int64_t length = target.volume(first);
    for (int64_t row = 0, count = target.volume(0, first); row < count; ++row)
      plane_kernels().scale_pixels(reinterpret_cast<float*>(target.block(row, first)), source.block(row, first),
                                   source.dtype, scale, bias, period, length);
  }

  void normalize_planes(const View& target, const View& source, int64_t plane) {
    const int64_t channels = channels_of(source);
    const float *scale = coefficients(scale_, channels, channels), *bias = coefficients(bias_, channels, channels);
    for (int64_t start = 0, c = 0; start < source.volume(); start += plane, c = (c + 1) % channels)
      plane_kernels().scale_plane(reinterpret_cast<float*>(target.data) + start,
                                  source.data + start * item_size(source.dtype), source.dtype, scale[c], bias[c],
                                  plane);
  }

  void normalize_dense(const View& target, const View& source) {
    const int64_t channels = channels_of(source), total = source.volume();
    const int64_t run = channels == 1 ? total : source.volume(channel_axis_ + 1);
    if (run >= kMinPlane && target.dtype == DType::f32 && (source.dtype == DType::u8 || source.dtype == DType::f32))
      return normalize_planes(target, source, run);
    const bool interleaved = channels == 1 || run == 1;
    // Within one plane, the coefficients repeat from chunk to chunk.
    const int64_t plane = interleaved ? total : run;
    const int64_t chunk = std::min(plane, interleaved ? std::max<int64_t>(1, kChunk / channels) * channels : kChunk);
    const float* scale = coefficients(scale_, channels, interleaved ? chunk : channels);
    const float* bias = coefficients(bias_, channels, interleaved ? chunk : channels);
    float* values = step_.scratch<float>(3 * chunk);
    for (int64_t start = 0; start < total; start += plane) {
      if (!interleaved) {
        std::fill_n(values + chunk, chunk, scale[start / plane % channels]);
        std::fill_n(values + 2 * chunk, chunk, bias[start / plane % channels]);
      }
      for (int64_t at = start; at < start + plane; at += chunk) {
        const int64_t count = std::min(chunk, start + plane - at);
        convert_run(values, DType::f32, source.data + at * item_size(source.dtype), source.dtype, count);
        kernels().scale_and_shift(values, interleaved ? scale : values + chunk, interleaved ? bias : values + 2 * chunk,
                                  count);
        convert_run(target.data + at * item_size(target.dtype), target.dtype, values, DType::f32, count);
      }
    }
  }

  Step& step_;
  View target_;
  Border border_;
  int channel_axis_;
  int64_t origin_[kMaxAxes];
  bool normalizes_;
  Parameter fill_, scale_{}, bias_{};
  // Of the run of channels that is being copied.
  int64_t first_target_channel_ = 0, first_channel_ = 0, channel_step_ = 1;
};

}  // namespace

void copy_window(Step& step, const View& source, std::span<const int64_t> origin, Border border, const Parameter& fill,
                 int channel_axis) {
  Copier(step, origin, border, fill, channel_axis, std::nullopt).run(source);
}

STOKER_PRIMITIVE(copy, const View& source, const List<int64_t>& origin, Border border, Parameter fill,
                 std::optional<int> channel_axis, const std::optional<Affine>& affine) {
  Copier(step, origin, border, fill, channel_axis.value_or(-1), affine).run(source);
}

}  // namespace stoker::primitives
