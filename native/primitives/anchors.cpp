#include "kernels/anchors.h"

#include <algorithm>

#include "runtime/primitive.h"

namespace stoker::primitives {
namespace {

template <class T>
const T* elements(Step& step, const View& input, DType dtype) {
  expect(input.dtype == dtype, "an input of another type");
  return reinterpret_cast<const T*>(step.dense(input).data);
}

}  // namespace

STOKER_PRIMITIVE(match_anchors, const View& boxes, const View& anchors, float threshold) {
  const float *corners = elements<float>(step, boxes, DType::f32), *planes = elements<float>(step, anchors, DType::f32);
  const int64_t box_count = boxes.volume() / 4, count = step.expected().volume();
  expect(step.expected().dtype == DType::i32 && anchors.volume() == 4 * count, "a match for each anchor");
  auto* owner = reinterpret_cast<int32_t*>(step.output().data);
  float* best = step.scratch<float>(count);
  std::fill_n(owner, count, 0);
  std::fill_n(best, count, 0.f);
  for (int64_t i = 0; i < box_count; ++i) {
    const float* box = corners + 4 * i;
    if (!std::all_of(box, box + 4, [](float edge) { return std::isfinite(edge); }))
      throw SampleError("box " + std::to_string(i) + " has an edge that is not a finite number");
    const int64_t closest = anchor_kernels().update_matches(best, owner, planes, count, box, int32_t(i + 1));
    best[closest] = 2, owner[closest] = int32_t(i + 1);  // beyond any overlap and threshold
  }
  for (int64_t i = 0; i < count; ++i) owner[i] &= -int32_t(best[i] > threshold);
}

STOKER_PRIMITIVE(encode_matches, const View& boxes, const View& matches, const View& anchors, bool as_offsets,
                 float scale, const List<float>& means, const List<float>& deviations) {
  const float *corners = elements<float>(step, boxes, DType::f32),
              *anchor_data = elements<float>(step, anchors, DType::f32);
  const int32_t* numbers = elements<int32_t>(step, matches, DType::i32);
  const int64_t box_count = boxes.volume() / 4, count = matches.volume();
  expect(step.expected().dtype == DType::f32 && step.expected().volume() == 4 * count && anchors.volume() == 4 * count,
         "four numbers for each anchor");

  auto* output = reinterpret_cast<float*>(step.output().data);
  as_offsets ? std::fill_n(output, 4 * count, 0.f) : std::copy_n(anchor_data, 4 * count, output);
  for (int64_t i = 0; i < count; ++i) {
    if (numbers[i] == 0) continue;
    expect(numbers[i] > 0 && numbers[i] <= box_count, "a match among the boxes");
    const float *box = corners + 4 * int64_t(numbers[i] - 1), *anchor = anchor_data + 4 * i;
    for (int axis = 0; axis < 2; ++axis) {
      float centre = 0.5f * (box[axis] + box[axis + 2]), size = box[axis + 2] - box[axis];
      if (as_offsets) {
        const float anchor_size = anchor[axis + 2] * scale;
        centre = ((centre * scale - anchor[axis] * scale) / anchor_size - means[axis]) / deviations[axis];
        size = (std::log(size * scale / anchor_size) - means[axis + 2]) / deviations[axis + 2];
      }
      output[4 * i + axis] = centre, output[4 * i + axis + 2] = size;
    }
  }
}

}  // namespace stoker::primitives
