// clang-format off
#include "kernels/kernels.h"

namespace stoker::avx2 { extern const Kernels kernels_table; }

#include "kernels/isa_begin.h"
// clang-format on

STOKER_OVERRIDE_KERNELS(Kernels, kernels, table.instruction_set = InstructionSet::avx512, table.name = STOKER_ISA_NAME)

#include "kernels/isa_end.h"
