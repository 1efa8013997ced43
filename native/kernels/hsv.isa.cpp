// clang-format off
#include "kernels/hsv.h"
#include "kernels/isa_begin.h"
#include "kernels/bytes-inl.h"
#include "kernels/rgb_bytes-inl.h"
// clang-format on

// Choices are made among bytes, and only the arithmetic is done in floats. Its order decides where a whole number comes
// out just below itself, so it is OpenCV's.

using Words = int16_t __attribute__((vector_size(kWidth)));
using Whole = int32_t __attribute__((vector_size(kWidth)));
using Unsigned = uint32_t __attribute__((vector_size(kWidth)));
using Reals = float __attribute__((vector_size(kWidth)));

template <class Vector>
inline Vector least(Vector a, Vector b) {
  return a < b ? a : b;
}
template <class Vector>
inline Vector greatest(Vector a, Vector b) {
  return a > b ? a : b;
}
inline Bytes all_bytes(int value) { return Bytes{} + uint8_t(value); }
inline Reals all_reals(float value) { return value - Reals{}; }
inline Reals to_reals(Whole values) { return __builtin_convertvector(values, Reals); }
inline Whole cut(Reals values) { return __builtin_convertvector(values, Whole); }

// Pixels need not stay in order while they are wide. Quarter `k` is every fourth byte, from byte `k` on.
inline Reals widen_quarter(Bytes bytes, int k) { return to_reals(Whole(Unsigned(bytes) >> 8 * k & 255)); }
inline Words widen_half(Bytes bytes, int k) { return Words(bytes) >> 8 * k & 255; }

// Floats near 2^11 have 12 binary places, so the addition rounds to those. The products that follow are exact.
inline Reals divide(float scale, Reals divisor) { return scale / divisor + 0x1p11f - 0x1p11f; }

template <bool kToNearest>
inline Whole to_level(Reals level) {
  return cut(kToNearest ? level + 0x1p23f - 0x1p23f : level);
}

// a * b + c, rounded once.
inline Reals add_product(Reals a, Reals b, Reals c) {
#if defined(STOKER_TARGET_AVX2)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(STOKER_TARGET_NEON)
  return vfmaq_f32(c, a, b);
#else
  for (int i = 0; i < 4; ++i) a[i] = float(double(a[i]) * b[i] + c[i]);
  return a;
#endif
}

// The reverse of widen_quarter. It clamps, and rounds halves to even.
inline Bytes narrow_quarters(const Reals (&quarters)[4]) {
#if defined(STOKER_TARGET_AVX2)
  const auto pack = [&](int k) {
    return _mm256_packs_epi32(_mm256_cvtps_epi32(quarters[k]), _mm256_cvtps_epi32(quarters[k + 1]));
  };
  const Bytes order = make_lanes([](int i) { return i % 4 * 4 + i / 4; });
  return shuffle_lanes(Bytes(_mm256_packus_epi16(pack(0), pack(2))), order);
#else
  Unsigned bytes = {};
  for (int k = 0; k < 4; ++k)
    bytes |= Unsigned(to_level<true>(least(greatest(quarters[k], Reals{}), all_reals(255)))) << 8 * k;
  return Bytes(bytes);
#endif
}

// A pixel is a long chain of dependent steps. Short passes over several blocks let the processor overlap more of them.
struct Block {
  Bytes value, chroma, sector, middle, low;
  Words angles[2];  // the hue in sixths of the circle, times the chroma
  Whole hues[4], saturations[4];

  void read(const uint8_t* pixels) {
    Bytes rgb[3];
    load_channels(pixels, rgb);
    const Bytes r = rgb[0], g = rgb[1], b = rgb[2];
    value = greatest(greatest(r, g), b), chroma = value - least(least(r, g), b);
    const auto is_red = r == value, is_green = g == value;
    const Bytes rising = is_red ? g : is_green ? b : r, falling = is_red ? b : is_green ? r : g;
    const Bytes start = ~Bytes(is_red) & (4 + Bytes(is_green) + Bytes(is_green));  // true is -1
    for (int k = 0; k < 2; ++k)
      angles[k] = widen_half(rising, k) - widen_half(falling, k) + widen_half(start, k) * widen_half(chroma, k);
  }

  // `turn` is from 30 to 209, so that a hue from -30 to 150 ends within two turns.
  void shift(float turn, float saturation, Bytes up, Bytes down) {
    const Bytes values = greatest(value, all_bytes(1)), chromas = greatest(chroma, all_bytes(1));
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const Reals c = widen_quarter(chromas, k);
      const Reals angle = to_reals(Whole(Unsigned(angles[k % 2]) << (k < 2 ? 16 : 0)) >> 16);
      const auto hue = Unsigned(cut(angle * divide(30, c) + (turn + 0.5f)));
      hues[k] = Whole(least(hue, hue - kDoubleDegrees));
      const Whole sum = cut(c * divide(255, widen_quarter(values, k)) + (saturation + 0.5f));
      saturations[k] = least(greatest(sum, Whole{}), Whole{} + 255);
    }
    value = greatest(least(value, ~up) + up, down) - down;
  }

  template <bool kLeftOver>
  void find_levels() {
    Unsigned sectors = {}, middles = {}, lows = {};
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) {
      const Reals sixths = to_reals(hues[k]) * (6.0f / kDoubleDegrees);
      const Whole whole = cut(sixths);
      const Reals part = sixths - to_reals(whole), depth = Whole(Unsigned(whole) << 31) < 0 ? part : 1 - part;
      const Reals s = to_reals(saturations[k]) * (1.0f / 255), v = widen_quarter(value, k) * (1.0f / 255);
      sectors |= Unsigned(whole) << 8 * k;
      middles |= Unsigned(to_level<kLeftOver>(v * add_product(-s, depth, all_reals(1)) * 255)) << 8 * k;
      lows |= Unsigned(to_level<kLeftOver>(v * (1 - s) * 255)) << 8 * k;
    }
    sector = Bytes(sectors), middle = Bytes(middles), low = chroma == 0 ? value : Bytes(lows);
  }

  // A channel is the greatest in two sectors, from `first` on, and the least in the opposite two.
  Bytes pick(int first) const {
    const auto is_in_two = [&](int from) {
      return Bytes(sector == all_bytes(from % 6)) | Bytes(sector == all_bytes((from + 1) % 6));
    };
    return greatest(greatest(value & is_in_two(first), middle & ~is_in_two(first + 3)), low);
  }

  void write(uint8_t* pixels) const { store_channels(pixels, {pick(5), pick(1), pick(3)}); }
};

constexpr int64_t kTile = 4 * kHsvBlock;

// `count` is a multiple of kWidth. The output may be the input.
template <bool kLeftOver>
void shift_run(uint8_t* output, const uint8_t* input, HsvShift shift, int64_t count) {
  const auto turn = float((shift.hue + 2 * kDoubleDegrees - 30) % kDoubleDegrees + 30);
  const Bytes up = all_bytes(std::max(shift.value, 0)), down = all_bytes(std::max(-shift.value, 0));
  Block blocks[kTile / kWidth];
  for (; count > 0; count -= kTile, input += 3 * kTile, output += 3 * kTile) {
    const int64_t size = std::min(count, kTile) / kWidth;
    for (int64_t i = 0; i < size; ++i) blocks[i].read(input + 3 * kWidth * i);
    for (int64_t i = 0; i < size; ++i) blocks[i].shift(turn, float(shift.saturation), up, down);
    for (int64_t i = 0; i < size; ++i) blocks[i].template find_levels<kLeftOver>();
    for (int64_t i = 0; i < size; ++i) blocks[i].write(output + 3 * kWidth * i);
  }
}

void shift_rows(uint8_t* output, const uint8_t* input, HsvShift shift, int64_t rows, int64_t width) {
  const int64_t pitch = 3 * width, rest = 3 * (width % kHsvBlock);
  if (rest == 0) return shift_run<false>(output, input, shift, rows * width);
  // What is left over of several rows is put together.
  uint8_t ends[3 * kTile] = {};
  const int64_t group = 3 * kTile / rest;
  for (int64_t first = 0; first < rows; first += group) {
    const int64_t count = std::min(group, rows - first);
    for (int64_t y = first; y < first + count; ++y) {
      shift_run<false>(output + y * pitch, input + y * pitch, shift, width - rest / 3);
      std::memcpy(ends + (y - first) * rest, input + (y + 1) * pitch - rest, rest);
    }
    shift_run<true>(ends, ends, shift, (count * rest / 3 + kWidth - 1) / kWidth * kWidth);
    for (int64_t y = first; y < first + count; ++y)
      std::memcpy(output + (y + 1) * pitch - rest, ends + (y - first) * rest, rest);
  }
}

[[gnu::flatten]] void blend_with_grey(uint8_t* output, const uint8_t* input, const float* row, float share,
                                      float grey_share, int64_t pixels) {
  const Reals weights[3] = {all_reals(row[0]), all_reals(row[1]), all_reals(row[2])}, offset = all_reals(row[3] + 0.5f);
  const auto blend = [&](uint8_t* to, const uint8_t* from) {
    Bytes rgb[3];
    Reals grey[4] = {offset, offset, offset, offset}, mixed[3][4];
    load_channels(from, rgb);
#pragma GCC unroll 3
    for (int c = 0; c < 3; ++c)
      for (int k = 0; k < 4; ++k) grey[k] = add_product(mixed[c][k] = widen_quarter(rgb[c], k), weights[c], grey[k]);
    for (Reals& level : grey) level = to_reals(cut(level)) * grey_share;
#pragma GCC unroll 3
    for (int c = 0; c < 3; ++c)
      for (int k = 0; k < 4; ++k) mixed[c][k] = add_product(mixed[c][k], all_reals(share), grey[k]);
    store_channels(to, {narrow_quarters(mixed[0]), narrow_quarters(mixed[1]), narrow_quarters(mixed[2])});
  };
  for (; pixels >= kWidth; pixels -= kWidth, input += 3 * kWidth, output += 3 * kWidth) blend(output, input);
  uint8_t rest[3 * kWidth] = {};
  std::copy_n(input, 3 * pixels, rest);
  blend(rest, rest);
  std::copy_n(rest, 3 * pixels, output);
}

STOKER_KERNEL_TABLE(HsvKernels, hsv_kernels, shift_rows, blend_with_grey);

#include "kernels/isa_end.h"
