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

void project(Positions& __restrict positions, const double* m, int64_t x, int64_t y, int count) {
  const auto first = [&](int row) {
    return float(m[3 * row] * double(x) + m[3 * row + 1] * double(y) + m[3 * row + 2]);
  };
  const float x0 = first(0), y0 = first(1), w0 = first(2), dx = float(m[0]), dy = float(m[3]), dw = float(m[6]);
  count = in_groups(count);
  if (dw == 0 && w0 == 1) {
    for (int i = 0; i < count; ++i) {
      positions.x[i] = x0 + dx * float(i);
      positions.y[i] = y0 + dy * float(i);
    }
    return;
  }
  for (int i = 0; i < count; ++i) {
    const float w = w0 + dw * float(i);
    positions.x[i] = (x0 + dx * float(i)) / w;
    positions.y[i] = (y0 + dy * float(i)) / w;
  }
}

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
template <int kChannels, bool kToEven>
void find_pixels(int32_t* __restrict offsets, const BytePlane plane, const Positions& __restrict positions, int count) {
  const int32_t margin = plane.fill ? 1 : 0;
  const auto nearest = [margin](float position, int32_t size) {
    position = clamp_float(position, float(-margin), float(size - 1 + margin));
    return kToEven ? int32_t(__builtin_rintf(position)) : int32_t(__builtin_floorf(position + 0.5f));
  };
  for (int i = 0; i < count; ++i) {
    const uint32_t x = nearest(positions.x[i], plane.width), y = nearest(positions.y[i], plane.height);
    const bool inside = (x < uint32_t(plane.width)) & (y < uint32_t(plane.height));
    offsets[i] = inside ? int32_t(y * uint32_t(plane.pitch) + x * kChannels) : -1;
  }
}

#if defined(STOKER_TARGET_AVX2)
#include "kernels/warp_avx2-inl.h"
#endif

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

template <int kChannels>
void copy_pixels(uint8_t* __restrict output, const BytePlane plane, const Positions& positions, bool to_even,
                 int count) {
  alignas(32) int32_t offsets[kWarpRun];
  (to_even ? find_pixels<kChannels, true> : find_pixels<kChannels, false>)(offsets, plane, positions, in_groups(count));
  int i = 0;
#if defined(STOKER_TARGET_AVX2)
  i = copy_groups<kChannels>(output, plane, offsets, count);
#endif
  for (; i < count; ++i)
    std::memcpy(output + i * kChannels, offsets[i] < 0 ? plane.fill : plane.pixels + offsets[i], kChannels);
}

void sample_nearest(uint8_t* output, const BytePlane& plane, const Positions& positions, bool to_even, int count) {
  (plane.channels == 3 ? copy_pixels<3> : copy_pixels<1>)(output, plane, positions, to_even, count);
}

void sample_linear(uint8_t* output, const BytePlane& plane, const Positions& positions, int count) {
  if (plane.channels == 3)
    return (plane.fill ? mix_blocks<3, true> : mix_blocks<3, false>)(output, plane, positions, count);
  (plane.fill ? mix_blocks<1, true> : mix_blocks<1, false>)(output, plane, positions, count);
}

void reflect(float* positions, float low, float high, int count) {
  const float period = 2 * (high - low), inverse = 1 / period;
  for (int i = 0; i < in_groups(count); ++i)
    positions[i] = low + std::fabs(positions[i] - low - period * __builtin_rintf((positions[i] - low) * inverse));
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
  return channels == 3 ? mix_interior<T, kTaps, 3> : mix_interior<T, kTaps, 0>;
}

int sample_interior(float* output, const MixedPlane& plane, const Positions& positions, int taps, int count,
                    int* skipped) {
  const auto mixer = plane.dtype == DType::u8 ? (taps == 2 ? interior_mixer<uint8_t, 2> : interior_mixer<uint8_t, 4>)
                                              : (taps == 2 ? interior_mixer<float, 2> : interior_mixer<float, 4>);
  return mixer(plane.channels)(output, plane, positions, count, skipped);
}

STOKER_KERNEL_TABLE(WarpKernels, warp_kernels, project, sample_nearest, sample_linear, reflect, sample_interior);

#include "kernels/isa_end.h"
