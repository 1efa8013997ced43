// Converts a window of a decoded video frame while the frame is still in cache.

#include "kernels/video.h"

#include <nanobind/ndarray.h>

#include <algorithm>

#include "bindings/files.h"

namespace stoker::bindings {
namespace {

using Plane = nb::ndarray<nb::ro, nb::ndim<2>, nb::device::cpu>;
using Pixels = nb::ndarray<uint8_t, nb::shape<-1, -1, 3>, nb::c_contig, nb::device::cpu>;
using Matrix = nb::ndarray<const float, nb::shape<3, 4>, nb::c_contig, nb::device::cpu>;

const char* element(const Plane& plane, int64_t y, int64_t x) {
  return static_cast<const char*>(plane.data()) + (y * plane.stride(0) + x) * int64_t(plane.itemsize());
}

// Rows of a plane that may have half the frame's height or width, at the frame's resolution.
class Upsampler {
 public:
  Upsampler(const Plane& plane, const Plane& full, int64_t left, int64_t width, float share)
      : plane_(plane),
        halves_y_(plane.shape(0) != full.shape(0)),
        halves_x_(plane.shape(1) != full.shape(1)),
        left_(left),
        width_(width),
        share_(share),
        narrow_(width / 2 + 3),
        wide_(width + 2) {}

  const float* row(int64_t y) {
    const VideoKernels& kernel = video_kernels();
    const bool wide = plane_.itemsize() == 2;
    const int64_t near = y >> halves_y_, last_row = int64_t(plane_.shape(0)) - 1;
    const int64_t far = halves_y_ && share_ ? std::clamp<int64_t>(near + (y & 1 ? 1 : -1), 0, last_row) : near;
    const float* result = wide_.data() + (halves_x_ & left_);
    if (std::pair(near, far) == std::exchange(held_, {near, far})) return result;

    const auto blend = [&](float* output, int64_t from, int64_t count) {
      kernel.blend_rows(output, element(plane_, near, from), element(plane_, far, from), wide, share_, count);
    };
    if (!halves_x_) return blend(wide_.data(), left_, width_), result;
    // With a neighbour on each side, which at the plane's edge is the edge itself.
    const int64_t first = left_ / 2, count = (left_ + width_ + 1) / 2 - first;
    const bool before = first > 0, after = first + count < int64_t(plane_.shape(1));
    float* const own = narrow_.data() + 1;
    blend(own - before, first - before, before + count + after);
    if (!before) own[-1] = own[0];
    if (!after) own[count] = own[count - 1];
    kernel.double_row(wide_.data(), own, share_, count);
    return result;
  }

 private:
  const Plane& plane_;
  const bool halves_y_, halves_x_;
  const int64_t left_, width_;
  const float share_;
  std::vector<float> narrow_, wide_;
  std::pair<int64_t, int64_t> held_{-1, -1};
};

void convert_frame(const Pixels& pixels, const Plane& first, const Plane& second, const Plane& third,
                   const Matrix& matrix, int64_t top, int64_t left, bool interpolate) {
  const int64_t height = pixels.shape(0), width = pixels.shape(1);
  bool fits =
      top >= 0 && left >= 0 && top <= int64_t(first.shape(0)) - height && left <= int64_t(first.shape(1)) - width;
  for (const Plane* plane : {&first, &second, &third}) {
    fits &= plane->itemsize() == first.itemsize() && first.itemsize() <= 2;
    fits &= plane->shape(1) == 1 || plane->stride(1) == 1;
    for (const int axis : {0, 1})
      fits &= plane->shape(axis) == first.shape(axis) || plane->shape(axis) == (first.shape(axis) + 1) / 2;
  }
  if (!fits) throw nb::value_error("the planes do not fit each other, or the window");
  if (width == 0) return;

  const nb::gil_scoped_release released;
  const float share = interpolate ? 0.25f : 0;
  Upsampler seconds(second, first, left, width, share), thirds(third, first, left, width, share);
  for (int64_t y = 0; y < height; ++y) {
    video_kernels().mix_planes(pixels.data() + 3 * y * width, element(first, top + y, left), first.itemsize() == 2,
                               seconds.row(top + y), thirds.row(top + y), matrix.data(), width);
  }
}

}  // namespace

void bind_video(nb::module_& module) { module.def("convert_frame", convert_frame); }

}  // namespace stoker::bindings
