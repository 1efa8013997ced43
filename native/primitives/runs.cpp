#include "primitives/runs.h"

#include <cstring>
#include <limits>

namespace stoker::primitives {

STOKER_PRIMITIVE(gather_runs, const View& source, const View& runs) {
  const View rows = step.dense(source), table = step.dense(runs);
  const View& output = step.output();
  expect(table.dtype == DType::i32 && table.ndim == 2 && table.shape[1] >= 2, "a run table");
  expect(rows.ndim > 0 && rows.dtype == output.dtype && rows.volume(1) == output.volume(1), "rows of one size");
  const int64_t row_bytes = rows.volume(1) * item_size(rows.dtype);
  for (int64_t run = 1, filled = 0; filled < output.shape[0]; ++run) {
    expect(run < table.shape[0], "enough runs");
    const int32_t* entry = reinterpret_cast<const int32_t*>(table.data) + run * table.shape[1];
    const int64_t start = entry[0], length = entry[1];
    expect(start >= 0 && length >= 0 && start + length <= rows.shape[0] && filled + length <= output.shape[0],
           "a run inside the source and the result");
    std::memcpy(output.data + filled * row_bytes, rows.data + start * row_bytes, length * row_bytes);
    filled += length;
  }
}

STOKER_PRIMITIVE(polygon_runs, const View& masks, const View& polygons, int64_t vertex_count, bool renumber) {
  const View id_view = step.dense_as(masks, DType::i32), table = step.dense_as(polygons, DType::i32);
  const auto* ids = reinterpret_cast<const int32_t*>(id_view.data);
  const auto* rows = reinterpret_cast<const int32_t*>(table.data);
  const int64_t id_count = id_view.volume(), count = table.volume() / 3;

  std::vector<int32_t> sorted_ids(ids, ids + id_count);
  std::sort(sorted_ids.begin(), sorted_ids.end());
  if (const auto twice = std::adjacent_find(sorted_ids.begin(), sorted_ids.end()); twice != sorted_ids.end())
    throw SampleError("mask_ids holds " + std::to_string(*twice) + " twice");

  std::vector<std::pair<int32_t, int64_t>> by_mask(count);
  for (int64_t i = 0; i < count; ++i) by_mask[i] = {rows[3 * i], i};
  std::sort(by_mask.begin(), by_mask.end());

  RunWriter runs(step, count, 5);
  for (int64_t i = 0; i < id_count; ++i) {
    auto at = std::lower_bound(by_mask.begin(), by_mask.end(), std::pair<int32_t, int64_t>(ids[i], 0));
    if (at == by_mask.end() || at->first != ids[i])
      throw SampleError("mask_ids holds " + std::to_string(ids[i]) + ", but no polygon belongs to that mask");
    for (; at != by_mask.end() && at->first == ids[i]; ++at) {
      const int32_t start = rows[3 * at->second + 1], end = rows[3 * at->second + 2];
      if (start < 0 || end < start || end > vertex_count)
        throw SampleError("polygon " + std::to_string(at->second) + " runs from vertex " + std::to_string(start) +
                          " to " + std::to_string(end) + ", but there are " + std::to_string(vertex_count) +
                          " vertices");
      const int32_t length = end - start, before = runs.total_length();
      if (length > std::numeric_limits<int32_t>::max() - before) throw SampleError("the masks have too many vertices");
      runs.add({start, length, renumber ? int32_t(i) : ids[i], before, before + length});
    }
  }
}

}  // namespace stoker::primitives
