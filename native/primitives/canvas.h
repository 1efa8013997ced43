// A copy of an image, and a colour to paint on it.
#pragma once

#include <algorithm>
#include <cstring>

#include "kernels/movement.h"
#include "runtime/primitive.h"
#include "runtime/streaming.h"

namespace stoker::primitives {

class Canvas {
 public:
  // Copies the source to the step's output, unless it is that. `x_axis` is the axis of the runs that will be painted,
  // and the axis before it counts their rows.
  Canvas(Step& step, const View& source, const View& colors, int channel_axis, int x_axis)
      : image_(step.output()), colors_(step.dense(colors)), channel_axis_(channel_axis), x_axis_(x_axis) {
    expect(source.shape == image_.shape && source.dtype == image_.dtype && colors_.dtype == image_.dtype,
           "painting to keep the shape and type");
    expect(x_axis >= 0 && x_axis < image_.ndim && channel_axis < image_.ndim, "axes of the image");
    // Painting reads the lines back, so only an image that would not stay in cache even so long goes past it.
    constexpr int64_t kMaxCachedBytes = int64_t{4} << 20;
    if (image_.data == source.data) {
      expect(source.is_dense(), "a dense image to paint in place");
    } else if (step.streams() && image_.bytes() >= kMaxCachedBytes) {
      stream_elements(image_, source);
    } else if (step.streams() && source.is_dense()) {
      movement_kernels().copy_in_parts(image_.data, source.data, image_.bytes(), image_.bytes());
    } else {
      copy_elements(image_, source);
    }

    ink_ = image_;
    std::fill_n(ink_.strides.begin(), x_axis, 0);
    const bool planar = channel_axis >= 0 && channel_axis < x_axis;
    if (planar) ink_.strides[channel_axis] = row_bytes();
    ink_rows_ = planar ? channels() : 1;
    ink_.data = step.scratch<char>(ink_rows_ * row_bytes());
    planes_ = image_.volume(0, x_axis - 1);
    plane_bytes_ = image_.bytes() / planes_;
  }

  const View& image() const { return image_; }
  // The image as it would be if all of it were painted.
  const View& ink() const { return ink_; }
  int64_t width() const { return image_.shape[x_axis_]; }
  int64_t height() const { return x_axis_ ? image_.shape[x_axis_ - 1] : 1; }
  int64_t planes() const { return planes_; }
  int64_t pixel_bytes() const { return image_.strides[x_axis_]; }
  char* pixel(int64_t plane, int64_t y, int64_t x) const {
    return image_.data + plane * plane_bytes_ + y * row_bytes() + x * pixel_bytes();
  }
  const char* ink_of(int64_t plane) const { return ink_rows_ == 1 ? ink_.data : ink_.block(plane, x_axis_ - 1); }

  // Fills the ink with a figure's colour. There is one number, one for each channel, or that for each figure.
  void select_color(int64_t figure) {
    const int64_t count = colors_.volume(), item = item_size(image_.dtype);
    const bool shared = count == 1 || count == channels();
    if (shared && has_color_) return;
    expect(shared || (figure + 1) * channels() <= count, "a colour for each figure");
    has_color_ = true;

    View color = ink_, start = ink_;
    color.data = colors_.data + (shared ? 0 : figure * channels() * item);
    color.strides = {};
    if (count > 1 && channel_axis_ >= 0) color.strides[channel_axis_] = item;
    for (int axis = 0; axis <= x_axis_; ++axis)
      if (axis != channel_axis_) start.shape[axis] = 1;
    copy_elements(start, color);
    for (char* row = ink_.data; row < ink_.data + ink_rows_ * row_bytes(); row += row_bytes())
      for (int64_t done = start.shape[x_axis_] * pixel_bytes(); done < row_bytes(); done *= 2)
        std::memcpy(row + done, row, std::min(done, row_bytes() - done));
  }

  // Paints what is inside the image of the pixels from `left` to before `right`, in every frame and channel.
  void fill_run(int64_t y, int64_t left, int64_t right) const {
    left = std::max<int64_t>(left, 0), right = std::min(right, width());
    if (y < 0 || y >= height() || left >= right) return;
    for (int64_t plane = 0; plane < planes_; ++plane)
      std::memcpy(pixel(plane, y, left), ink_of(plane), (right - left) * pixel_bytes());
  }

 private:
  int64_t channels() const { return channel_axis_ < 0 ? 1 : image_.shape[channel_axis_]; }
  int64_t row_bytes() const { return width() * pixel_bytes(); }

  View image_, colors_, ink_;
  int channel_axis_, x_axis_;
  int64_t ink_rows_, planes_, plane_bytes_;
  bool has_color_ = false;
};

// An input's elements, dense and converted to `dtype`.
template <class T>
std::span<const T> read_as(Step& step, const View& input, DType dtype) {
  if (input.volume() == 0) return {};
  const View view = step.dense_as(input, dtype);
  return {reinterpret_cast<const T*>(view.data), size_t(view.volume())};
}

// The limit keeps products of two distances within int64.
inline int64_t nearest_pixel(double coordinate) {
  if (!(std::fabs(coordinate) <= 1e9))
    throw SampleError("a coordinate must be between -1e9 and 1e9, not " + std::to_string(coordinate));
  return int64_t(std::floor(coordinate + 0.5));
}

}  // namespace stoker::primitives
