#include <algorithm>
#include <cstring>

#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

// The COCO tools trace outlines on a grid that is five times as fine as the pixels.
constexpr int64_t kFine = 5;

struct Point {
  int64_t x, y;
};

Point fine_point(const float* vertex) {
  if (!(std::fabs(vertex[0]) < 0x1p40f && std::fabs(vertex[1]) < 0x1p40f))
    throw SampleError("a polygon has a vertex that is far outside the image, or not a number");
  return {int64_t(double(kFine) * vertex[0] + 0.5), int64_t(double(kFine) * vertex[1] + 0.5)};
}

// The fine row in which the traced edge steps between the fine columns `x` and `x + 1`, which it spans.
int64_t crossing(Point a, Point b, int64_t x) {
  if (std::abs(b.x - a.x) >= std::abs(b.y - a.y)) {
    if (a.x > b.x) std::swap(a, b);
    const double slope = double(b.y - a.y) / double(b.x - a.x);
    return int64_t(double(a.y) + slope * double(x - a.x + (slope < 0)) + 0.5);
  }
  if (a.y > b.y) std::swap(a, b);
  const double slope = double(b.x - a.x) / double(b.y - a.y);
  int64_t before = 0, after = b.y - a.y;
  while (after - before > 1) {
    const int64_t middle = (before + after) / 2;
    const bool is_right = int64_t(double(a.x) + slope * double(middle) + 0.5) > x;
    (is_right == (slope > 0) ? after : before) = middle;
  }
  return a.y + before;
}

// Positions count down the columns, as in COCO's run lengths.
class Canvas {
 public:
  explicit Canvas(const View& view)
      : pixels_(reinterpret_cast<int32_t*>(view.data)), height_(view.shape[0]), width_(view.shape[1]) {
    std::memset(pixels_, 0, size_t(view.bytes()));
  }

  void paint_runs(std::span<const uint32_t> lengths, int32_t label) {
    int64_t position = 0;
    for (size_t i = 0; i < lengths.size(); position += lengths[i++]) {
      expect(position + lengths[i] <= height_ * width_, "runs inside the image");
      if (i % 2) paint(position, position + lengths[i], label);
    }
  }

  void paint_polygon(const float* vertices, int64_t count, int32_t label) {
    toggles_.clear();
    for (int64_t i = 0; i < count; ++i) {
      const Point a = fine_point(vertices + 2 * i), b = fine_point(vertices + 2 * ((i + 1) % count));
      const int64_t left = std::min(a.x, b.x), right = std::min(std::max(a.x, b.x), width_ * kFine);
      for (int64_t column = centre_from(left); column * kFine + kFine / 2 < right; ++column) {
        const int64_t row = centre_from(crossing(a, b, column * kFine + kFine / 2));
        toggles_.push_back(column * height_ + std::min(row, height_));
      }
    }
    std::sort(toggles_.begin(), toggles_.end());
    for (size_t i = 0; i + 1 < toggles_.size(); i += 2) paint(toggles_[i], toggles_[i + 1], label);
  }

 private:
  // The first pixel whose centre is at or after a fine coordinate.
  static int64_t centre_from(int64_t fine) { return (std::max<int64_t>(fine, 0) + kFine / 2) / kFine; }

  void paint(int64_t start, int64_t end, int32_t label) {
    while (start < end) {
      const int64_t row = start % height_, count = std::min(end - start, height_ - row);
      int32_t* top = pixels_ + row * width_ + start / height_;
      for (int64_t i = 0; i < count; ++i) {
        int32_t& pixel = top[i * width_];
        pixel = pixel == 0 ? label : std::max(pixel, label);
      }
      start += count;
    }
  }

  int32_t* pixels_;
  int64_t height_, width_;
  std::vector<int64_t> toggles_;
};

template <class T>
std::span<const T> numbers(Step& step, const View& input, DType dtype) {
  expect(input.dtype == dtype, "another type of annotation");
  const View view = step.dense(input);
  return {reinterpret_cast<const T*>(view.data), size_t(view.bytes()) / sizeof(T)};
}

// Each part is three numbers: its object, and where it starts and ends among `available` entries.
template <class Paint>
void for_each_part(std::span<const int32_t> parts, std::span<const int32_t> labels, int64_t available, Paint paint) {
  for (size_t i = 0; i + 2 < parts.size(); i += 3) {
    const int64_t object = parts[i], start = parts[i + 1], end = parts[i + 2];
    expect(object >= 0 && object < std::ssize(labels) && start >= 0 && start <= end && end <= available,
           "a part of a mask to stay inside its arrays");
    paint(start, end - start, labels[size_t(object)]);
  }
}

}  // namespace

STOKER_PRIMITIVE(coco_mask, const View& labels, const View& polygons, const View& vertices, const View& encodings,
                 const View& runs) {
  const View& expected = step.expected();
  expect(expected.dtype == DType::i32 && expected.ndim == 3 && expected.shape[2] == 1, "an int32 mask");
  const auto label_list = numbers<int32_t>(step, labels, DType::i32);
  const auto polygon_table = numbers<int32_t>(step, polygons, DType::i32);
  const auto coordinates = numbers<float>(step, vertices, DType::f32);
  const auto encoding_table = numbers<int32_t>(step, encodings, DType::i32);
  const auto lengths = numbers<uint32_t>(step, runs, DType::u32);

  Canvas canvas(step.output());
  for_each_part(polygon_table, label_list, std::ssize(coordinates) / 2,
                [&](int64_t start, int64_t count, int32_t label) {
                  canvas.paint_polygon(coordinates.data() + 2 * start, count, label);
                });
  for_each_part(encoding_table, label_list, std::ssize(lengths), [&](int64_t start, int64_t count, int32_t label) {
    canvas.paint_runs(lengths.subspan(size_t(start), size_t(count)), label);
  });
}

}  // namespace stoker::primitives
