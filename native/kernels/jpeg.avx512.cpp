// clang-format off
#include "kernels/jpeg.h"
#include "kernels/isa_begin.h"
// clang-format on

namespace jpeg {
#include "kernels/jpeg-inl.h"
}

STOKER_KERNEL_TABLE(JpegKernels, jpeg_kernels, jpeg::kKernels);

#include "kernels/isa_end.h"
