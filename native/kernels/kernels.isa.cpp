// clang-format off
#include "kernels/isa_begin.h"
#include "kernels/elementwise-inl.h"
#include "kernels/filter-inl.h"
#include "kernels/color-inl.h"
// clang-format on

STOKER_KERNEL_TABLE(Kernels, kernels, InstructionSet::STOKER_ISA, STOKER_ISA_NAME, find_elementwise, sum_rows,
                    resample_strip, scale_and_shift, split_rgb, mix_channels, mix_rgb);

#include "kernels/isa_end.h"
