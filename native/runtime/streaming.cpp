#include "runtime/streaming.h"

#include <cstring>
#include <vector>

#include "kernels/movement.h"

namespace stoker {
namespace {

// Plain stores take up more of the core's buffers, and need smaller pieces.
constexpr int64_t kPlainPieceBytes = 256;

template <class FindSource>
void copy_pieces(char* target, int64_t bytes, int64_t source_ahead, FindSource find_source) {
  const auto copy_long_run = movement_kernels().copy_long_run;
  for_each_piece(target, bytes, kPlainPieceBytes, [&](int64_t start, int64_t count) {
    if (count < kMinLongRun) return void(std::memcpy(target + start, find_source(start), count));
    copy_long_run(target + start, find_source(start), count, 2 * kPlainPieceBytes, source_ahead);
  });
}

// With nothing to read, plain stores are faster than those that go past the caches.
void repeat_period(const View& target, const View& period) {
  const int64_t size = period.bytes();
  alignas(64) char pattern[kPieceBytes + kPlainPieceBytes];
  copy_elements(period.dense_at(pattern), period);
  for (int64_t done = size; done < size + kPlainPieceBytes; done *= 2)
    std::memcpy(pattern + done, pattern, std::min(done, size + kPlainPieceBytes - done));
  copy_pieces(target.data, target.bytes(), 0, [&](int64_t start) { return pattern + (size > 1 ? start % size : 0); });
}

}  // namespace

void copy_in_parts(char* target, const char* source, int64_t bytes) {
  copy_pieces(target, bytes, 2 * kPlainPieceBytes, [&](int64_t start) { return source + start; });
}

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
