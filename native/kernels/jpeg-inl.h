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

constexpr JpegKernels kKernels{kLayout,     to_rows,   nullptr, decode_in_vectors<kVectors>,
                               find_blocks, transform, convert, upsample_and_convert};
