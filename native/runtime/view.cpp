#include "runtime/view.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "kernels/movement.h"

namespace stoker {
namespace {

struct Loop {
  int64_t count, target_stride, source_stride;
  bool operator==(const Loop&) const = default;
};

// Doubles what is written so far, until that would no longer stay in the first-level cache.
void repeat_run(char* target, const char* source, int64_t size, int64_t bytes) {
  if (std::equal(source + 1, source + size, source)) return void(std::memset(target, *source, bytes));
  std::memcpy(target, source, size);
  for (int64_t filled = size; filled < bytes;) {
    std::memcpy(target + filled, target, std::min(size, bytes - filled));
    filled += size;
    if (size < 4096) size = filled;
  }
}

// A constant size turns memcpy into a move or two. Zero stands for any size.
template <int kSize>
void copy_runs(char* target, const char* source, const Loop* loops, int depth, int64_t size) {
  const Loop loop = loops[depth];
  if (depth > 0) {
    for (int64_t i = 0; i < loop.count; ++i)
      copy_runs<kSize>(target + i * loop.target_stride, source + i * loop.source_stride, loops, depth - 1, size);
    return;
  }
  if (loop.source_stride == 0 && loop.target_stride == size && loop.count >= 32)
    return repeat_run(target, source, size, loop.count * size);
#pragma GCC unroll 4
  for (int64_t i = 0; i < loop.count; ++i)
    std::memcpy(target + i * loop.target_stride, source + i * loop.source_stride, kSize ? kSize : size);
}

// Calls `row` for every index of the loops from `first` to before `count`.
template <class Row>
void for_each_row(char* target, const char* source, const Loop* loops, int first, int count, Row row) {
  if (count == first) return row(reinterpret_cast<uint8_t*>(target), reinterpret_cast<const uint8_t*>(source));
  const Loop loop = loops[count - 1];
  for (int64_t i = 0; i < loop.count; ++i)
    for_each_row(target + i * loop.target_stride, source + i * loop.source_stride, loops, first, count - 1, row);
}

// Mirroring has vector kernels, and so have packing and reversing three channels, and moving them to or from planes.
// Returns whether one applied.
bool copy_rgb(char* target, const char* source, Loop* loops, int count, int64_t run) {
  const MovementKernels& kernel = movement_kernels();
  const Loop pixels = loops[0];
  // The hardware prefetcher misses rows that are read backwards.
  const int64_t ahead = loops[1].source_stride * (1 + 3072 / (run * pixels.count)) - run * pixels.count;
  if (run == 3 && pixels.target_stride == 3 && std::abs(pixels.source_stride) == 4) {
    for_each_row(target, source, loops, 1, count,
                 [&](auto* to, auto* from) { kernel.pack_rgb(to, from, pixels.source_stride, pixels.count); });
    return true;
  }
  if (run < kMinLongRun && pixels.target_stride == run && pixels.source_stride == -run) {
    for_each_row(target, source, loops, 1, count, [&](auto* to, auto* from) {
      kernel.mirror_items(to, from, run, pixels.count, intptr_t(from) + ahead);
    });
    return true;
  }
  if (run == 1 && pixels.target_stride == 3 && pixels.source_stride == 3 && loops[1] == Loop{3, 1, -1}) {
    for_each_row(target, source - 2, loops, 2, count,
                 [&](auto* to, auto* from) { kernel.reverse_rgb(to, from, pixels.count); });
    return true;
  }
  const bool splits =
      pixels.target_stride == run && (pixels.source_stride == 3 * run || (run == 1 && pixels.source_stride == -3));
  const bool joins = pixels.target_stride == 3 * run && pixels.source_stride == run;
  const auto split = run == 1 ? kernel.split_planes : kernel.split_words;
  const auto join = run == 1 ? kernel.join_planes : kernel.join_words;
  for (int i = 1; (run == 1 || run == 4) && (splits || joins) && i < count; ++i) {
    const Loop channels = loops[i];
    if (channels.count != 3 || (splits ? channels.source_stride : channels.target_stride) != run) continue;
    std::swap(loops[1], loops[i]);
    for_each_row(target, source, loops, 2, count, [&](auto* to, auto* from) {
      if (joins) return join(to, from, channels.source_stride, pixels.count);
      if (pixels.source_stride > 0) return split(to, channels.target_stride, from, pixels.count);
      constexpr int64_t kPart = 1024;
      uint8_t mirrored[3 * kPart];
      for (int64_t x = 0; x < pixels.count; x += kPart) {
        const int64_t width = std::min(kPart, pixels.count - x);
        kernel.mirror_items(mirrored, from - 3 * x, 3, width,
                            intptr_t(from) + loops[2].source_stride - 3 * (x + width));
        split(to + x, channels.target_stride, mirrored, width);
      }
    });
    return true;
  }
  return false;
}

// Beats memcpy where the source is not in cache, and the hardware prefetcher falls behind: in rows, or in megabytes.
bool copy_long_runs(char* target, const char* source, const Loop* loops, int count, int64_t run) {
  constexpr int64_t kAhead = 2048, kMinSingleRun = 1 << 20;
  if (run < (count ? kMinLongRun : kMinSingleRun) || (count && loops[0].source_stride == 0)) return false;
  const auto ahead = [&](int64_t stride) { return count && stride != run ? stride * (1 + kAhead / run) : kAhead; };
  const int64_t target_ahead = ahead(loops[0].target_stride), source_ahead = ahead(loops[0].source_stride);
  const auto copy = movement_kernels().copy_long_run;
  for_each_row(target, source, loops, 0, count, [&](auto* to, auto* from) {
    copy(reinterpret_cast<char*>(to), reinterpret_cast<const char*>(from), run, target_ahead, source_ahead);
  });
  return true;
}

constexpr int64_t kBlock = 16, kMaxSplitPixel = 64;

// Transposes a block of interleaved pixels into planes.
void transpose_into_planes(uint8_t* target, int64_t target_pitch, const uint8_t* source, int64_t source_pitch,
                           int64_t run, const Loop& channels) {
  const auto transpose = movement_kernels().transpose_block;
  const int64_t row = kBlock * run;
  uint8_t turned[kBlock * kBlock * kMaxSplitPixel];
  for (int64_t part = 0; part < channels.count; ++part)
    transpose(turned + part * kBlock * row, row, source + part * row, source_pitch, run);
  for (int64_t c = 0; c < channels.count; ++c) {
    for (int64_t at = 0; at < row; at += kBlock) {
      uint8_t* to = target + c * channels.target_stride + at;
      const uint8_t* from = turned + c * row + at;
      for (int64_t j = 0, pitch = channels.count * row; j < kBlock; ++j)
        std::memcpy(to + j * target_pitch, from + j * pitch, kBlock);
    }
  }
}

// Where the target's rows run down the source's columns, blocks use all of each cache line that they touch.
bool copy_transposed(char* target, const char* source, Loop* loops, int count, int64_t run) {
  const Loop down = loops[0];
  if (run >= kMinLongRun || down.target_stride != run || down.count < kBlock) return false;
  const auto find_row = [&](int64_t item) {
    return std::find_if(loops + 1, loops + count,
                        [&](const Loop& loop) { return loop.count >= kBlock && std::abs(loop.source_stride) == item; });
  };
  // `copy_runs` moves these sizes faster, unless all of a column's pixels compete for one set of the cache.
  const bool prefers_runs = (run == 6 || run == 8 || run == 12) && down.source_stride % 4096;
  const bool has_row = find_row(run) != loops + count;
  if (has_row && prefers_runs) return false;
  Loop channels{1, 0, 0};
  if (!has_row) {
    Loop* const found = std::find_if(loops + 1, loops + count, [&](const Loop& loop) {
      return loop.source_stride == run && loop.count * run <= kMaxSplitPixel &&
             find_row(loop.count * run) != loops + count;
    });
    if (found == loops + count) return false;
    channels = std::exchange(*found, loops[--count]);
  }
  const int64_t pixel = channels.count * run, tile = pixel <= 4 ? 4 * kBlock : kBlock;
  Loop across = std::exchange(*find_row(pixel), loops[1]);
  if (across.source_stride < 0) {
    target += (across.count - 1) * across.target_stride, source -= (across.count - 1) * pixel;
    across.target_stride *= -1;
  }
  const auto transpose = movement_kernels().transpose_block;
  for_each_row(target, source, loops, 2, count, [&](uint8_t* first_target, const uint8_t* first_source) {
    for (int64_t left = 0; left < across.count; left += tile) {
      for (int64_t top = 0; top < down.count; top += kBlock) {
        for (int64_t y = top + 2 * kBlock; y < std::min(top + 3 * kBlock, down.count); ++y)
          prefetch(first_source + y * down.source_stride + left * pixel, tile * pixel + 1);
        // The last blocks overlap those before them.
        for (int64_t column = left; column < std::min(left + tile, across.count); column += kBlock) {
          const int64_t y = std::min(top, down.count - kBlock), x = std::min(column, across.count - kBlock);
          uint8_t* to = first_target + y * run + x * across.target_stride;
          const uint8_t* from = first_source + y * down.source_stride + x * pixel;
          if (channels.count == 1) {
            transpose(to, across.target_stride, from, down.source_stride, run);
          } else {
            transpose_into_planes(to, across.target_stride, from, down.source_stride, run, channels);
          }
        }
      }
    }
  });
  return true;
}

}  // namespace

void copy_elements(const View& target, const View& source) {
  if (target.volume() == 0) return;
  int64_t run = item_size(target.dtype);
  Loop loops[kMaxAxes] = {{1, 0, 0}};  // innermost first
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
  if (copy_rgb(target.data, source.data, loops, count, run)) return;
  if (count > 1 && copy_transposed(target.data, source.data, loops, count, run)) return;
  if (copy_long_runs(target.data, source.data, loops, count, run)) return;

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
