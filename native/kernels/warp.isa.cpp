// A run takes two passes: one finds offsets and weights in loops that the compiler vectorizes, and one reads pixels.

// clang-format off
#include "kernels/warp.h"
#include "kernels/isa_begin.h"
// clang-format on

constexpr int kWeightBits = 14;
constexpr float kWhole = 1 << kWeightBits;

inline int in_groups(int count) { return (count + 7) & ~7; }

// Not-a-number becomes `low`.
inline float clamp_float(float value, float low, float high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

// A weight from 0 to kWhole, rounded: adding 2^23 puts it in a float's low 16 bits. Ignore the others.
inline uint32_t weight_bits(float weight) { return std::bit_cast<uint32_t>(weight + 0x1p23f); }
inline uint32_t weight_pair(float left, float right) { return (weight_bits(left) & 0xffff) | weight_bits(right) << 16; }

#include "kernels/warp_positions-inl.h"

// Each output pixel mixes the 2 x 2 pixels at its offset, which are inside the plane, and the fill.
struct Blocks {
  alignas(32) int32_t offset[kWarpRun];
  alignas(32) uint32_t upper[kWarpRun], lower[kWarpRun];  // the left weight in the low half, the right in the high
  alignas(32) uint32_t outside[kWarpRun];
};

template <int kChannels, bool kFills, Rim kRim>
void find_blocks(Blocks& __restrict blocks, const BytePlane plane, const Positions& __restrict positions, int count) {
  struct Axis {
    int32_t first;
    float near, far, covered;
  };
  const auto on_axis = [](float position, float last) {
    const float inside = clamp_float(position, 0, last);
    const int32_t first = int32_t(inside < last - 1 ? inside : last - 1);
    const float far = inside - float(first);
    if constexpr (!kFills) return Axis{first, 1 - far, far, 1};
    // Beyond an edge, the edge pixel fades out over one pixel.
    float share = 1 - std::fabs(position - inside);
    share = share > 0 ? share : 0;
    if constexpr (kRim == Rim::hard) share = (position >= -0.5f) & (position < last + 0.5f) ? 1.0f : 0.0f;
    const float weight = kRim == Rim::dimmed ? share * share : share;
    const float near = (1 - far) * weight;
    return Axis{first, near, far * weight, kRim == Rim::dimmed ? share : near + far * weight};
  };
  const float last_x = float(plane.width - 1), last_y = float(plane.height - 1);
  for (int i = 0; i < count; ++i) {
    const Axis x = on_axis(positions.x[i], last_x), y = on_axis(positions.y[i], last_y);
    const float upper = y.near * kWhole, lower = y.far * kWhole;
    blocks.offset[i] = y.first * plane.pitch + x.first * kChannels;
    blocks.upper[i] = weight_pair(upper * x.near, upper * x.far);
    blocks.lower[i] = weight_pair(lower * x.near, lower * x.far);
    if constexpr (kFills) blocks.outside[i] = weight_bits(kWhole - y.covered * kWhole * x.covered) & 0xffff;
  }
}

// The offset of each nearest pixel, or -1 for the fill.
template <bool kToEven>
void find_pixels(int32_t* __restrict offsets, const BytePlane plane, const Positions& __restrict positions, int count) {
  const int32_t margin = plane.fill ? 1 : 0;
  const auto nearest = [margin](float position, int32_t size) {
    position = clamp_float(position, float(-margin), float(size - 1 + margin));
    return kToEven ? int32_t(__builtin_rintf(position)) : int32_t(__builtin_floorf(position + 0.5f));
  };
  for (int i = 0; i < count; ++i) {
    const uint32_t x = nearest(positions.x[i], plane.width), y = nearest(positions.y[i], plane.height);
    const bool inside = (x < uint32_t(plane.width)) & (y < uint32_t(plane.height));
    offsets[i] = inside ? int32_t(y * uint32_t(plane.pitch) + x * uint32_t(plane.channels)) : -1;
  }
}

#if defined(STOKER_TARGET_AVX2)
#include "kernels/warp_avx2-inl.h"
#endif
#include "kernels/warp_byte_weights-inl.h"
#include "kernels/warp_sums-inl.h"

template <int kChannels, bool kFills>
void mix_blocks(uint8_t* __restrict output, const BytePlane plane, const Positions& positions, int count) {
  Blocks blocks;
  const auto find = !kFills || plane.rim == Rim::blended ? find_blocks<kChannels, kFills, Rim::blended>
                    : plane.rim == Rim::hard             ? find_blocks<kChannels, true, Rim::hard>
                                                         : find_blocks<kChannels, true, Rim::dimmed>;
  find(blocks, plane, positions, in_groups(count));
  int i = 0;
#if defined(STOKER_TARGET_AVX2)
  i = mix_groups<kChannels, kFills>(output, plane, blocks, count);
#endif
  for (; i < count; ++i) {
    const uint8_t *upper = plane.pixels + blocks.offset[i], *lower = upper + plane.pitch;
    for (int c = 0; c < kChannels; ++c) {
      uint32_t sum = upper[c] * (blocks.upper[i] & 0xffff) + upper[c + kChannels] * (blocks.upper[i] >> 16) +
                     lower[c] * (blocks.lower[i] & 0xffff) + lower[c + kChannels] * (blocks.lower[i] >> 16);
      if constexpr (kFills) sum += plane.fill[c] * blocks.outside[i];
      output[i * kChannels + c] = uint8_t((sum + (1 << (kWeightBits - 1))) >> kWeightBits);
    }
  }
}

// With kBytes of 0, a pixel has any number.
template <int kBytes>
void copy_pixels(uint8_t* __restrict output, const BytePlane plane, const int32_t* offsets, int count) {
  const int64_t bytes = kBytes ? kBytes : plane.channels;
  int i = 0;
#if defined(STOKER_TARGET_AVX2)
  if constexpr (kBytes == 1 || kBytes == 3 || kBytes == 4) i = copy_groups<kBytes>(output, plane, offsets, count);
#endif
  for (; i < count; ++i)
    std::memcpy(output + i * bytes, offsets[i] < 0 ? plane.fill : plane.pixels + offsets[i], bytes);
}

void copy_found_pixels(uint8_t* output, const BytePlane& plane, const int32_t* offsets, int count) {
  switch (plane.channels) {
    case 1:
      return copy_pixels<1>(output, plane, offsets, count);
    case 2:
      return copy_pixels<2>(output, plane, offsets, count);
    case 3:
      return copy_pixels<3>(output, plane, offsets, count);
    case 4:
      return copy_pixels<4>(output, plane, offsets, count);
    case 8:
      return copy_pixels<8>(output, plane, offsets, count);
    case 12:
      return copy_pixels<12>(output, plane, offsets, count);
    default:
      return copy_pixels<0>(output, plane, offsets, count);
  }
}

void sample_nearest(uint8_t* output, const BytePlane& plane, const Positions& positions, bool to_even, int count) {
  alignas(32) int32_t offsets[kWarpRun];
  auto find = to_even ? find_pixels<true> : find_pixels<false>;
#if defined(STOKER_TARGET_AVX2)
  if (to_even && plane.is_small()) find = find_in_small_plane;
#endif
  find(offsets, plane, positions, in_groups(count));
  copy_found_pixels(output, plane, offsets, count);
}

void sample_linear(uint8_t* output, const BytePlane& plane, const Positions& positions, int count) {
  if (plane.channels == 3)
    return (plane.fill ? mix_blocks<3, true> : mix_blocks<3, false>)(output, plane, positions, count);
  (plane.fill ? mix_blocks<1, true> : mix_blocks<1, false>)(output, plane, positions, count);
}

// Four channels of one pixel.
using Quad = float __attribute__((vector_size(16)));

inline Quad load_quad(const float* values) {
  Quad quad;
  std::memcpy(&quad, values, sizeof quad);
  return quad;
}

inline Quad load_quad(const uint8_t* values) {
#if defined(STOKER_TARGET_AVX2)
  return _mm_cvtepi32_ps(_mm_cvtepu8_epi32(_mm_loadu_si32(values)));
#else
  return Quad{float(values[0]), float(values[1]), float(values[2]), float(values[3])};
#endif
}

// With kChannels of 0, the plane has any number.
template <class T, int kTaps, int kChannels>
int mix_interior(float* __restrict output, const MixedPlane plane, const Positions& __restrict positions, int count,
                 int* __restrict skipped) {
  const int32_t channels = kChannels ? kChannels : plane.channels;
  // Reading and writing whole quads runs over into this many further pixels.
  const int32_t spill = ((-channels & 3) + channels - 1) / channels;
  constexpr int kBefore = kTaps / 2 - 1;
  const float end_x = float(plane.width - kTaps / 2 - spill), end_y = float(plane.height - kTaps / 2);
  alignas(32) int32_t offsets[kWarpRun];
  alignas(32) float across[kTaps * kWarpRun], down[kTaps * kWarpRun];
  for (int i = 0; i < in_groups(count); ++i) {
    const float x = positions.x[i], y = positions.y[i];
    const bool inside = (x >= kBefore) & (x < end_x) & (y >= kBefore) & (y < end_y) & (i < count - spill);
    const int32_t column = int32_t(clamp_float(x, 0, float(plane.width))),
                  row = int32_t(clamp_float(y, 0, float(plane.height)));
    const uint32_t offset =
        uint32_t(row - kBefore) * plane.pitch + uint32_t(column - kBefore) * channels * uint32_t(sizeof(T));
    offsets[i] = inside ? int32_t(offset) : -1;
    tap_weights<kTaps>(x - float(column), plane.keys, across + i, kWarpRun);
    tap_weights<kTaps>(y - float(row), plane.keys, down + i, kWarpRun);
  }
  int skips = 0;
  for (int i = 0; i < count; ++i, output += channels) {
#if defined(STOKER_TARGET_AVX2)
    if constexpr (kChannels == 1 && std::is_same_v<T, float> == (kTaps == 2)) {
      constexpr auto mix_group = kTaps == 2 ? mix_floats : mix_bytes<kTaps>;
      for (; i % 8 == 0 && i + 8 < count && !_mm256_movemask_ps(Floats(load_group(offsets + i))); i += 8, output += 8)
        mix_group(output, plane, offsets + i, across + i, down + i);
    }
#endif
    if (offsets[i] < 0) {
      skipped[skips++] = i;
      continue;
    }
    for (int32_t c = 0; c < channels; c += 4) {
      Quad sum = {};
      for (int j = 0; j < kTaps; ++j) {
        const T* pixel = reinterpret_cast<const T*>(plane.pixels + offsets[i] + int64_t(j) * plane.pitch) + c;
        Quad row = across[i] * load_quad(pixel);
        for (int k = 1; k < kTaps; ++k) row += across[k * kWarpRun + i] * load_quad(pixel + k * channels);
        sum += down[j * kWarpRun + i] * row;
      }
      std::memcpy(output + c, &sum, sizeof sum);
    }
  }
  return skips;
}

template <class T, int kTaps>
auto interior_mixer(int32_t channels) {
  if (channels == 1) return mix_interior<T, kTaps, 1>;
  return channels == 3 ? mix_interior<T, kTaps, 3> : mix_interior<T, kTaps, 0>;
}

template <class T>
auto interior_mixer(int taps, int32_t channels) {
  if (taps == 8) return channels == 1 ? mix_interior<T, 8, 1> : mix_interior<T, 8, 0>;
  return taps == 2 ? interior_mixer<T, 2>(channels) : interior_mixer<T, 4>(channels);
}

int sample_interior(float* output, const MixedPlane& plane, const Positions& positions, int taps, int count,
                    int* skipped) {
  const auto mixer = plane.dtype == DType::u8 ? interior_mixer<uint8_t>(taps, plane.channels)
                                              : interior_mixer<float>(taps, plane.channels);
  return mixer(output, plane, positions, count, skipped);
}

STOKER_KERNEL_TABLE(WarpKernels, warp_kernels, project, project_float32, project_float64, shift_down_to_grid,
                    round_to_grid, reflect, wrap, sample_nearest, find_summed_pixels, copy_found_pixels, sample_linear,
                    sample_with_byte_weights<Positions>, sample_with_byte_weights<Line>, sample_interior);

#include "kernels/isa_end.h"
