#include "primitives/runs.h"

#include <cstring>
#include <limits>

namespace stoker::primitives {

STOKER_PRIMITIVE(gather_runs) {
  const View source = step.dense(step.input(0)), table = step.dense(step.input(1));
  const View& output = step.output();
  expect(table.dtype == DType::i32 && table.ndim == 2 && table.shape[1] >= 2, "a run table");
  expect(source.ndim > 0 && source.dtype == output.dtype && source.volume(1) == output.volume(1), "rows of one size");
  const int64_t row_bytes = source.volume(1) * item_size(source.dtype);
  for (int64_t run = 1, filled = 0; filled < output.shape[0]; ++run) {
    expect(run < table.shape[0], "enough runs");
    const int32_t* entry = reinterpret_cast<const int32_t*>(table.data) + run * table.shape[1];
    const int64_t start = entry[0], length = entry[1];
    expect(start >= 0 && length >= 0 && start + length <= source.shape[0] && filled + length <= output.shape[0],
           "a run inside the source and the result");
    std::memcpy(output.data + filled * row_bytes, source.data + start * row_bytes, length * row_bytes);
    filled += length;
  }
}

STOKER_PRIMITIVE(polygon_runs) {
  const View id_view = step.dense_as(step.input(0), DType::i32), table = step.dense_as(step.input(1), DType::i32);
  const int64_t vertices = step.integer();
  const bool renumber = step.integer();
  const auto* ids = reinterpret_cast<const int32_t*>(id_view.data);
  const auto* polygons = reinterpret_cast<const int32_t*>(table.data);
  const int64_t id_count = id_view.volume(), count = table.volume() / 3;

  std::vector<int32_t> sorted_ids(ids, ids + id_count);
  std::sort(sorted_ids.begin(), sorted_ids.end());
  if (const auto twice = std::adjacent_find(sorted_ids.begin(), sorted_ids.end()); twice != sorted_ids.end())
    throw SampleError("mask_ids holds " + std::to_string(*twice) + " twice");

  std::vector<std::pair<int32_t, int64_t>> by_mask(count);
  for (int64_t i = 0; i < count; ++i) by_mask[i] = {polygons[3 * i], i};
  std::sort(by_mask.begin(), by_mask.end());

  RunWriter runs(step, count, 5);
  for (int64_t i = 0; i < id_count; ++i) {
    auto at = std::lower_bound(by_mask.begin(), by_mask.end(), std::pair<int32_t, int64_t>(ids[i], 0));
    if (at == by_mask.end() || at->first != ids[i])
      throw SampleError("mask_ids holds " + std::to_string(ids[i]) + ", but no polygon belongs to that mask");
    for (; at != by_mask.end() && at->first == ids[i]; ++at) {
      const int32_t start = polygons[3 * at->second + 1], end = polygons[3 * at->second + 2];
      if (start < 0 || end < start || end > vertices)
        throw SampleError("polygon " + std::to_string(at->second) + " runs from vertex " + std::to_string(start) +
                          " to " + std::to_string(end) + ", but there are " + std::to_string(vertices) + " vertices");
      const int32_t length = end - start, before = runs.total_length();
      if (length > std::numeric_limits<int32_t>::max() - before) throw SampleError("the masks have too many vertices");
      runs.add({start, length, renumber ? int32_t(i) : ids[i], before, before + length});
    }
  }
}

}  // namespace stoker::primitives
