// Results are rounded down, so the order of the operations decides whether a whole number comes out as itself.

// clang-format off
#include "kernels/exact_warp.h"
#include "kernels/isa_begin.h"
// clang-format on

// The channels of one pixel, and a spare lane.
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
  alignas(32) double right[kWarpRun], down[kWarpRun];
};
constexpr int32_t kOutside = -2;

template <bool kDivides>
void find_places(Places& __restrict places, const ExactPlane& plane, const double* __restrict m, double shift,
                 double left, double y, int count) {
  const double width = double(plane.width), height = double(plane.height);
  for (int i = 0; i < count; ++i) {
    const double x = left + i, divisor = kDivides ? m[6] * x + m[7] * y + 1 : 1;
    const double across = (m[0] * x + m[1] * y + m[2]) / divisor, down = (m[3] * x + m[4] * y + m[5]) / divisor;
    const bool inside = (across >= 0) & (across < width) & (down >= 0) & (down < height);
    const double u = inside ? across - shift : kOutside, v = inside ? down - shift : kOutside;
    const double column = __builtin_floor(u), row = __builtin_floor(v);
    places.column[i] = int32_t(column), places.right[i] = u - column;
    places.row[i] = int32_t(row), places.down[i] = v - row;
  }
}

// With kSpills, the byte after the pixel can be read.
template <int kChannels, bool kSpills>
inline auto load_pixel(const uint8_t* pixel) {
  if constexpr (kChannels == 1) return Single{double(*pixel)};
#if defined(STOKER_TARGET_AVX2)
  else if constexpr (kSpills)
    return Lanes{_mm256_cvtepi32_pd(_mm_cvtepu8_epi32(_mm_loadu_si32(pixel)))};
#endif
  else
    return Lanes{Lanes::Vector{double(pixel[0]), double(pixel[1]), double(pixel[2]), 0}};
}

inline uint8_t to_level(double value) { return uint8_t(std::clamp(int(value), 0, 255)); }
inline void store_pixel(uint8_t* output, const Single& pixel) { *output = to_level(pixel.v); }

inline void store_pixel(uint8_t* output, const Lanes& pixel) {
#if defined(STOKER_TARGET_AVX2)
  const __m128i whole = _mm256_cvttpd_epi32(pixel.v), words = _mm_packs_epi32(whole, whole);
  const int32_t bytes = _mm_cvtsi128_si32(_mm_packus_epi16(words, words));
  std::memcpy(output, &bytes, 3);
#else
  for (int c = 0; c < 3; ++c) output[c] = to_level(pixel.v[c]);
#endif
}

// `get(k)` is the k-th pixel after the one at or before the position. Shears and shifts along one axis have t = 0 on
// the other.
template <int kTaps, class Get>
[[gnu::always_inline]] inline auto interpolate(double t, const Get& get) {
  using Pixel = decltype(get(0));
  const Pixel b = get(0);
  if (kTaps == 1 || t == 0) return b;
  const Pixel c = get(1);
  if constexpr (kTaps == 2) return Pixel{b.v + (c.v - b.v) * t};
  const Pixel a = get(-1), d = get(2);
  return Pixel{b.v + t * (c.v - a.v + t * (2 * (a.v - b.v) + c.v - d.v + t * (b.v - a.v - c.v + d.v)))};
}

template <int kChannels, int kTaps>
void mix_run(uint8_t* __restrict output, const ExactPlane plane, const Places& places, int count) {
  for (int i = 0; i < count; ++i, output += kChannels) {
    const int64_t x = places.column[i], y = places.row[i];
    const auto mix = [&](const auto& get) __attribute__((always_inline)) {
      const auto mix_row = [&](int j) __attribute__((always_inline)) {
        return interpolate<kTaps>(places.right[i], [&](int k) { return get(j, k); });
      };
      store_pixel(output, interpolate<kTaps>(places.down[i], mix_row));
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

template <int kChannels>
auto choose_mixer(int taps) {
  return taps == 1 ? mix_run<kChannels, 1> : taps == 2 ? mix_run<kChannels, 2> : mix_run<kChannels, 4>;
}

void sample(uint8_t* output, const ExactPlane& plane, const double* matrix, int taps, int64_t x, int64_t y, int count) {
  Places places;
  const auto find = matrix[6] == 0 && matrix[7] == 0 ? find_places<false> : find_places<true>;
  find(places, plane, matrix, taps == 1 ? 0 : 0.5, double(x) + 0.5, double(y) + 0.5, count);
  (plane.channels == 3 ? choose_mixer<3>(taps) : choose_mixer<1>(taps))(output, plane, places, count);
}

STOKER_KERNEL_TABLE(ExactWarpKernels, exact_warp_kernels, sample);

#include "kernels/isa_end.h"
