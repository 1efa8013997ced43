// Results are rounded down, so the order of the operations decides whether a whole number comes out as itself.

// clang-format off
#include "kernels/exact_warp.h"
#include "kernels/isa_begin.h"
// clang-format on

// The channels of one pixel, and spare lanes.
struct Lanes {
  using Vector = double __attribute__((vector_size(32)));
  Vector v;
};

struct Single {
  double v;
};

// The pixel at or before each position, or kOutside, and how far past its centre the position is.
struct Places {
  alignas(32) int32_t column[kWarpRun], row[kWarpRun];
  alignas(64) double right[kWarpRun], down[kWarpRun];
};
constexpr int32_t kOutside = -2;

// Calls `put(i, x, y, inside)` for each position of a run.
template <class Put>
[[gnu::always_inline]] inline void find_positions(const double* matrix, int64_t height, int64_t width, int64_t left,
                                                  int64_t top, int count, const Put& put) {
  double m[8];
  std::copy_n(matrix, 8, m);
  const double first = double(left) + 0.5, y = double(top) + 0.5;
  const auto find = [&](auto divides) __attribute__((always_inline)) {
    for (int i = 0; i < count; ++i) {
      const double x = first + i, divisor = divides ? m[6] * x + m[7] * y + 1 : 1;
      const double across = (m[0] * x + m[1] * y + m[2]) / divisor, down = (m[3] * x + m[4] * y + m[5]) / divisor;
      put(i, across, down, (across >= 0) & (across < double(width)) & (down >= 0) & (down < double(height)));
    }
  };
  m[6] == 0 && m[7] == 0 ? find(std::false_type()) : find(std::true_type());
}

void find_places(Places& __restrict places, const ExactPlane& plane, const double* matrix, double shift, int64_t x,
                 int64_t y, int count) {
  find_positions(matrix, plane.height, plane.width, x, y, count, [&](int i, double across, double down, bool inside) {
    const double u = inside ? across - shift : kOutside, v = inside ? down - shift : kOutside;
    const double column = __builtin_floor(u), row = __builtin_floor(v);
    places.column[i] = int32_t(column), places.right[i] = u - column;
    places.row[i] = int32_t(row), places.down[i] = v - row;
  });
}

// Float32 is faster. Returns whether it is good enough: positions are small, and none is close to an edge.
bool project_roughly(Positions& __restrict positions, const double* m, int64_t height, int64_t width, int64_t x,
                     int64_t y, int count) {
  constexpr double kLargest = 1024;
  const auto first = [&](int row, double last) { return m[3 * row] * (x + 0.5) + m[3 * row + 1] * (y + 0.5) + last; };
  const double divisor = first(2, 1), u = first(0, m[2]) / divisor, v = first(1, m[5]) / divisor;
  const double du = m[0] / divisor, dv = m[3] / divisor, dw = m[6] / divisor;
  const double reach = std::max(std::fabs(u) + std::fabs(du) * count, std::fabs(v) + std::fabs(dv) * count);
  if (!(std::isfinite(u + v + du + dv) && std::max(height, width) < 8 * kLargest && reach < kLargest &&
        std::fabs(dw) * count < 0.4))
    return false;
  const float half_width = float(width) / 2, half_height = float(height) / 2;
  int32_t doubts = 0;
  const auto find = [&](auto divides) __attribute__((always_inline)) {
    for (int i = 0; i < count; ++i) {
      const float w = divides ? 1 + float(dw) * float(i) : 1;
      const float across = (float(u) + float(du) * float(i)) / w, down = (float(v) + float(dv) * float(i)) / w;
      const float beyond_x = std::fabs(across - half_width) - half_width;
      const float beyond_y = std::fabs(down - half_height) - half_height;
      doubts -= std::fabs(beyond_x > beyond_y ? beyond_x : beyond_y) < 0x1p-9f;
      positions.x[i] = across - 0.5f, positions.y[i] = down - 0.5f;
    }
  };
  dw == 0 ? find(std::false_type()) : find(std::true_type());
  return doubts == 0;
}

void project(Positions& __restrict positions, const double* matrix, int64_t height, int64_t width, int64_t x, int64_t y,
             int count) {
  count = (count + 7) & ~7;
  if (project_roughly(positions, matrix, height, width, x, y, count)) return;
  const double last_x = std::nextafter(float(width) - 0.5f, 0.0f), last_y = std::nextafter(float(height) - 0.5f, 0.0f);
  find_positions(matrix, height, width, x, y, count, [&](int i, double across, double down, bool inside) {
    const double u = across - 0.5, v = down - 0.5;
    positions.x[i] = float(inside ? (u < last_x ? u : last_x) : kOutside);
    positions.y[i] = float(v < last_y ? v : last_y);
  });
}

// With kSpills, four bytes can be read.
template <int kChannels, bool kSpills>
inline auto load_pixel(const uint8_t* pixel) {
  if constexpr (kChannels == 1) return Single{double(*pixel)};
#if defined(STOKER_TARGET_AVX2)
  else if constexpr (kSpills)
    return Lanes{_mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(pixel)))};
#endif
  else
    return Lanes{Lanes::Vector{double(pixel[0]), double(pixel[1]), kChannels > 2 ? double(pixel[2]) : 0,
                               kChannels > 3 ? double(pixel[3]) : 0}};
}

inline uint8_t to_level(double value) { return uint8_t(std::clamp(int(value), 0, 255)); }

template <int kChannels>
inline void store_pixel(uint8_t* output, const Single& pixel) {
  *output = to_level(pixel.v);
}

template <int kChannels>
inline void store_pixel(uint8_t* output, const Lanes& pixel) {
#if defined(STOKER_TARGET_AVX2)
  const __m128i whole = _mm256_cvttpd_epi32(pixel.v), words = _mm_packs_epi32(whole, whole);
  const int32_t bytes = _mm_cvtsi128_si32(_mm_packus_epi16(words, words));
  std::memcpy(output, &bytes, kChannels);
#else
  for (int c = 0; c < kChannels; ++c) output[c] = to_level(pixel.v[c]);
#endif
}

// `get(k)` is the k-th pixel after the one at or before the position.
template <int kTaps, class Share, class Get>
[[gnu::always_inline]] inline auto blend(const Share& t, const Get& get) {
  using Pixel = decltype(get(0));
  const Pixel b = get(0), c = get(1);
  if constexpr (kTaps == 2) return Pixel{b.v + (c.v - b.v) * t};
  const Pixel a = get(-1), d = get(2);
  return Pixel{b.v + t * (c.v - a.v + t * (2 * (a.v - b.v) + c.v - d.v + t * (b.v - a.v - c.v + d.v)))};
}

// Shears and shifts along one axis have t = 0 on the other.
template <int kTaps, class Get>
[[gnu::always_inline]] inline auto interpolate(double t, const Get& get) {
  return kTaps == 1 || t == 0 ? get(0) : blend<kTaps>(t, get);
}

#if defined(STOKER_TARGET_AVX512)
#include "kernels/exact_warp_avx512-inl.h"
#endif

template <int kChannels, int kTaps>
void mix_pixels(uint8_t* __restrict output, const ExactPlane plane, const Places& places, int start, int end) {
  output += start * kChannels;
  for (int i = start; i < end; ++i, output += kChannels) {
    const int64_t x = places.column[i], y = places.row[i];
    const auto mix = [&](const auto& get) __attribute__((always_inline)) {
      const auto mix_row = [&](int j) __attribute__((always_inline)) {
        return interpolate<kTaps>(places.right[i], [&](int k) { return get(j, k); });
      };
      store_pixel<kChannels>(output, interpolate<kTaps>(places.down[i], mix_row));
    };
    if (x >= 1 && x + 3 < plane.width && y >= 1 && y + 2 < plane.height) {
      const uint8_t* pixel = plane.pixels + y * plane.pitch + x * kChannels;
      mix([&](int j, int k) { return load_pixel<kChannels, true>(pixel + j * plane.pitch + k * kChannels); });
    } else if (x == kOutside) {
      std::memcpy(output, plane.fill, kChannels);
    } else {
      mix([&](int j, int k) {
        const int64_t row = std::clamp<int64_t>(y + j, 0, plane.height - 1),
                      column = std::clamp<int64_t>(x + k, 0, plane.width - 1);
        return load_pixel<kChannels, false>(plane.pixels + row * plane.pitch + column * kChannels);
      });
    }
  }
}

template <int kChannels, int kTaps>
void mix_run(uint8_t* output, const ExactPlane plane, const Places& places, int count) {
  int done = 0;
#if defined(STOKER_TARGET_AVX512)
  if constexpr (kTaps > 1) {
    for (; done + 8 <= count; done += 8)
      if (!mix_group<kChannels, kTaps>(output + done * kChannels, plane, places, done))
        mix_pixels<kChannels, kTaps>(output, plane, places, done, done + 8);
  }
#endif
  mix_pixels<kChannels, kTaps>(output, plane, places, done, count);
}

template <int kChannels>
auto choose_mixer(int taps) {
  return taps == 1 ? mix_run<kChannels, 1> : taps == 2 ? mix_run<kChannels, 2> : mix_run<kChannels, 4>;
}

void sample(uint8_t* output, const ExactPlane& plane, const double* matrix, int taps, int64_t x, int64_t y, int count) {
  static constexpr decltype(&choose_mixer<1>) kChoosers[] = {choose_mixer<1>, choose_mixer<2>, choose_mixer<3>,
                                                             choose_mixer<4>};
  Places places;
  find_places(places, plane, matrix, taps == 1 ? 0 : 0.5, x, y, count);
  kChoosers[plane.channels - 1](taps)(output, plane, places, count);
}

template <int kChannels>
void walk_pixels(uint8_t* __restrict output, const ExactPlane plane, Walk walk, int64_t count) {
#if defined(STOKER_TARGET_AVX512)
  if (walk_in_groups<kChannels>(output, plane, walk, count)) return;
#endif
  int64_t x = walk.x, y = walk.y;
  const auto next = [&] {
    const uint8_t* pixel = plane.pixels + (y >> 16) * plane.pitch + (x >> 16) * kChannels;
    x += walk.right, y += walk.down;
    return pixel;
  };
  // Three bytes move faster as four, which is safe where neither a row's last pixel is read nor the last one written.
  const int64_t rightmost = std::max(x, x + (count - 1) * walk.right) >> 16;
  int64_t i = 0;
  if (kChannels == 3 && count > 1) {
    const bool from_edge = rightmost + 1 == plane.width && walk.right <= 0;
    for (; from_edge && i < count && (x >> 16) == rightmost; ++i) std::memcpy(output + 3 * i, next(), 3);
    int64_t end = count - 1;
    while (!from_edge && end > 0 && ((x + (end - 1) * walk.right) >> 16) + 1 == plane.width) --end;
#pragma GCC unroll 4
    for (; i < end; ++i) std::memcpy(output + 3 * i, next(), 4);
  }
#pragma GCC unroll 4
  for (; i < count; ++i) std::memcpy(output + i * kChannels, next(), kChannels);
}

void walk(uint8_t* output, const ExactPlane& plane, Walk walk, int64_t count) {
  static constexpr decltype(&walk_pixels<1>) kWalkers[] = {walk_pixels<1>, walk_pixels<2>, walk_pixels<3>,
                                                           walk_pixels<4>};
  kWalkers[plane.channels - 1](output, plane, walk, count);
}

STOKER_KERNEL_TABLE(ExactWarpKernels, exact_warp_kernels, sample, project, walk);

#include "kernels/isa_end.h"
