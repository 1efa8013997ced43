// Resampling of bytes with two taps on each axis, in the fixed point that gives the very results of OpenCV.

#include "primitives/linear_resample.h"

#include <algorithm>

namespace stoker::resampling {
namespace {

// The first pixel, and the weight of the second.
std::pair<int64_t, double> locate(const Sampling& sampling, int64_t output, WeightBits bits) {
  if (sampling.filter == Filter::area_pair) return sampling.split_area(output);
  const double exact = sampling.center_of(output) - 0.5, position = bits == WeightBits::eleven ? float(exact) : exact;
  const int64_t pixel = floor_to_integer(position);
  return {pixel, bits == WeightBits::eleven ? float(position - double(pixel)) : position - double(pixel)};
}

// Pixel `j` of the `size` that are stored is at `start + j * spacing`.
const TapPair* make_taps(Step& step, const Sampling& sampling, int64_t outputs, int64_t size, WeightBits bits,
                         int64_t start, int64_t spacing) {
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
    const auto [pixel, weight] = locate(sampling, i, bits);
    taps[i] = {place(pixel), place(pixel + 1), int32_t(weight * (1 << int(bits)) + kRounder - kRounder)};
  }
  return taps;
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

}  // namespace

void resample_linearly(Step& step, const View& stored, int axis, const std::array<Sampling, 2>& samplings,
                       WeightBits bits) {
  const View& output = step.output();
  expect(stored.dtype == DType::u8 && output.dtype == DType::u8, "bytes");
  const int64_t height = output.shape[axis], width = output.shape[axis + 1], channels = output.volume(axis + 2);
  // Mirrored rows and RGBX are read as they lie.
  const bool in_place = stored.is_dense(axis + 2) && std::abs(stored.strides[axis + 1]) <= channels + 1;
  const View source = in_place ? stored : step.dense(stored, axis + 1);
  const int64_t columns = source.shape[axis + 1], spacing = source.strides[axis + 1];
  const int64_t lowest = std::min<int64_t>(0, (columns - 1) * spacing);

  const LinearResampleKernels& kernel = linear_resample_kernels();
  const TapPair* down = make_taps(step, samplings[0], height, source.shape[axis], bits, 0, 1);
  const TapPair* across = make_taps(step, samplings[1], width, columns, bits, -lowest, spacing);
  AcrossPlan plan{bits, across, width, channels, (columns - 1) * std::abs(spacing) + channels};
  if ((plan.run = kernel.choose_run(plan))) {
    PairBlock* blocks = step.scratch<PairBlock>(count_blocks(plan));
    kernel.plan(blocks, plan);
    plan.blocks = blocks;
  }

  constexpr int kRingRows = 4;
  const RowSchedule schedule(step, down, height);
  const int64_t length = width * channels, pitch = (length + kRowSlack + 31) / 32 * 32;
  uint16_t* ring = step.scratch<uint16_t>(kRingRows * pitch);
  const auto filtered = [&](int64_t index) { return ring + index % kRingRows * pitch; };
  for (int64_t plane = 0, planes = output.volume(0, axis); plane < planes; ++plane) {
    const auto* pixels = reinterpret_cast<const uint8_t*>(source.block(plane, axis)) + lowest;
    auto* target = reinterpret_cast<uint8_t*>(output.block(plane, axis));
    for (int64_t y = 0, done = 0; y < height; ++y, target += length) {
      const int64_t end = schedule.ends[y];
      if (done < end) {
        const uint8_t* rows[1 + RowSchedule::kAhead];
        for (int r = 0; r <= RowSchedule::kAhead; ++r)
          rows[r] = pixels + schedule.rows[done + r] * source.strides[axis];
        uint16_t* const outputs[] = {filtered(done), filtered(done + 1)};
        kernel.across(outputs, rows, plan);
        done += 2;
      }
      kernel.down(target, filtered(end - 2), filtered(end - 1), down[y].weight, bits, length);
    }
  }
}

}  // namespace stoker::resampling
