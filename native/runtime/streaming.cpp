#include "runtime/streaming.h"

#include <cstring>
#include <vector>

#include "kernels/movement.h"

namespace stoker {
namespace {

// With nothing to read, plain stores are faster than those that go past the caches.
void repeat_period(const View& target, const View& period) {
  const int64_t size = period.bytes(), repeated = (kCopyTurn + size - 1) / size * size;
  alignas(64) char pattern[kPieceBytes + kCopyTurn];
  copy_elements(period.dense_at(pattern), period);
  for (int64_t done = size; done < repeated + kCopyTurn; done *= 2)
    std::memcpy(pattern + done, pattern, std::min(done, repeated + kCopyTurn - done));
  movement_kernels().copy_in_parts(target.data, pattern, target.bytes(), repeated);
}

}  // namespace

void stream_elements(const View& target, const View& source) {
  View period = source;
  for (int axis = 0; axis < source.ndim && (source.strides[axis] == 0 || source.shape[axis] == 1); ++axis)
    period.shape[axis] = 1;
  if (period.bytes() <= kPieceBytes) return repeat_period(target, period);

  int row_axis = 0;
  while (!source.is_dense(row_axis)) ++row_axis;
  const int64_t row_bytes = source.volume(row_axis) * item_size(source.dtype);
  if (row_bytes < kMinLongRun) return copy_elements(target, source);
  std::vector<ByteRun> rows(source.volume(0, row_axis));
  for (int64_t row = 0; row < std::ssize(rows); ++row)
    rows[row] = {row_axis == 1 ? source.data + row * source.strides[0] : source.block(row, row_axis), row_bytes};
  movement_kernels().stream_runs(target.data, rows.data(), std::ssize(rows));
}

}  // namespace stoker
