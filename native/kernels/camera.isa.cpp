// clang-format off
#include "kernels/camera.h"
#include "kernels/isa_begin.h"
// clang-format on

template <class T>
inline T mean(T a, T b) {
  return T((a + b + 1) >> 1);
}

// Without a wider type, which would halve the lanes: the mean of two means is too high by at most one.
template <class T>
inline T mean(T a, T b, T c, T d) {
  const T first = mean(a, b), second = mean(c, d);
  const T halves_up = T((a ^ b) | (c ^ d));
  return T(mean(first, second) - (halves_up & (first ^ second) & 1));
}

template <class T>
inline T distance(T a, T b) {
  return T((a > b ? a : b) - (a > b ? b : a));
}

// With `?:`, GCC would move the work for each side into a branch, and then not vectorize.
template <class T>
inline T choose(bool condition, T if_true, T if_false) {
  const T mask = T(-T(condition));
  return T((if_true & mask) | (if_false & ~mask));
}

// Every pixel is worked out both as a green and as the other colour, so that the loop has no branch and vectorizes.
template <class T, Green kGreen, bool kHasRed>
void demosaic_as(T* __restrict rgb, const T* const* rows, bool starts_green, int64_t width) {
  const T *top = rows[0] + 2, *above = rows[1] + 2, *row = rows[2] + 2, *below = rows[3] + 2, *bottom = rows[4] + 2;
  T phase = starts_green;
  for (int64_t x = 0; x < width; ++x, ++phase) {
    const T own = row[x], left = row[x - 1], right = row[x + 1], up = above[x], down = below[x];
    const T across = mean(left, right), upright = mean(up, down);
    const T corners = mean(above[x - 1], above[x + 1], below[x - 1], below[x + 1]);
    T green = mean(left, right, up, down);
    if constexpr (kGreen == Green::along_green) {
      green = choose(distance(left, right) > distance(up, down), upright, across);
    } else if constexpr (kGreen == Green::along_own_color) {
      const T bend_across = distance(own, mean(row[x - 2], row[x + 2]));
      const T bend_upright = distance(own, mean(top[x], bottom[x]));
      green = choose(bend_across < bend_upright, across, choose(bend_upright < bend_across, upright, green));
    }
    const bool is_green = phase & 1;
    rgb[3 * x + (kHasRed ? 0 : 2)] = choose(is_green, across, own);
    rgb[3 * x + 1] = choose(is_green, own, green);
    rgb[3 * x + (kHasRed ? 2 : 0)] = choose(is_green, upright, corners);
  }
}

template <class T, Green kGreen>
void demosaic_with(T* rgb, const T* const* rows, MosaicRow kind, int64_t width) {
  (kind.has_red ? demosaic_as<T, kGreen, true> : demosaic_as<T, kGreen, false>)(rgb, rows, kind.starts_green, width);
}

template <class T>
void demosaic(T* rgb, const T* const* rows, MosaicRow kind, int64_t width) {
  if (kind.green == Green::bilinear) return demosaic_with<T, Green::bilinear>(rgb, rows, kind, width);
  if (kind.green == Green::along_green) return demosaic_with<T, Green::along_green>(rgb, rows, kind, width);
  demosaic_with<T, Green::along_own_color>(rgb, rows, kind, width);
}

// JPEG's colour weights are in 65536ths. Floats hold such sums exactly while they stay below 256. The terms are
// ordered so that they do.
inline Floats add_share(Floats sum, Floats values, int weight) {
  return multiply_add(values, broadcast(float(weight) / 65536), sum);
}

void to_ycbcr(uint8_t* y, uint8_t* cb, uint8_t* cr, const uint8_t* rgb, bool bgr, int64_t width) {
  const Floats middle = broadcast(128 - 0x1p-16f);  // halves round down
  for (int64_t x = 0; x < width; x += 8) {
    Floats pixels[3];
    load_rgb(rgb + 3 * x, pixels);
    const Floats r = bgr ? pixels[2] : pixels[0], g = pixels[1], b = bgr ? pixels[0] : pixels[2];
    store(y + x, add_share(add_share(add_share(broadcast(0), r, 19595), g, 38470), b, 7471));
    store(cb + x, add_share(add_share(add_share(middle, r, -11059), g, -21709), b, 32768));
    store(cr + x, add_share(add_share(add_share(middle, g, -27439), b, -5329), r, 32768));
  }
}

void to_rgb(uint8_t* rgb, const uint8_t* y, const uint8_t* cb, const uint8_t* cr, bool bgr, int64_t width) {
  for (int64_t x = 0; x < width; x += 8) {
    const Floats luma = load(y + x);
    const Floats blue = add_share(broadcast(-128), load(cb + x), 65536);
    const Floats red = add_share(broadcast(-128), load(cr + x), 65536);
    const Floats green = add_share(add_share(broadcast(0), blue, -22554), red, -46802);
    const Floats r = add_share(luma, red, 91881), b = add_share(luma, blue, 116130);
    store_rgb(rgb + 3 * x, {bgr ? b : r, add_share(luma, green, 65536), bgr ? r : b});
  }
}

void halve(uint8_t* __restrict output, const uint8_t* upper, const uint8_t* lower, int64_t width) {
  uint16_t phase = 0;  // halves round down and up in turn
  for (int64_t x = 0; x < width; ++x, ++phase)
    output[x] =
        uint8_t(uint16_t(upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1] + 1 + (phase & 1)) >> 2);
}

void enlarge(uint8_t* __restrict output, const uint8_t* near, const uint8_t* far, int64_t width) {
  for (int64_t x = 0; x < width; ++x) {
    const int own = 3 * (3 * near[x] + far[x]);
    const uint16_t left = uint16_t(own + 3 * near[x - 1] + far[x - 1] + 8) >> 4;
    const uint16_t right = uint16_t(own + 3 * near[x + 1] + far[x + 1] + 7) >> 4;
    const auto pair = uint16_t(std::endian::native == std::endian::little ? left | right << 8 : right | left << 8);
    std::memcpy(output + 2 * x, &pair, 2);
  }
}

#include "kernels/dct-inl.h"

STOKER_KERNEL_TABLE(CameraKernels, camera_kernels, demosaic<uint8_t>, demosaic<uint16_t>, to_ycbcr, to_rgb, requantize,
                    halve, enlarge);

#include "kernels/isa_end.h"
