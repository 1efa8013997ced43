#include "kernels/movement.h"

#include "kernels/isa_begin.h"

void copy_long_run(char* target, const char* source, int64_t bytes, int64_t target_ahead, int64_t source_ahead) {
  using Bytes = char __attribute__((vector_size(32), aligned(1), may_alias));
  const auto copy_line = [&](int64_t at) {
    prefetch_ahead<64>(source + at, source_ahead), prefetch_ahead<64>(target + at, target_ahead);
    for (int v = 0; v < 2; ++v) ((Bytes*)(target + at))[v] = ((const Bytes*)(source + at))[v];
  };
  copy_line(0);
  for (int64_t at = 64 - uintptr_t(target) % 32; at + 64 < bytes; at += 64) copy_line(at);
  copy_line(bytes - 64);
}

void stream_run(char* target, const char* source, int64_t bytes) {
  int64_t at = 0;
#if defined(STOKER_TARGET_AVX2)
  at = std::min<int64_t>(bytes, -uintptr_t(target) % 64);
  std::memcpy(target, source, at);
  for (; at + 64 <= bytes; at += 64) {
    prefetch_ahead<64>(source + at);
    for (int v = 0; v < 2; ++v)
      _mm256_stream_si256((__m256i*)(target + at) + v, _mm256_loadu_si256((const __m256i*)(source + at) + v));
  }
#endif
  std::memcpy(target + at, source + at, bytes - at);
}

void mirror_rgb(uint8_t* target, const uint8_t* source, int64_t width, [[maybe_unused]] intptr_t upcoming) {
  int64_t x = 0;
#if defined(STOKER_TARGET_AVX2) || defined(STOKER_TARGET_NEON)
  // - e e e d d d c c c b b b a a a -> a a a b b b c c c d d d e e e -, and the next store overwrites the spare byte.
  static constexpr uint8_t kOrder[16] = {13, 14, 15, 10, 11, 12, 7, 8, 9, 4, 5, 6, 1, 2, 3, 0};
  const auto five_pixels = [&] {
#if defined(STOKER_TARGET_AVX2)
    const __m128i pixels = _mm_loadu_si128((const __m128i*)(source - 3 * x - 13));
    _mm_storeu_si128((__m128i*)(target + 3 * x), _mm_shuffle_epi8(pixels, _mm_loadu_si128((const __m128i*)kOrder)));
#else
    vst1q_u8(target + 3 * x, vqtbl1q_u8(vld1q_u8(source - 3 * x - 13), vld1q_u8(kOrder)));
#endif
    x += 5;
  };
  while (x + 21 <= width) {
    __builtin_prefetch(reinterpret_cast<const void*>(upcoming + 3 * x));
    for (int i = 0; i < 4; ++i) five_pixels();
  }
  while (x + 6 <= width) five_pixels();
#endif
  for (; x < width; ++x) std::memcpy(target + 3 * x, source - 3 * x, 3);
}

// The compiler vectorizes these two.

void split_planes(uint8_t* planes, int64_t stride, const uint8_t* __restrict pixels, int64_t width) {
  uint8_t* __restrict red = planes, * __restrict green = planes + stride, * __restrict blue = planes + 2 * stride;
  for (int64_t x = 0; x < width; ++x) red[x] = pixels[3 * x], green[x] = pixels[3 * x + 1], blue[x] = pixels[3 * x + 2];
}

void join_planes(uint8_t* __restrict pixels, const uint8_t* planes, int64_t stride, int64_t width) {
  for (int64_t x = 0; x < width; ++x)
    for (int c = 0; c < 3; ++c) pixels[3 * x + c] = planes[c * stride + x];
}

STOKER_KERNEL_TABLE(MovementKernels, movement_kernels, copy_long_run, stream_run, mirror_rgb, split_planes,
                    join_planes);

#include "kernels/isa_end.h"
