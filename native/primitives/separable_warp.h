// Interpolates floats linearly under a matrix that only scales and shifts, one axis after the other.
#pragma once

#include <cstring>
#include <utility>

#include "kernels/linear_resample.h"
#include "primitives/projector.h"
#include "runtime/primitive.h"

namespace stoker::primitives {

// Takes the rows of each plane in order.
class SeparableWarp {
 public:
  static bool takes(const double* m) { return m[1] == 0 && m[3] == 0 && m[6] == 0 && m[7] == 0 && m[8] == 1; }

  // It keeps reading `source`, which describes floats by their bytes, and whose pixels may change between planes.
  SeparableWarp(Step& step, const Projector& projector, const BytePlane& source, int64_t width)
      : projector_(projector), source_(source), width_(width) {
    const int64_t channels = source.channels / sizeof(float);
    TapPair* taps = step.scratch<TapPair>(width);
    reached_first_ = source.fill ? width : 0, reached_end_ = source.fill ? 0 : width;
    int64_t count = 0;
    for (int64_t x = 0; x < width; ++x) {
      if (x % kWarpRun == 0) projector.project(positions_, x, 0, int(std::min<int64_t>(kWarpRun, width - x)));
      const float position = positions_.x[x % kWarpRun];
      if (reaches(position, source.width))
        reached_first_ = std::min(reached_first_, x), reached_end_ = std::max(reached_end_, x + 1);
      if (!has_both_taps(position, source.width)) continue;
      if (count == 0) first_ = x;
      const int64_t tap = int64_t(position) * channels;
      // Rounding may turn the direction, which the kernels do not take.
      const bool turns =
          count && double(tap - taps[count - 1].first) * double(taps[count - 1].first - taps[0].first) < 0;
      if (x == first_ + count && !turns) taps[count++] = {tap, tap + channels, 0, position - std::floor(position)};
    }
    plan_ = {{taps, count, channels, source.width * channels}, nullptr};
    plan_.blocks = step.scratch<FloatBlock>(plan_.count_blocks() + 1);
    if (!kernels_.fill_float_blocks(plan_)) plan_.blocks = nullptr;
    for (float*& row : ring_) row = step.scratch<float>(count * channels + kRowSlack);
    if (!source.fill) return;
    fills_ = step.scratch<char>(width * source.channels);
    for (int64_t x = 0; x < width; ++x) std::memcpy(fills_ + x * source.channels, source.fill, source.channels);
  }

  // `sample_rim(first, end)` must do the pixels that have a tap beyond an edge.
  void sample_row(char* output, int64_t y, const auto& sample_rim) {
    if (y == 0) pairs_[0] = pairs_[1] = -1;
    projector_.project(positions_, 0, y, 1);
    const float position = positions_.y[0];
    const int64_t bytes = source_.channels;
    if (fills_) {
      if (!reaches(position, source_.height) || reached_first_ >= reached_end_) {
        std::memcpy(output, fills_, width_ * bytes);
        return;
      }
      std::memcpy(output, fills_, reached_first_ * bytes);
      std::memcpy(output + reached_end_ * bytes, fills_, (width_ - reached_end_) * bytes);
    }
    if (!has_both_taps(position, source_.height) || !plan_.pixels) return sample_rim(reached_first_, reached_end_);
    const float *upper = filter_across(int64_t(position)), *lower = filter_across(int64_t(position) + 1);
    sample_rim(reached_first_, first_);
    kernels_.floats_down(reinterpret_cast<float*>(output + first_ * bytes), upper, lower,
                         position - std::floor(position), plan_.pixels * plan_.channels);
    sample_rim(first_ + plan_.pixels, reached_end_);
  }

 private:
  static bool reaches(float position, int32_t size) { return position > -1 && position < float(size); }
  static bool has_both_taps(float position, int32_t size) { return position >= 0 && position < float(size - 1); }

  // Rows are filtered in pairs, of which the ring holds the latest even one and the latest odd one.
  const float* filter_across(int64_t row) {
    if (const int64_t pair = row / 2; std::exchange(pairs_[pair % 2], pair) != pair) {
      const float* rows[4];
      for (int64_t r = 0; r < 4; ++r)
        rows[r] = reinterpret_cast<const float*>(source_.pixels +
                                                 std::min<int64_t>(2 * pair + r, source_.height - 1) * source_.pitch);
      kernels_.floats_across(ring_ + pair % 2 * 2, rows, plan_);
    }
    return ring_[row % 4];
  }

  const LinearResampleKernels& kernels_ = linear_resample_kernels();
  const Projector& projector_;
  const BytePlane& source_;
  int64_t width_;
  int64_t reached_first_, reached_end_;  // the columns that show more than the fill
  int64_t first_ = 0;                    // the first column of the plan
  FloatPlan plan_;
  float* ring_[4];
  int64_t pairs_[2];
  char* fills_ = nullptr;  // a row of the fill, for a constant border
  Positions positions_;
};

}  // namespace stoker::primitives
