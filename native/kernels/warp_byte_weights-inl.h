// Linear interpolation of bytes with 8-bit weights along the rows, so that all sums fit 16 bits.
//
// Positions are 16.16 fixed point. Pixels are centred on zero and mixed along the rows with weights that add up to 255.
// The two rows' weights, which are shares of 2^15, then bring the sum to 128 times the level. Beyond an edge, the edge
// pixel fades into the fill over one pixel.

constexpr int32_t kAcross = 255, kDown = 16448;  // kAcross * kDown is about 128 * 2^15
constexpr float kFarthest = 32767;

// The greatest position whose right or lower neighbour exists.
inline int32_t last_position(int32_t size) { return ((size - 1) << 16) - 1; }

#if defined(STOKER_TARGET_AVX2)
#include "kernels/warp_byte_weights_avx2-inl.h"
#else

inline int32_t take_share(int32_t value, int32_t share) { return (value * share + (1 << 14)) >> 15; }

inline std::pair<int32_t, int32_t> fixed_position(const Positions& positions, int i) {
  const auto fix = [](float at) { return int32_t(__builtin_rintf(clamp_float(at, -kFarthest, kFarthest) * 0x1p16f)); };
  return {fix(positions.x[i]), fix(positions.y[i])};
}

inline std::pair<int32_t, int32_t> fixed_position(const Line& line, int i) {
  const auto walk = [i](uint32_t first, uint32_t step) {
    return int32_t(first + (int32_t(i % 8 * step) >> 3) + i / 8 * step);
  };
  return {walk(line.x, line.right), walk(line.y, line.down)};
}

template <int kChannels, class Source>
void mix_with_byte_weights(uint8_t* __restrict output, const BytePlane plane, const Source& source, int count) {
  int32_t offsets[kWarpRun], rights[kWarpRun], lowers[kWarpRun], fades[kWarpRun];
  for (int i = 0; i < count; ++i) {
    const auto [given_x, given_y] = fixed_position(source, i);
    const int32_t x = std::clamp(given_x, 0, last_position(plane.width)),
                  y = std::clamp(given_y, 0, last_position(plane.height));
    const auto share = [](int32_t beyond) { return std::max(1 - std::fabs(float(beyond)) * 0x1p-16f, 0.0f); };
    offsets[i] = (y >> 16) * plane.pitch + (x >> 16) * kChannels;
    rights[i] = take_share(kAcross, (x & 0xffff) >> 1);
    lowers[i] = take_share(kDown, (y & 0xffff) >> 1);
    fades[i] = int32_t((1 - share(given_x - x) * share(given_y - y)) * 32767);
  }
  for (int i = 0; i < count; ++i) {
    for (int c = 0; c < kChannels; ++c) {
      const auto across = [&](const uint8_t* at) {
        return (at[0] - 128) * (kAcross - rights[i]) + (at[kChannels] - 128) * rights[i];
      };
      const uint8_t* upper = plane.pixels + offsets[i] + c;
      int32_t sum = take_share(across(upper), kDown - lowers[i]) + take_share(across(upper + plane.pitch), lowers[i]);
      if (plane.fill) sum += take_share((plane.fill[c] - 128) * 128 - sum, fades[i]);
      *output++ = uint8_t(take_share(sum, 256) + 128);
    }
  }
}

#endif

template <class Source>
void sample_with_byte_weights(uint8_t* output, const BytePlane& plane, const Source& source, int count) {
  if (plane.channels == 3) return mix_with_byte_weights<3>(output, plane, source, count);
  if (plane.channels == 1) return mix_with_byte_weights<1>(output, plane, source, count);
  mix_with_byte_weights<4>(output, plane, source, count);
}
