// Primitives that read at indices which a tensor holds.

#include <algorithm>
#include <cstring>

#include "kernels/tables.h"
#include "primitives/broadcast_runs.h"

namespace stoker::primitives {
namespace {

template <class Entry, class Index>
void look_up_any(const Runs& runs, const View& output, const View& indices, const View& table) {
  const uint64_t size = table.shape[table.ndim - 1];
  runs.for_each_run([&](int64_t element, int64_t entry) {
    const int64_t channels = runs.channels, count = runs.length * channels;
    const Index* from = reinterpret_cast<const Index*>(indices.data) + element;
    Entry* to = reinterpret_cast<Entry*>(output.data) + element;
    for (int64_t c = 0; c < channels; ++c) {
      const Entry* entries = reinterpret_cast<const Entry*>(table.data) + (entry + c) * size;
      for (int64_t i = c; i < count; i += channels) to[i] = entries[std::min(uint64_t(from[i]), size - 1)];
    }
  });
}

template <class Index>
void look_up_at(const Runs& runs, const View& output, const View& indices, const View& table) {
  const int64_t item = item_size(table.dtype);
  (item == 1   ? look_up_any<uint8_t, Index>
   : item == 2 ? look_up_any<uint16_t, Index>
   : item == 4 ? look_up_any<uint32_t, Index>
               : look_up_any<uint64_t, Index>)(runs, output, indices, table);
}

// The two tiles whose centres lie on either side of a pixel, and the weight of the second.
struct Neighbours {
  int64_t first, second;
  float weight;

  Neighbours(int64_t pixel, int64_t tile_size, int64_t tiles) {
    const float position = float(pixel) * (1.0f / float(tile_size)) - 0.5f, before = std::floor(position);
    first = std::clamp<int64_t>(int64_t(before), 0, tiles - 1);
    second = std::clamp<int64_t>(int64_t(before) + 1, 0, tiles - 1);
    weight = position - before;
  }
};

}  // namespace

STOKER_PRIMITIVE(lookup, const View& indices, const View& table) {
  const View& output = step.output();
  const View keys = step.dense(broadcast_to(indices, output)), entries = step.dense(table);
  expect(entries.dtype == output.dtype && entries.volume() > 0, "a table of the result's type");
  const Runs runs(output, entries, entries.ndim - 1);
  const int64_t item = item_size(entries.dtype), size = entries.shape[entries.ndim - 1];
  if (keys.dtype == DType::u8 && (size == kLevels || (size > kLevels && runs.channels == 1))) {
    return runs.for_each_run([&](int64_t element, int64_t entry) {
      table_kernels().look_up(output.data + element * item, reinterpret_cast<uint8_t*>(keys.data) + element,
                              entries.data + entry * size * item, item, runs.channels, runs.length);
    });
  }
  visit_type(keys.dtype, [&]<class Index>(Index) {
    expect(std::is_integral_v<Index>, "integer indices");
    if constexpr (std::is_integral_v<Index>) look_up_at<Index>(runs, output, keys, entries);
  });
}

STOKER_PRIMITIVE(blended_lookup, const View& source, const View& tables, std::array<int64_t, 2> tile) {
  const View& output = step.output();
  const View image = step.dense(source, 1), entries = step.dense(tables);
  const int64_t tile_height = tile[0], tile_width = tile[1];
  expect(image.dtype == DType::u8 && entries.dtype == DType::u8 && output.dtype == DType::u8, "bytes");
  expect(image.ndim == 3 && output.ndim == 3 && std::equal(&image.shape[0], &image.shape[3], &output.shape[0]),
         "a result of the image's shape");
  const int64_t channels = image.shape[2], count = image.volume(1), pitch = entries.volume(1);
  expect(entries.ndim == 4 && entries.volume() > 0 && entries.shape[2] == channels && entries.shape[3] == kLevels,
         "a table for each tile and channel");
  expect(tile_height > 0 && tile_width > 0 && pitch <= INT32_MAX, "tiles of a usable size");

  int32_t *left = step.scratch<int32_t>(2 * count), *right = left + count;
  float* weight = step.scratch<float>(count);
  for (int64_t x = 0, i = 0; x < image.shape[1]; ++x) {
    const Neighbours across(x, tile_width, entries.shape[1]);
    for (int64_t c = 0; c < channels; ++c, ++i) {
      left[i] = int32_t((across.first * channels + c) * kLevels);
      right[i] = int32_t((across.second * channels + c) * kLevels);
      weight[i] = across.weight;
    }
  }
  uint16_t* pairs = step.scratch<uint16_t>(pitch);
  for (int64_t y = 0, paired = -1; y < image.shape[0]; ++y) {
    const Neighbours down(y, tile_height, entries.shape[0]);
    if (paired != down.first + down.second) {
      paired = down.first + down.second;
      const auto* upper = reinterpret_cast<const uint8_t*>(entries.data) + down.first * pitch;
      const auto* lower = reinterpret_cast<const uint8_t*>(entries.data) + down.second * pitch;
      for (int64_t i = 0; i < pitch; ++i) pairs[i] = uint16_t(upper[i] | lower[i] << 8);
    }
    table_kernels().blend_tables(reinterpret_cast<uint8_t*>(output.block(y, 1)),
                                 reinterpret_cast<uint8_t*>(image.block(y, 1)), pairs, {left, right, weight},
                                 down.weight, count);
  }
}

STOKER_PRIMITIVE(take, const View& source, int64_t axis, Parameter indices) {
  const View& output = step.output();
  expect(axis >= 0 && axis < output.ndim && source.ndim == output.ndim && source.dtype == output.dtype,
         "an axis of the source");
  for (int other = 0; other < output.ndim; ++other)
    expect(other == axis || source.shape[other] == output.shape[other], "the source's other extents");
  const int64_t count = output.shape[axis], part = output.volume(int(axis) + 1) * item_size(output.dtype);
  for (int64_t i = 0; i < count; ++i)
    expect(indices.integer(i) >= 0 && indices.integer(i) < source.shape[axis], "an index inside the axis");

  if (const int64_t size = count * part; size <= 16 && count == source.shape[axis]) {
    uint8_t order[16];
    for (int64_t i = 0; i < size; ++i) order[i] = uint8_t(indices.integer(i / part) * part + i % part);
    return table_kernels().shuffle_pixels(reinterpret_cast<uint8_t*>(output.data),
                                          reinterpret_cast<uint8_t*>(step.dense(source).data), order, int(size),
                                          output.volume(0, int(axis)));
  }
  for (int64_t i = 0; i < count; ++i)
    copy_elements(output.slice(int(axis), i, 1), source.slice(int(axis), indices.integer(i), 1));
}

}  // namespace stoker::primitives
