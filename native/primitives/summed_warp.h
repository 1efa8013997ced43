// Takes the nearest pixels under an affine matrix by `Projection.SUMMED`, which Python defines.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/warp.h"
#include "runtime/primitive.h"

namespace stoker::primitives {

// Where a rectangle of the source lies in the result. The last bits of its corners decide about a row on its edge.
class Outline {
 public:
  // The rectangle reaches `margin` beyond the centres of the source's outer pixels.
  Outline(const double* m, const BytePlane& source, double margin, int result_width) {
    const auto cross = [](double a, double b, double c, double d) { return std::fma(a, b, -c * d); };
    const double area = cross(m[0], m[4], m[1], m[3]);
    const auto to_result = [&](double x, double y) {
      return Point{cross(m[4] / area, x, m[1] / area, y) + cross(m[1], m[5], m[2], m[4]) / area,
                   cross(-m[3] / area, x, -m[0] / area, y) + cross(m[2], m[3], m[0], m[5]) / area};
    };
    const double right = source.width - 1 + margin, bottom = source.height - 1 + margin;
    Polygon corners{to_result(-margin, -margin), to_result(right, -margin), to_result(right, bottom),
                    to_result(-margin, bottom)};
    corners = clip(clip(corners, 0, 1), result_width - 1, -1);
    for (size_t k = 0; k < corners.size(); ++k) {
      Point upper = corners[k], lower = corners[(k + 1) % corners.size()];
      if (lower.y < upper.y) std::swap(upper, lower);
      if (lower.y > upper.y) edges_.push_back({upper, lower.y, (lower.x - upper.x) / (lower.y - upper.y)});
    }
  }

  // Whether it starts in this row or an earlier one.
  bool has_started(double y) const {
    return std::ranges::any_of(edges_, [&](const Edge& edge) { return edge.upper.y <= y; });
  }

  // The first pixel of a row that is inside, and the end. They lie from `low` to `high`, and are both `high` for none.
  std::pair<int, int> cut(double y, int low, int high) const {
    double left = INFINITY, right = -INFINITY;
    for (const Edge& edge : edges_) {
      if (!(edge.upper.y <= y && y <= edge.bottom)) continue;
      const double x = edge.upper.x + (y - edge.upper.y) * edge.slope;
      left = std::min(left, x), right = std::max(right, x);
    }
    left = std::max(std::ceil(left - kSlack), double(low)),
    right = std::min(std::floor(right + kSlack) + 1, double(high));
    return left < right ? std::pair(int(left), int(right)) : std::pair(high, high);
  }

 private:
  static constexpr double kSlack = 1e-13;

  struct Point {
    double x, y;
  };
  struct Edge {
    Point upper;
    double bottom, slope;
  };
  using Polygon = std::vector<Point>;

  // Keeps what is right of `x` for a side of 1, and left of it for -1.
  static Polygon clip(const Polygon& corners, double x, int side) {
    Polygon kept;
    for (size_t k = 0; k < corners.size(); ++k) {
      const Point from = corners[k], to = corners[(k + 1) % corners.size()];
      const bool stays = side * (from.x - x) >= 0;
      if (stays) kept.push_back(from);
      if (stays != (side * (to.x - x) >= 0))
        kept.push_back({x, from.y + (x - from.x) * (to.y - from.y) / (to.x - from.x)});
    }
    return kept;
  }

  std::vector<Edge> edges_;
};

// Takes the rows of each plane in order.
class SummedWarp {
 public:
  static bool takes(const double* m, int64_t result_width) {
    return m[6] == 0 && m[7] == 0 && m[8] == 1 && std::isnormal(m[0] * m[4] - m[1] * m[3]) && result_width < 1 << 30;
  }

  // It keeps reading `source`, whose pixels may change between planes.
  SummedWarp(Step& step, const double* matrix, const BytePlane& source, int result_width)
      : m_(matrix),
        source_(source),
        width_(result_width),
        covered_(matrix, source, 0.5, result_width),
        inner_(matrix, source, 0, result_width),
        offsets_(step.scratch<int32_t>(result_width)) {}

  void sample_row(uint8_t* output, int64_t y) {
    has_entered_ &= y > 0;
    row_x_ = has_entered_ ? row_x_ + m_[1] : std::fma(m_[1], double(y), m_[2]);
    row_y_ = has_entered_ ? row_y_ + m_[4] : std::fma(m_[4], double(y), m_[5]);
    const auto [first, end] = source_.fill ? covered_.cut(double(y), 0, width_) : std::pair(0, width_);
    const auto [inner_first, inner_end] = inner_.cut(double(y), first, end);
    has_entered_ = has_entered_ || !source_.fill || covered_.has_started(double(y));
    std::fill(offsets_, offsets_ + first, -1);
    find(first, inner_first, false);
    find(inner_first, inner_end, true);
    find(inner_end, end, false);
    std::fill(offsets_ + end, offsets_ + width_, -1);
    kernels_.copy_found_pixels(output, source_, offsets_, width_);
  }

 private:
  void find(int first, int end, bool is_inside) const {
    const RunningSums sums{row_x_, row_y_, m_[0], m_[3], first, is_inside};
    if (first < end) kernels_.find_summed_pixels(offsets_ + first, source_, sums, end - first);
  }

  const WarpKernels& kernels_ = warp_kernels();
  const double* m_;
  const BytePlane& source_;
  int width_;
  Outline covered_, inner_;
  int32_t* offsets_;
  double row_x_ = 0, row_y_ = 0;  // the position of the row's pixel 0
  bool has_entered_ = false;
};

}  // namespace stoker::primitives
