// Resampling with two taps on each axis. Bytes go through the fixed point that gives the very results of OpenCV.

#include "primitives/linear_resample.h"

#include <algorithm>

#include "kernels/linear_resample.h"

namespace stoker::resampling {
namespace {

// The first pixel, and the weight of the second.
std::pair<int64_t, double> locate(const Sampling& sampling, int64_t output, bool in_float) {
  if (sampling.filter == Filter::area_pair) return sampling.split_area(output);
  const double exact = sampling.center_of(output) - 0.5, position = in_float ? float(exact) : exact;
  const int64_t pixel = floor_to_integer(position);
  return {pixel, in_float ? float(position - double(pixel)) : position - double(pixel)};
}

// Pixel `j` of the `size` that are stored is at `start + j * spacing`.
TapPair* make_taps(Step& step, const Sampling sampling, int64_t outputs, int64_t size, WeightBits bits, int64_t start,
                   int64_t spacing) {
  if (size == 0) throw SampleError("an empty image cannot be resized");
  sampling.check(outputs);
  expect(sampling.filter == Filter::area_pair || (sampling.filter == Filter::triangle && sampling.radius == 1),
         "a filter with two taps");
  constexpr double kRounder = 0x1.8p52;  // halves go to the even number
  TapPair* taps = step.scratch<TapPair>(outputs);
  const auto place = [&](int64_t pixel) {
    return start + std::clamp<int64_t>(pixel - sampling.first_stored, 0, size - 1) * spacing;
  };
  for (int64_t i = 0; i < outputs; ++i) {
    const auto [pixel, share] = locate(sampling, i, bits == WeightBits::eleven);
    taps[i] = {place(pixel), place(pixel + 1), int32_t(share * (1 << int(bits)) + kRounder - kRounder), float(share)};
  }
  return taps;
}

// Halves both sides in one pass, without taps, if the samplings do that and a kernel suits. Returns whether it did.
bool halve(Step& step, View source, int axis, const std::array<Sampling, 2>& samplings) {
  const View& output = step.output();
  const int64_t width = output.shape[axis + 1], channels = output.volume(axis + 2);
  if (!source.is_dense(axis + 1) || (source.dtype == DType::u8 && channels > 1)) return false;
  for (const int side : {0, 1}) {
    const auto [filter, origin, scale, radius, first_output, first_stored] = samplings[side];
    if (filter != Filter::triangle || origin != 0 || scale != 2 || radius != 1) return false;
    const int64_t first = 2 * first_output - first_stored, count = 2 * output.shape[axis + side];
    // Further out, float32 has no room for a position's half.
    if (first < 0 || first + count > source.shape[axis + side] || 2 * first_output + count > 1 << 23) return false;
    source = source.slice(axis + side, first, count);
  }
  const LinearResampleKernels& kernels = linear_resample_kernels();
  const int64_t pitch = source.strides[axis];
  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    char *target = output.block(plane, axis), *pixels = source.block(plane, axis);
    for (int64_t y = 0; y < output.shape[axis]; ++y, target += output.strides[axis]) {
      const char *top = pixels + 2 * y * pitch, *bottom = top + pitch;
      if (source.dtype == DType::u8) {
        kernels.halve_bytes((uint8_t*)target, (const uint8_t*)top, (const uint8_t*)bottom, width);
      } else {
        kernels.halve_floats((float*)target, (const float*)top, (const float*)bottom, width, channels);
      }
    }
  }
  return true;
}

// The rows that the second pass reads, in its order, and for each result how many of them it needs to be ready.
struct RowSchedule {
  RowSchedule(Step& step, const TapPair* taps, int64_t height)
      : rows(step.scratch<int64_t>(2 * height + kAhead)), ends(step.scratch<int64_t>(height)) {
    int64_t count = 0;
    for (int64_t y = 0; y < height; ends[y++] = count) {
      if (y > 0 && taps[y].first == rows[count - 2] && taps[y].second == rows[count - 1]) continue;
      if (y == 0 || taps[y].first != rows[count - 1]) rows[count++] = taps[y].first;
      rows[count++] = taps[y].second;
    }
    std::fill_n(rows + count, kAhead, rows[count - 1]);
  }

  // The first pass takes two rows, and prefetches two more.
  static constexpr int kAhead = 3;
  int64_t *rows, *ends;
};

class LinearResampler {
 public:
  LinearResampler(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings, WeightBits bits,
                  bool mirrored)
      : step_(step), output_(step.output()), source_(source), axis_(axis), bits_(bits) {
    const int64_t width = output_.shape[axis + 1], channels = output_.volume(axis + 2), item = item_size(source.dtype);
    // Mirrored rows and RGBX are read as they lie.
    if (!source.is_dense(axis + 2) || std::abs(source.strides[axis + 1]) > (channels + 1) * item)
      source_ = step.dense(source, axis + 1);
    const int64_t columns = source_.shape[axis + 1], spacing = source_.strides[axis + 1] / item;
    const int64_t span = (columns - 1) * std::abs(spacing), start = spacing < 0 ? span : 0;
    down_ = make_taps(step, samplings[0], output_.shape[axis], source_.shape[axis], bits, 0, 1);
    TapPair* taps = make_taps(step, samplings[1], width, columns, bits, start, spacing);
    if (mirrored) std::reverse(taps, taps + width);
    across_ = {taps, width, channels, span + channels};
    source_.data -= start * item;
  }

  void resample_bytes() {
    BytePlan plan{across_, bits_, kernels_.choose_run(across_), nullptr};
    if (plan.run) {
      plan.blocks = step_.scratch<PairBlock>(plan.count_blocks());
      kernels_.fill_blocks(plan);
    }
    run<uint8_t, uint16_t>([&](auto outputs, auto rows) { kernels_.bytes_across(outputs, rows, plan); },
                           [&](auto output, auto first, auto second, const TapPair& taps, int64_t count) {
                             kernels_.bytes_down(output, first, second, taps.weight, bits_, count);
                           });
  }

  // Where the height shrinks, this order leaves fewer rows for the slower pass, which goes across.
  void resample_floats_down_first() {
    const TapPair &left = across_.taps[0], &right = across_.taps[across_.pixels - 1];
    const auto [lowest, highest] = std::minmax({left.first, left.second, right.first, right.second});
    const int64_t height = output_.shape[axis_], length = output_.volume(axis_ + 1);
    float* const between[] = {step_.scratch<float>(across_.length), step_.scratch<float>(across_.length)};
    for (float* row : between) std::fill_n(row, across_.length, 0.0f);
    const FloatPlan plan = plan_floats();
    const float* const rows[] = {between[0], between[1], between[0], between[1]};
    float* spare = step_.scratch<float>(length);
    for (int64_t plane = 0, planes = output_.volume(0, axis_); plane < planes; ++plane) {
      const auto read = [&, pixels = source_.block(plane, axis_)](int64_t y) {
        return reinterpret_cast<const float*>(pixels + y * source_.strides[axis_]) + lowest;
      };
      float* target = reinterpret_cast<float*>(output_.block(plane, axis_));
      for (int64_t y = 0; y < height; y += 2, target += 2 * length) {
        for (int64_t r = 0; r < std::min<int64_t>(2, height - y); ++r) {
          const TapPair& taps = down_[y + r];
          kernels_.floats_down(between[r] + lowest, read(taps.first), read(taps.second), taps.share,
                               highest - lowest + across_.channels);
        }
        float* const outputs[] = {target, y + 1 < height ? target + length : spare};
        kernels_.floats_across(outputs, rows, plan);
      }
    }
  }

  void resample_floats() {
    const FloatPlan plan = plan_floats();
    run<float, float>([&](auto outputs, auto rows) { kernels_.floats_across(outputs, rows, plan); },
                      [&](auto output, auto first, auto second, const TapPair& taps, int64_t count) {
                        kernels_.floats_down(output, first, second, taps.share, count);
                      });
  }

 private:
  FloatPlan plan_floats() {
    FloatPlan plan{across_, nullptr};
    plan.blocks = step_.scratch<FloatBlock>(plan.count_blocks());
    return kernels_.fill_float_blocks(plan) ? plan : FloatPlan{across_, nullptr};
  }

  // The first pass writes to a ring of a few rows, which stays in cache.
  template <class T, class Between>
  void run(const auto& filter_across, const auto& filter_down) {
    constexpr int kRingRows = 4;
    const int64_t height = output_.shape[axis_], length = output_.volume(axis_ + 1);
    const int64_t pitch = (length + kRowSlack + 31) / 32 * 32;
    const RowSchedule schedule(step_, down_, height);
    Between* ring = step_.scratch<Between>(kRingRows * pitch);
    const auto filtered = [&](int64_t index) { return ring + index % kRingRows * pitch; };
    for (int64_t plane = 0, planes = output_.volume(0, axis_); plane < planes; ++plane) {
      const char* pixels = source_.block(plane, axis_);
      T* target = reinterpret_cast<T*>(output_.block(plane, axis_));
      for (int64_t y = 0, done = 0; y < height; ++y, target += length) {
        const int64_t end = schedule.ends[y];
        if (done < end) {
          const T* rows[1 + RowSchedule::kAhead];
          for (int r = 0; r <= RowSchedule::kAhead; ++r)
            rows[r] = reinterpret_cast<const T*>(pixels + schedule.rows[done + r] * source_.strides[axis_]);
          Between* const outputs[] = {filtered(done), filtered(done + 1)};
          filter_across(outputs, rows);
          done += 2;
        }
        filter_down(target, filtered(end - 2), filtered(end - 1), down_[y], length);
      }
    }
  }

  const LinearResampleKernels& kernels_ = linear_resample_kernels();
  Step& step_;
  View output_, source_;  // a row of the source starts at its lowest address
  int axis_;
  WeightBits bits_;
  const TapPair* down_;
  RowTaps across_;
};

}  // namespace

void resample_linearly(Step& step, const View& source, int axis, const std::array<Sampling, 2>& samplings, bool exact,
                       bool mirrored) {
  const bool has_bytes = source.dtype == DType::u8;
  expect(source.dtype == step.expected().dtype && (has_bytes || source.dtype == DType::f32), "bytes or floats");
  if (!mirrored && halve(step, source, axis, samplings)) return;
  LinearResampler resampler(step, source, axis, samplings, exact ? WeightBits::eight : WeightBits::eleven, mirrored);
  if (has_bytes) return resampler.resample_bytes();
  // The order depends on nothing that a window changes. Much narrower rows are cheaper to make than to read whole.
  const bool starts_down = samplings[0].scale > 1 && samplings[1].scale < 4;
  starts_down ? resampler.resample_floats_down_first() : resampler.resample_floats();
}

}  // namespace stoker::resampling
