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
      : matrix_(matrix), projection_(precision.projection), grid_(precision.grid), sizes_{width, height} {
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
    for (int axis = 0; axis < 2; ++axis) {
      float* run = axis ? positions.y : positions.x;
      const double* m = matrix_ + 3 * axis;
      if (projection_ == Projection::summed) {
        sum(run, axis, x, y, count);
      } else {
        const float shift = to_fixed(m[1] * double(y) + m[2]) + 0.5f / float(grid_);
        kernels_.shift_down_to_grid(run, terms_[axis] + x, shift, grid_, count);
      }
    }
  }

 private:
  static constexpr double kOnEdge = 1e-9;

  static float to_fixed(double value) { return float(std::nearbyint(value * 1024) / 1024); }

  void sum(float* run, int axis, int64_t x, int64_t y, int count) {
    const double *m = matrix_ + 3 * axis, step = m[0];
    double* sums = sums_[axis];
    if (x == 0) {
      row_starts_[axis] = y ? row_starts_[axis] + m[1] : m[2];
      for (int k = 0; k < 8; ++k) sums[k] = step * k + (row_starts_[axis] + 0.5);
    }
    const double start = sums[0], end = start + step * (count - 1), size = double(sizes_[axis]);
    kernels_.continue_sums(run, sums, 8 * step, count);
    for (const double edge : {0.0, size}) {
      if (!(std::min(start, end) - kOnEdge <= edge && edge <= std::max(start, end) + kOnEdge)) continue;
      const float inside = float(std::min(edge, size - 1));
      if (std::fabs(end - start) <= kOnEdge) {
        std::fill_n(run, count, inside);
      } else if (const int at = int(std::min(std::max(0.0, (edge - start) / step + 0.5), count - 1.0));
                 std::fabs(start + step * at - edge) <= kOnEdge) {
        run[at] = inside;
      }
    }
  }

  const WarpKernels& kernels_ = warp_kernels();
  const double* matrix_;
  Projection projection_;
  int grid_;
  int64_t sizes_[2];
  float* terms_[2] = {};  // what each column adds, in fixed point
  double row_starts_[2] = {}, sums_[2][8] = {};
};

}  // namespace stoker::primitives
