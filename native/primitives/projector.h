// Finds where the pixels of a warp read, a run at a time. `Projection` in Python defines the kinds of arithmetic.
#pragma once

#include "kernels/warp.h"
#include "runtime/primitive.h"

namespace stoker::primitives {

STOKER_ENUM(Projection, runs, float32, float64, summed, fixed)

struct Precision {
  Projection projection;
  int grid;
  bool byte_weights;
  STOKER_FIELDS(projection, grid, byte_weights)
};

// Whether an affine matrix keeps the positions of a result of this size, and eight steps, within a Line's range.
inline bool fits_lines(const double* m, int64_t height, int64_t width) {
  const auto fits = [&](const double* row) {
    return std::fabs(row[0]) * double(width + 64) + std::fabs(row[1]) * double(height) + std::fabs(row[2]) < 32000;
  };
  return m[6] == 0 && m[7] == 0 && m[8] == 1 && fits(m) && fits(m + 3);
}

inline Line make_line(const double* m, int64_t x, int64_t y) {
  const auto fix = [](double value) { return int32_t(value * 0x1p16 + std::copysign(0.5, value)); };
  const auto first = [&](const double* row) { return fix(row[0] * double(x) + row[1] * double(y) + row[2]); };
  return {first(m), first(m + 3), fix(8 * m[0]), fix(8 * m[3])};
}

// Takes the runs of a plane in order.
class Projector {
 public:
  Projector(Step& step, const double* matrix, Precision precision, int64_t height, int64_t width, int64_t result_width)
      : matrix_(matrix),
        projection_(precision.projection),
        grid_(precision.grid),
        result_width_(result_width),
        sizes_{double(width), double(height)} {
    expect(grid_ >= (is_on_grid() ? 1 : 0), "a grid for this projection");
    if (projection_ != Projection::fixed) return;
    for (int axis = 0; axis < 2; ++axis) {
      terms_[axis] = step.scratch<float>(result_width + 8);
      for (int64_t x = 0; x < result_width + 8; ++x) terms_[axis][x] = to_fixed(matrix[3 * axis] * double(x));
    }
  }

  // Whether it rounds to the grid by itself.
  bool is_on_grid() const { return projection_ >= Projection::float64; }

  void project(Positions& positions, int64_t x, int64_t y, int count) {
    if (projection_ == Projection::float32) return kernels_.project_float32(positions, matrix_, x, y, count);
    if (projection_ == Projection::float64) return kernels_.project_float64(positions, matrix_, x, y, count, grid_);
    if (!is_on_grid()) return kernels_.project(positions, matrix_, x, y, count);
    if (projection_ == Projection::summed && x == 0) start_row(y);
    for (int axis = 0; axis < 2; ++axis) {
      float* run = axis ? positions.y : positions.x;
      const double* m = matrix_ + 3 * axis;
      if (projection_ == Projection::summed) {
        kernels_.continue_sums(run, sums_[axis], x, count);
        close_edges(run, axis, x, count);
      } else {
        const float shift = to_fixed(m[1] * double(y) + m[2]) + 0.5f / float(grid_);
        kernels_.shift_down_to_grid(run, terms_[axis] + x, shift, grid_, count);
      }
    }
  }

 private:
  static constexpr double kOnEdge = 1e-9;

  static float to_fixed(double value) { return float(std::nearbyint(value * 1024) / 1024); }

  // Sums start with the first row that reads the source, and in each row with the first pixel that does. They are
  // half a pixel ahead, so that their floors are the nearest pixels.
  void start_row(int64_t y) {
    has_entered_ &= y > 0;
    double first = 0, last = double(result_width_ - 1);
    for (int axis = 0; axis < 2; ++axis) {
      const double* m = matrix_ + 3 * axis;
      rows_[axis] = has_entered_ ? rows_[axis] + m[1] : std::fma(m[1], double(y), m[2]);
      const double start = rows_[axis] + 0.5;
      const double near = (-kOnEdge - start) / m[0], far = (sizes_[axis] + kOnEdge - start) / m[0];
      first = std::max(first, std::min(near, far)), last = std::min(last, std::max(near, far));
    }
    first = std::ceil(std::min(first, double(result_width_)));
    has_entered_ |= first <= last;
    for (int axis = 0; axis < 2; ++axis) {
      RunningSums& sums = sums_[axis];
      sums.slope = matrix_[3 * axis], sums.first = first;
      sums.start = std::fma(sums.slope, first, rows_[axis] + 0.5);
    }
  }

  // A position on the source's very edge takes the pixel inside.
  void close_edges(float* run, int axis, int64_t x, int count) const {
    const double slope = sums_[axis].slope, start = sums_[axis].start + slope * (double(x) - sums_[axis].first);
    const double end = start + slope * (count - 1);
    for (const double edge : {0.0, sizes_[axis]}) {
      if (!(std::min(start, end) - kOnEdge <= edge && edge <= std::max(start, end) + kOnEdge)) continue;
      const float inside = float(std::min(edge, sizes_[axis] - 1));
      if (std::fabs(end - start) <= kOnEdge) {
        std::fill_n(run, count, inside);
      } else if (const int at = int(std::min(std::max(0.0, (edge - start) / slope + 0.5), count - 1.0));
                 std::fabs(start + slope * at - edge) <= kOnEdge) {
        run[at] = inside;
      }
    }
  }

  const WarpKernels& kernels_ = warp_kernels();
  const double* matrix_;
  Projection projection_;
  int grid_;
  int64_t result_width_;
  double sizes_[2];
  float* terms_[2] = {};  // what each column adds, in fixed point
  double rows_[2] = {};
  RunningSums sums_[2] = {};
  bool has_entered_ = false;
};

}  // namespace stoker::primitives
