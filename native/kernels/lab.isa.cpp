// clang-format off
#include "kernels/lab.h"
#include "kernels/isa_begin.h"
// clang-format on

// The curves are tables, with the precisions of OpenCV's conversion. Equalizing the lightness magnifies a difference
// of one level, so a more exact conversion would not give the pixels that DALI does.
constexpr int kLinearWhite = 255 * 8, kWeightBits = 12, kRootBits = 15, kOutputSteps = 4096, kOneBits = 14;
constexpr int64_t kTile = 256;

constexpr double kWhite[3] = {0.950456, 1, 1.088754};
constexpr double kToXyz[3][3] = {
    {0.412453, 0.357580, 0.180423}, {0.212671, 0.715160, 0.072169}, {0.019334, 0.119193, 0.950227}};
constexpr double kFromXyz[3][3] = {
    {3.240479, -1.53715, -0.498535}, {-0.969256, 1.875991, 0.041556}, {0.055648, -0.204043, 1.057311}};
// Where the cube root gives way to a line, and that line's value at zero.
constexpr double kKnee = 6.0 / 29, kFoot = 4.0 / 29;

struct Curves {
  // A level's share of X, Y and Z, for each channel. One addition sums all three.
  using Shares = int32_t __attribute__((vector_size(16)));
  Shares shares[3][256];
  uint16_t root[kLinearWhite + 2], opencv_root[kLinearWhite + 2];
  uint8_t encoded[kOutputSteps];
  // For each L*, with kOneBits binary places: Y in the high half, and its cube root in the low half.
  int32_t luminance[256];

  Curves() {
    for (int level = 0; level < 256; ++level) {
      const double x = level / 255.0, linear = x <= 0.04045 ? x / 12.92 : std::pow((x + 0.055) / 1.055, 2.4);
      for (int c = 0; c < 3; ++c) {
        shares[c][level] = Shares{};
        for (int k = 0; k < 3; ++k)
          shares[c][level][k] =
              int32_t(std::lround(linear * kLinearWhite) * std::lround(kToXyz[k][c] / kWhite[k] * (1 << kWeightBits)));
      }
      const double curved = level * (100.0 / 255 / 116) + kFoot;
      const double y = curved > kKnee ? curved * curved * curved : (curved - kFoot) * (3 * kKnee * kKnee);
      luminance[level] = int32_t(std::lround(y * (1 << kOneBits)) << 16 | std::lround(curved * (1 << kOneBits)));
    }
    for (int i = 0; i < kLinearWhite + 2; ++i) {
      const double x = double(i) / kLinearWhite;
      const double curved = x < kKnee * kKnee * kKnee ? x / (3 * kKnee * kKnee) + kFoot : std::cbrt(x);
      root[i] = opencv_root[i] = uint16_t(std::lround(curved * (1 << kRootBits)));
    }
    --opencv_root[49], ++opencv_root[628];  // these are all but halves, and its float32 puts them on the other side
    for (int i = 0; i < kOutputSteps; ++i) {
      const double x = double(i) / kOutputSteps;
      encoded[i] = uint8_t(std::lround(255 * (x <= 0.0031308 ? x * 12.92 : 1.055 * std::pow(x, 1 / 2.4) - 0.055)));
    }
  }
};

const Curves& curves() {
  static const Curves instance;
  return instance;
}

inline uint8_t to_byte(int32_t scaled) {
  return uint8_t(std::min(std::max((scaled + (1 << (kRootBits - 1))) >> kRootBits, 0), 255));
}

void to_lab(uint8_t* planes, const uint8_t* rgb, bool like_opencv, int64_t count) {
  constexpr int32_t kGain = (116 * 255 + 50) / 100, kOffset = ((16 * 255 << kRootBits) + 50) / 100;
  const Curves& tables = curves();
  const uint16_t* root = like_opencv ? tables.opencv_root : tables.root;
  Curves::Shares xyz[kTile];
  uint16_t roots[3][kTile];
  for (int64_t start = 0; start < count; start += kTile) {
    const int64_t size = std::min(kTile, count - start);
#pragma GCC unroll 4
    for (int64_t i = 0; i < size; ++i, rgb += 3) {
      const Curves::Shares sum = tables.shares[0][rgb[0]] + tables.shares[1][rgb[1]] + tables.shares[2][rgb[2]];
      xyz[i] = (sum + (1 << (kWeightBits - 1))) >> kWeightBits;
    }
    // A channel at a time, since stores to one cache line go faster.
    for (int k = 0; k < 3; ++k)
#pragma GCC unroll 8
      for (int64_t i = 0; i < size; ++i) roots[k][i] = root[uint32_t(xyz[i][k])];
    uint8_t *lightness = planes + start, *a = lightness + count, *b = a + count;
    for (int64_t i = 0; i < size; ++i) lightness[i] = to_byte(kGain * roots[1][i] - kOffset);
    for (int64_t i = 0; i < size; ++i) a[i] = to_byte(500 * (roots[0][i] - roots[1][i]) + (128 << kRootBits));
    for (int64_t i = 0; i < size; ++i) b[i] = to_byte(200 * (roots[1][i] - roots[2][i]) + (128 << kRootBits));
  }
}

inline float cube_or_line(float root) {
  const float line = (root - float(kFoot)) * float(3 * kKnee * kKnee), cube = root * root * root;
  return root > float(kKnee) ? cube : line;
}

using Steps = int32_t[3][kTile];  // of linear RGB

inline int32_t clamp_step(int32_t step) { return std::min(std::max(step, 0), kOutputSteps - 1); }
constexpr double weight_of(int c, int k) { return kFromXyz[c][k] * kWhite[k] * kOutputSteps; }

void find_steps(Steps& linear, const uint8_t* lightness, const uint8_t* a, const uint8_t* b, int64_t size) {
  for (int64_t i = 0; i < size; ++i) {
    const float root = float(lightness[i]) * float(100.0 / 255 / 116) + float(kFoot);
    const float x = cube_or_line(root + float(a[i] - 128) * 0.002f), y = cube_or_line(root);
    const float z = cube_or_line(root - float(b[i] - 128) * 0.005f);
    for (int c = 0; c < 3; ++c)
      linear[c][i] = clamp_step(
          int32_t(float(weight_of(c, 0)) * x + float(weight_of(c, 1)) * y + float(weight_of(c, 2)) * z + 0.5f));
  }
}

// The line is root * 108 / 841, truncated. Its slope is a little steep, so that whole numbers are not missed.
inline int32_t cube_or_line(int32_t root) {
  const int32_t line = int32_t(float(root) * 0.12841857f) - 290, cube = (root * root >> kOneBits) * root >> kOneBits;
  return root > 3390 ? cube : line;
}

void find_steps_in_integers(Steps& linear, const uint8_t* lightness, const uint8_t* a, const uint8_t* b, int64_t size) {
  const auto weight = [](int c, int k) { return int32_t(weight_of(c, k) + (weight_of(c, k) < 0 ? -0.5 : 0.5)); };
  const int32_t* table = curves().luminance;
  int32_t luminance[kTile];
#pragma GCC unroll 8
  for (int64_t i = 0; i < size; ++i) luminance[i] = table[lightness[i]];
  for (int64_t i = 0; i < size; ++i) {
    // (a - 128) / 500 and (b - 128) / 200, with OpenCV's rounding
    const int32_t root = luminance[i] & 0xffff, y = luminance[i] >> 16;
    const int32_t x = cube_or_line(root + ((a[i] * 268435 + 128) >> 13) - 4194);
    const int32_t z = cube_or_line(root - ((b[i] * 41943 + 16) >> 9) + 10484);
    for (int c = 0; c < 3; ++c)
      linear[c][i] =
          clamp_step((weight(c, 0) * x + weight(c, 1) * y + weight(c, 2) * z + (1 << (kOneBits - 1))) >> kOneBits);
  }
}

void from_lab(uint8_t* rgb, const uint8_t* planes, bool like_opencv, int64_t count) {
  const uint8_t* encoded = curves().encoded;
  Steps linear;
  for (int64_t start = 0; start < count; start += kTile) {
    const int64_t size = std::min(kTile, count - start);
    const uint8_t *lightness = planes + start, *a = lightness + count, *b = a + count;
    if (like_opencv) {
      find_steps_in_integers(linear, lightness, a, b, size);
    } else {
      find_steps(linear, lightness, a, b, size);
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < size; ++i)
      for (int c = 0; c < 3; ++c) *rgb++ = encoded[linear[c][i]];
  }
}

STOKER_KERNEL_TABLE(LabKernels, lab_kernels, to_lab, from_lab);

#include "kernels/isa_end.h"
