// clang-format off
#include "kernels/hue.h"
#include "kernels/isa_begin.h"
// clang-format on

// The compiler's own vectors, which have comparisons and choices. Nothing is fused, so all instruction sets agree.
#if defined(STOKER_TARGET_AVX512)
constexpr int kLanes = 16;
#elif defined(STOKER_TARGET_AVX2)
constexpr int kLanes = 8;
#else
constexpr int kLanes = 4;
#endif
using Lanes = float __attribute__((vector_size(4 * kLanes)));
using Whole = int32_t __attribute__((vector_size(4 * kLanes)));

// A pixel is a long chain of dependent steps. Short passes over a tile let the processor overlap more of them.
constexpr int kTile = 128, kVectors = kTile / kLanes;
constexpr float kPhases[3] = {5, 3, 1};

inline Lanes all(float value) { return value - Lanes{}; }
inline Lanes least(Lanes a, Lanes b) { return a < b ? a : b; }
inline Lanes greatest(Lanes a, Lanes b) { return a > b ? a : b; }
inline Lanes cut(Lanes values) { return __builtin_convertvector(__builtin_convertvector(values, Whole), Lanes); }

// A channel's distance below the greatest one, from 0 to `sixth`, at a hue angle from 0 to 12 sixths.
inline Lanes depth(Lanes angle, float sixth) {
  const Lanes k = angle >= 6 * sixth ? angle - 6 * sixth : angle;
  return greatest(least(least(k, 4 * sixth - k), all(sixth)), all(0));
}

struct Tile {
  Lanes channels[3][kVectors], value[kVectors], chroma[kVectors], hue[kVectors];

  float* plane(int c) { return reinterpret_cast<float*>(channels[c]); }

  void find_hues() {
    for (int i = 0; i < kVectors; ++i) {
      const Lanes r = channels[0][i], g = channels[1][i], b = channels[2][i];
      const Lanes upper = greatest(r, g), lower = least(r, g), v = greatest(upper, b), low = least(lower, b);
      const Lanes c = v - low, f = (v - greatest(lower, least(upper, b))) / (c > 0 ? c : all(1));
      const Lanes in_red = b == low ? 1 - f : f - 1, in_green = b == low ? 1 + f : 3 - f;
      const Lanes in_blue = r == low ? 3 + f : 5 - f;
      hue[i] = r == v ? in_red : g == v ? in_green : in_blue;
      value[i] = v, chroma[i] = c;
    }
  }

  template <bool kForBytes>
  void shift(double turn) {
    const auto sixths = float(6 * (turn - std::floor(turn)));
    for (int i = 0; i < kVectors; ++i) {
      Lanes h = hue[i] + sixths;
      h = h < 0 ? h + 6 : h >= 6 ? h - 6 : h;
      for (int c = 0; c < 3; ++c) {
        const Lanes w = depth(h + kPhases[c], 1), level = value[i] - chroma[i] * w;
        if constexpr (kForBytes) {
          channels[c][i] = level * (255.999f / 255) - 0.5f;  // storing rounds to the nearest
        } else {
          channels[c][i] = w > 0 ? least(all(1), greatest(all(0), level)) : level;
        }
      }
    }
  }

  void shift_quantized(double turn) {
    const auto steps = int32_t(255 * turn);
    for (int i = 0; i < kVectors; ++i) {
      const Lanes share = hue[i] / 6, u = share < 0 ? share + 1 : share, rounded = cut(u * 255);
      // The product may have been rounded up to a whole number. This difference is exact, and true is -1.
      const Whole level = __builtin_convertvector(rounded, Whole) + (u * 256 - rounded < u);
      hue[i] = __builtin_convertvector((level + steps) & 255, Lanes) * 2;
      chroma[i] = cut(chroma[i] * 255 / greatest(value[i], all(1))) * value[i];
    }
    for (int i = 0; i < kVectors; ++i)
      for (int c = 0; c < 3; ++c)
        channels[c][i] = value[i] - chroma[i] * depth(hue[i] + 85 * kPhases[c], 85) * (1.0f / (255 * 85));
  }
};

#if defined(STOKER_TARGET_AVX512)
inline __m512 load_planar(const float* source) { return _mm512_loadu_ps(source); }
#else
inline Floats load_planar(const float* source) { return load(source); }
#endif

void shift_tile(uint8_t* output, const uint8_t* input, double turn, bool quantized) {
  Tile tile;
  decltype(load_planar(nullptr)) rgb[3];
  constexpr int kStep = sizeof rgb[0] / sizeof(float);
  for (int x = 0; x < kTile; x += kStep) {
    load_rgb(input + 3 * x, rgb);
    for (int c = 0; c < 3; ++c) store(tile.plane(c) + x, rgb[c]);
  }
  tile.find_hues();
  if (quantized) {
    tile.shift_quantized(turn);
  } else {
    tile.shift<true>(turn);
  }
  for (int x = 0; x < kTile; x += kStep) {
    for (int c = 0; c < 3; ++c) rgb[c] = load_planar(tile.plane(c) + x);
    store_rgb(output + 3 * x, rgb);
  }
}

void shift_pixels(uint8_t* output, const uint8_t* input, double turn, bool quantized, int64_t pixels) {
  for (; pixels >= kTile; pixels -= kTile, input += 3 * kTile, output += 3 * kTile)
    shift_tile(output, input, turn, quantized);
  if (pixels == 0) return;
  uint8_t rest[3 * kTile] = {};
  std::memcpy(rest, input, 3 * pixels);
  shift_tile(rest, rest, turn, quantized);
  std::memcpy(output, rest, 3 * pixels);
}

void shift_planes(float* output, const float* input, double turn, int64_t pixels) {
  Tile tile = {};
  for (int64_t x = 0; x < pixels; x += kTile) {
    const size_t bytes = sizeof(float) * std::min<int64_t>(kTile, pixels - x);
    for (int c = 0; c < 3; ++c) std::memcpy(tile.plane(c), input + c * pixels + x, bytes);
    tile.find_hues();
    tile.shift<false>(turn);
    for (int c = 0; c < 3; ++c) std::memcpy(output + c * pixels + x, tile.plane(c), bytes);
  }
}

STOKER_KERNEL_TABLE(HueKernels, hue_kernels, shift_pixels, shift_planes);

#include "kernels/isa_end.h"
