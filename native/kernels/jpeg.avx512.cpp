// clang-format off
#include "kernels/jpeg.h"
#include "kernels/isa_begin.h"
// clang-format on

namespace jpeg {
#include "kernels/jpeg-inl.h"
}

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

STOKER_OVERRIDE_KERNELS(JpegKernels, jpeg_kernels, table = jpeg::kKernels, table.unstuff = unstuff);

#include "kernels/isa_end.h"
