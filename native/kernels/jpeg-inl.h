// The JPEG kernels of AVX2 and AVX-512.

#include "kernels/jpeg_vector-inl.h"

// Each pass of libjpeg's accurate transform rounds only at its end, so it equals a product with this matrix. Row i
// gives output i from the frequencies in kOrder. Output 7 - i subtracts the odd frequencies instead.
constexpr int kOrder[8] = {0, 4, 2, 6, 1, 3, 5, 7};
constexpr int kBasis[4][8] = {{8192, 8192, 10703, 4433, 11363, 9633, 6437, 2260},
                              {8192, -8192, 4433, -10704, 9633, -2259, -11362, -6436},
                              {8192, -8192, -4433, 10704, 6437, -11362, 2261, 9633},
                              {8192, 8192, -10703, -4433, 2260, -6436, 9633, -11363}};
constexpr int kFirstShift = 11, kSecondShift = 18;
// The first pass gives up to about 4096 for an image. Below this, none of libjpeg-turbo's 16-bit sums overflows.
constexpr int kSafeBound = 8192;
// Each stage runs over this many blocks before the next. One loop for all would be bound by their latency.
constexpr int64_t kChunk = 32;

// Each has `kLayout`, and `place` to apply it to the indices of coefficients.
#if defined(STOKER_TARGET_AVX512)
#include "kernels/jpeg_transform_avx512-inl.h"
#else
#include "kernels/jpeg_transform_avx2-inl.h"
#endif

#include "kernels/jpeg_codes-inl.h"
#include "kernels/jpeg_colors-inl.h"

void to_rows(int16_t* const* outputs, const int16_t* blocks, int count) {
  for (int i = 0; i < count; ++i) put_in_rows(outputs[i], blocks + 64 * i);
}

#if defined(STOKER_TARGET_AVX512)
void unstuff(uint8_t*& output, const uint8_t*& input, const uint8_t* end) {
  uint8_t* to = output;
  const uint8_t* from = input;
  uint64_t carry = 0;
  for (; end - from > 64; from += 64) {
    const __m512i bytes = _mm512_loadu_si512(from), following = _mm512_loadu_si512(from + 1);
    const uint64_t marks = _mm512_cmpeq_epi8_mask(bytes, _mm512_set1_epi8(-1));
    if (_mm512_mask_test_epi8_mask(marks, following, following)) break;
    const uint64_t kept = ~(marks << 1 | carry);
    _mm512_storeu_si512(to, _mm512_maskz_compress_epi8(kept, bytes));
    to += __builtin_popcountll(kept);
    carry = marks >> 63;
  }
  output = to, input = from + carry;
}
#else
void unstuff(uint8_t*& output, const uint8_t*& input, const uint8_t* end) {
  uint8_t* to = output;
  const uint8_t* from = input;
  while (end - from > 64) {
    const Vector first = load_vector(from), second = load_vector(from + 32);
    store_vector(to, first), store_vector(to + 32, second);
    const auto find = [](Vector bytes) { return uint32_t(_mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, ~Vector{}))); };
    if (const uint64_t marks = uint64_t{find(second)} << 32 | find(first)) {
      const int count = std::countr_zero(marks);
      to += count, from += count;
      if (from[1]) break;
      to += 1, from += 2;
    } else {
      to += 64, from += 64;
    }
  }
  output = to, input = from;
}
#endif

constexpr JpegKernels kKernels{kLayout,     to_rows,   unstuff, decode_in_vectors<kVectors>,
                               find_blocks, transform, convert, upsample_and_convert};
