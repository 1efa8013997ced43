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

class Projector {
 public:
  // Projection::summed is SummedWarp's. Where that does not apply, float32 stands in.
  Projector(Step& step, const double* matrix, Precision precision, int64_t result_width)
      : matrix_(matrix),
        projection_(precision.projection == Projection::summed ? Projection::float32 : precision.projection),
        grid_(precision.grid) {
    expect(grid_ >= (is_on_grid() ? 1 : 0), "a grid for this projection");
    if (projection_ != Projection::fixed) return;
    for (int axis = 0; axis < 2; ++axis) {
      terms_[axis] = step.scratch<float>(result_width + 8);
      for (int64_t x = 0; x < result_width + 8; ++x) terms_[axis][x] = to_fixed(matrix[3 * axis] * double(x));
    }
  }

  // Whether it rounds to the grid by itself.
  bool is_on_grid() const { return projection_ >= Projection::float64; }

  void project(Positions& positions, int64_t x, int64_t y, int count) const {
    if (projection_ == Projection::float32) return kernels_.project_float32(positions, matrix_, x, y, count);
    if (projection_ == Projection::float64) return kernels_.project_float64(positions, matrix_, x, y, count, grid_);
    if (!is_on_grid()) return kernels_.project(positions, matrix_, x, y, count);
    for (int axis = 0; axis < 2; ++axis) {
      const double* m = matrix_ + 3 * axis;
      const float shift = to_fixed(m[1] * double(y) + m[2]) + 0.5f / float(grid_);
      kernels_.shift_down_to_grid(axis ? positions.y : positions.x, terms_[axis] + x, shift, grid_, count);
    }
  }

 private:
  static float to_fixed(double value) { return float(std::nearbyint(value * 1024) / 1024); }

  const WarpKernels& kernels_ = warp_kernels();
  const double* matrix_;
  Projection projection_;
  int grid_;
  float* terms_[2] = {};  // what each column adds, in fixed point
};

}  // namespace stoker::primitives
