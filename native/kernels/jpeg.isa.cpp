// clang-format off
#include "kernels/jpeg.h"
#include "kernels/isa_begin.h"
// clang-format on

namespace jpeg {
#if defined(STOKER_TARGET_AVX2)
#include "kernels/jpeg-inl.h"
#else
void to_rows(int16_t* const* outputs, const int16_t* blocks, int count) {
  for (int i = 0; i < count; ++i) std::memcpy(outputs[i], blocks + 64 * i, 64 * sizeof *blocks);
}

constexpr JpegKernels kKernels{kZigzag, to_rows};
#endif
}  // namespace jpeg

STOKER_KERNEL_TABLE(JpegKernels, jpeg_kernels, jpeg::kKernels);

#include "kernels/isa_end.h"
