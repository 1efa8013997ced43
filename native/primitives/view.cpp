#include "primitives/view.h"

#include <cstring>
#include <utility>

#include "kernels/kernels.h"

namespace stoker {
namespace {

struct Loop {
  int64_t count, target_stride, source_stride;
};

// A constant size turns memcpy into a move or two. Zero stands for any size.
template <int kSize>
void copy_runs(char* target, const char* source, const Loop* loops, int depth, int64_t size) {
  const Loop loop = loops[depth];
  if (depth > 0) {
    for (int64_t i = 0; i < loop.count; ++i)
      copy_runs<kSize>(target + i * loop.target_stride, source + i * loop.source_stride, loops, depth - 1, size);
    return;
  }
#pragma GCC unroll 4
  for (int64_t i = 0; i < loop.count; ++i)
    std::memcpy(target + i * loop.target_stride, source + i * loop.source_stride, kSize ? kSize : size);
}

}  // namespace

void copy_elements(const View& target, const View& source) {
  if (target.volume() == 0) return;
  int64_t run = item_size(target.dtype);
  Loop loops[kMostAxes] = {{1, 0, 0}};  // innermost first
  int count = 0;
  for (int axis = target.ndim - 1; axis >= 0; --axis) {
    const Loop loop{target.shape[axis], target.strides[axis], source.strides[axis]};
    Loop* inner = count ? &loops[count - 1] : nullptr;
    if (loop.count == 1) continue;
    if (!inner && loop.target_stride == run && loop.source_stride == run) {
      run *= loop.count;
    } else if (inner && loop.target_stride == inner->target_stride * inner->count &&
               loop.source_stride == inner->source_stride * inner->count) {
      inner->count *= loop.count;
    } else {
      loops[count++] = loop;
    }
  }
  // A loop over three channels costs more to enter than to run.
  if (count > 1 && loops[0].count < 8 && loops[1].count > loops[0].count) std::swap(loops[0], loops[1]);

  const auto copy = run == 1    ? copy_runs<1>
                    : run == 2  ? copy_runs<2>
                    : run == 3  ? copy_runs<3>
                    : run == 4  ? copy_runs<4>
                    : run == 6  ? copy_runs<6>
                    : run == 8  ? copy_runs<8>
                    : run == 12 ? copy_runs<12>
                                : copy_runs<0>;
  copy(target.data, source.data, loops, count ? count - 1 : 0, run);
}

void convert_run(void* target, DType target_type, const void* source, DType source_type, int64_t count) {
  kernels().elementwise(Operation::saturate_, source_type, target_type)(target, source, source, count);
}

}  // namespace stoker
