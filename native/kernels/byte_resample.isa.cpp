// clang-format off
#include "kernels/byte_resample.h"

#include <numbers>

#include "kernels/isa_begin.h"
#include "kernels/bytes-inl.h"
#include "kernels/fixed_sum-inl.h"
// clang-format on

// sin(pi * x) / (pi * x), as a series that vectorizes and is as accurate as the C library.
inline double sinc(double x) {
  constexpr double kRounder = 0x1.8p52;
  const double whole = x + kRounder - kRounder, rest = x - whole;
  const double square = rest * rest * (std::numbers::pi * std::numbers::pi);
  double series = 1;
#pragma GCC unroll 10
  for (int n = 20; n > 0; n -= 2) series = 1 - series * (square * (1.0 / (n * (n + 1))));
  const bool even = whole * 0.5 + kRounder - kRounder == whole * 0.5;
  return whole == 0 ? series : (even ? series : -series) * rest / x;
}

inline double keys(double a, double x) {
  const double near = ((a + 2) * x - (a + 3)) * x * x + 1, far = (((x - 5) * x + 8) * x - 4) * a;
  return x < 1 ? near : x < 2 ? far : 0;
}

template <Curve kCurve>
inline double evaluate(double position) {
  const double x = std::fabs(position);
  if constexpr (kCurve == Curve::box) return (position > -0.5) & (position <= 0.5) ? 1 : 0;
  if constexpr (kCurve == Curve::triangle) return x < 1 ? 1 - x : 0;
  if constexpr (kCurve == Curve::cubic) return keys(-0.5, x);
  if constexpr (kCurve == Curve::sharp_cubic) return keys(-0.75, x);
  if constexpr (kCurve == Curve::lanczos3) return x < 3 ? sinc(x) * sinc(x * (1.0 / 3)) : 0;
  // Pillow's constants are float32, but not at the centre.
  const double cosine = (0.5 - x) * std::numbers::pi * sinc(0.5 - x);
  return x == 0 ? 1 : x < 1 ? sinc(x) * (double(0.54f) + double(0.46f) * cosine) : 0;
}

template <Curve kCurve>
void weigh_by(double* __restrict weights, double* __restrict first, const Stencils s, double* __restrict ends,
              double* __restrict sums) {
  const double inverse = 1 / (s.radius / reach_of(kCurve));
  for (int64_t i = 0; i < s.outputs; ++i) {
    first[i] = __builtin_floor(s.centers[i] - s.radius + 0.5);
    ends[i] = std::min(s.high, __builtin_floor(s.centers[i] + s.radius + 0.5));
    sums[i] = 0;
  }
  for (int64_t k = 0; k < s.support; ++k) {
    for (int64_t i = 0; i < s.outputs; ++i) {
      const double pixel = first[i] + double(k), weight = evaluate<kCurve>((pixel - s.centers[i] + 0.5) * inverse);
      sums[i] += weights[k * s.outputs + i] = (pixel >= s.low) & (pixel < ends[i]) ? weight : 0;
    }
  }
  for (int64_t k = 0; k < s.support; ++k)
    for (int64_t i = 0; i < s.outputs; ++i) weights[k * s.outputs + i] /= sums[i] == 0 ? 1 : sums[i];
}

void weigh(double* weights, double* first, const Stencils& stencils, double* work) {
  using enum Curve;
  static constexpr decltype(&weigh_by<box>) kWeighers[] = {
      weigh_by<box>, weigh_by<triangle>, weigh_by<cubic>, weigh_by<sharp_cubic>, weigh_by<lanczos3>, weigh_by<hamming>};
  kWeighers[int(stencils.curve)](weights, first, stencils, work, work + stencils.outputs);
}

// The loops are unrolled for supports up to this.
constexpr int kLongestUnrolled = 8;

template <template <int> class Pass, int kSupport = kTapsAtOnce>
auto unrolled_for(int64_t support) {
  if constexpr (kSupport > kLongestUnrolled) {
    return &Pass<0>::run;
  } else {
    return support <= kSupport ? &Pass<kSupport>::run : unrolled_for<Pass, kSupport + kTapsAtOnce>(support);
  }
}

template <int kSupport>
struct Down {
  static void run(uint8_t* __restrict output, const uint8_t* const* __restrict rows, const int32_t* __restrict weights,
                  int64_t support, int64_t length) {
    if (length < kWidth) {
      const auto get = [&](int64_t k) { return load_part(rows[k], length); };
      return store_part(output, sum_taps<kSupport>(get, weights, support), length);
    }
    for (int64_t next = 0; next < length; next += kWidth) {
      const int64_t at = std::min(next, length - kWidth);
      store_whole(output + at,
                  sum_taps<kSupport>([&](int64_t k) { return load_whole(rows[k] + at); }, weights, support));
    }
  }
};

void down(uint8_t* output, const uint8_t* const* rows, const int32_t* weights, int64_t support, int64_t length) {
  unrolled_for<Down>(support)(output, rows, weights, support, length);
}

// Along the rows, kWidth of them are transposed first. A column is then one vector, for any number of channels.

// The bytes from `start` to before `end` of each row. Up to 15 more columns are written.
void to_columns(uint8_t* columns, const uint8_t* const* rows, int64_t count, int64_t start, int64_t end,
                int64_t length) {
  if (length - start < 16) {
    for (int64_t r = 0; r < count; ++r)
      for (int64_t at = start; at < end; ++at) columns[(at - start) * kWidth + r] = rows[r][at];
    return;
  }
  // So many short runs defeat the processor's own prefetching. Next come more of these rows, or else further ones.
  const intptr_t pitch = intptr_t(rows[count > 1]) - intptr_t(rows[0]);
  const intptr_t ahead = end < length ? end - start : count * pitch - start;
  const uint8_t* lanes[kWidth];
  for (int r = 0; r < kWidth; ++r) lanes[r] = rows[std::min<int64_t>(r, count - 1)];
  for (int64_t next = start, turn = 0; next < end; next += 16, turn = (turn + 1) % 4) {
    const int64_t at = std::min(next, length - 16);
    for (int r = 0; r < kWidth / 4; ++r) prefetch_ahead<1>(lanes[turn * (kWidth / 4) + r] + at, ahead);
    transpose_lanes([&](int r) { return load_lanes([&](int lane) { return lanes[16 * lane + r] + at; }); },
                    [&](int i, Bytes bytes) { store_whole(columns + (at - start + i) * kWidth, bytes); });
  }
}

void to_rows(uint8_t* const* rows, int64_t count, int64_t start, const uint8_t* columns, int64_t length) {
  for (int64_t top = 0; top < count; top += 16) {
    uint8_t* group[16];
    const int64_t height = std::min<int64_t>(16, count - top);
    for (int r = 0; r < height; ++r) group[r] = rows[top + r] + start;
    for (int64_t next = 0; next < length; next += kWidth) {
      const int64_t at = std::max<int64_t>(0, std::min(next, length - kWidth));
      const auto get = [&](int i) {
        return load_lanes([&](int lane) { return columns + (at + 16 * lane + i) * kWidth + top; });
      };
      if (height == 16 && length >= kWidth) {
        transpose_lanes(get, [&](int r, Bytes bytes) { store_whole(group[r] + at, bytes); });
        continue;
      }
      Bytes block[16];
      transpose_lanes(get, [&](int r, Bytes bytes) { block[r] = bytes; });
      for (int r = 0; r < height; ++r) store_part(group[r] + at, block[r], std::min<int64_t>(length, kWidth));
    }
  }
}

template <int kSupport>
struct Across {
  static void run(uint8_t* __restrict sums, const uint8_t* __restrict columns, const FixedTaps taps, int64_t lowest,
                  int64_t channels, int64_t spacing) {
    const int64_t step = spacing * kWidth;
    for (int64_t i = 0; i < taps.outputs; ++i) {
      const int32_t* weights = taps.weights + i * pad_support(taps.support);
      const uint8_t* column = columns + (taps.first[i] - lowest) * step;
      for (int64_t c = 0; c < channels; ++c, column += kWidth, sums += kWidth) {
        const auto get = [&](int64_t k) { return load_whole(column + k * step); };
        store_whole(sums, sum_taps<kSupport>(get, weights, taps.support));
      }
    }
  }
};

void across(uint8_t* const* outputs, const ByteRows& source, const FixedTaps& taps, uint8_t* work) {
  const int64_t channels = source.channels, spacing = source.spacing;
  const int64_t length = (source.width - 1) * spacing + channels;
  uint8_t *sums = work, *columns = work + (kTileOutputs * channels + kWidth) * kWidth;
  // A tile that shrinks much is done in parts, whose columns stay in the first-level cache.
  constexpr int64_t kCachedColumns = (28 << 10) / kWidth;
  const int64_t read = (std::abs(taps.first[taps.outputs - 1] - taps.first[0]) + 1) * spacing;
  const int64_t step = std::clamp<int64_t>(kCachedColumns * taps.outputs / read, 8, kTileOutputs);
  const auto sum_columns = unrolled_for<Across>(taps.support);
  for (int64_t top = 0; top < source.count; top += kWidth) {
    const int64_t count = std::min<int64_t>(kWidth, source.count - top);
    for (int64_t start = 0; start < taps.outputs; start += kTileOutputs) {
      const int64_t stop = std::min(start + kTileOutputs, taps.outputs);
      for (int64_t i = start; i < stop; i += step) {
        const FixedTaps part{taps.first + i, taps.weights + i * pad_support(taps.support), std::min(step, stop - i),
                             taps.support};
        const auto [lowest, highest] = std::minmax(part.first[0], part.first[part.outputs - 1]);
        const int64_t end = std::min(length, (highest + taps.support) * spacing);
        to_columns(columns, source.rows + top, count, lowest * spacing, end, length);
        sum_columns(sums + (i - start) * channels * kWidth, columns, part, lowest, channels, spacing);
      }
      to_rows(outputs + top, count, start * channels, sums, (stop - start) * channels);
    }
  }
}

STOKER_KERNEL_TABLE(ByteResampleKernels, byte_resample_kernels, weigh, pack_weights, across, down);

#include "kernels/isa_end.h"
