// What a strided copy does too slowly on its own: long rows, mirroring, transposing, and rearrangements of
// three channels.
#pragma once

#include "kernels/kernels.h"

namespace stoker {

constexpr int64_t kMinLongRun = 128;
constexpr int64_t kCopyTurn = 256;

struct ByteRun {
  const char* data;
  int64_t size;
};

struct MovementKernels {
  // At least kMinLongRun bytes. It prefetches what lies the given distances ahead of them.
  void (*copy_long_run)(char* target, const char* source, int64_t bytes, int64_t target_ahead, int64_t source_ahead);
  // Copies in several parts at once, kCopyTurn bytes at a time, and leaves the target in cache. A source with a
  // `period` below `bytes` repeats. The period is then at least kCopyTurn, and the source is that much longer.
  void (*copy_in_parts)(char* target, const char* source, int64_t bytes, int64_t period);
  // Copies from cache past the caches, which saves reading the target. Other threads see the bytes after a full fence.
  void (*stream_run)(char* target, const char* source, int64_t bytes);
  // The same for several runs that are not in cache either, back to back. There is at least one, and none is empty.
  void (*stream_runs)(char* target, const ByteRun* runs, int64_t count);
  // Items of any size. `source` is item 0, and the row runs down from it. `upcoming` is the lowest address of a row to
  // prefetch.
  void (*mirror_items)(uint8_t* target, const uint8_t* source, int64_t item, int64_t width, intptr_t upcoming);
  // Turns BGR into RGB.
  void (*reverse_rgb)(uint8_t* target, const uint8_t* source, int64_t width);
  // From three-byte pixels that lie `step` bytes apart, which is 4 or -4.
  void (*pack_rgb)(uint8_t* target, const uint8_t* source, int64_t step, int64_t width);
  // The planes are `stride` bytes apart.
  void (*split_planes)(uint8_t* planes, int64_t stride, const uint8_t* pixels, int64_t width);
  void (*join_planes)(uint8_t* pixels, const uint8_t* planes, int64_t stride, int64_t width);
  // The same two for items of four bytes.
  void (*split_words)(uint8_t* planes, int64_t stride, const uint8_t* pixels, int64_t width);
  void (*join_words)(uint8_t* pixels, const uint8_t* planes, int64_t stride, int64_t width);
  // Item j of the source's row i becomes item i of the target's row j, for i and j up to 16. Items have any size.
  void (*transpose_block)(uint8_t* target, int64_t target_pitch, const uint8_t* source, int64_t source_pitch,
                          int64_t item);
};

STOKER_DECLARE_KERNELS(MovementKernels, movement_kernels)

}  // namespace stoker
