#include "kernels/anchors.h"

#include <algorithm>

#include "runtime/step.h"

namespace stoker::primitives {
namespace {

template <class T>
const T* elements(Step& step, int input, DType dtype) {
  expect(step.input(input).dtype == dtype, "an input of another type");
  return reinterpret_cast<const T*>(step.dense(step.input(input)).data);
}

}  // namespace

STOKER_PRIMITIVE(match_anchors) {
  const float *boxes = elements<float>(step, 0, DType::f32), *planes = elements<float>(step, 1, DType::f32);
  const int64_t box_count = step.input(0).volume() / 4, count = step.expected().volume();
  const auto threshold = float(step.real());
  expect(step.expected().dtype == DType::i32 && step.input(1).volume() == 4 * count, "a match for each anchor");
  auto* owner = reinterpret_cast<int32_t*>(step.output().data);
  float* best = step.scratch<float>(count);
  std::fill_n(owner, count, 0);
  std::fill_n(best, count, 0.f);
  for (int64_t i = 0; i < box_count; ++i) {
    const float* box = boxes + 4 * i;
    if (!std::all_of(box, box + 4, [](float edge) { return std::isfinite(edge); }))
      throw SampleError("box " + std::to_string(i) + " has an edge that is not a finite number");
    const int64_t closest = anchor_kernels().update_matches(best, owner, planes, count, box, int32_t(i + 1));
    best[closest] = 2, owner[closest] = int32_t(i + 1);  // beyond any overlap and threshold
  }
  for (int64_t i = 0; i < count; ++i) owner[i] &= -int32_t(best[i] > threshold);
}

STOKER_PRIMITIVE(encode_matches) {
  const float *boxes = elements<float>(step, 0, DType::f32), *anchors = elements<float>(step, 2, DType::f32);
  const int32_t* matches = elements<int32_t>(step, 1, DType::i32);
  const int64_t box_count = step.input(0).volume() / 4, count = step.input(1).volume();
  expect(step.expected().dtype == DType::f32 && step.expected().volume() == 4 * count &&
             step.input(2).volume() == 4 * count,
         "four numbers for each anchor");
  const bool as_offsets = step.integer();
  const auto scale = float(step.real());
  float means[4], deviations[4];
  for (float& mean : means) mean = float(step.real());
  for (float& deviation : deviations) deviation = float(step.real());

  auto* output = reinterpret_cast<float*>(step.output().data);
  as_offsets ? std::fill_n(output, 4 * count, 0.f) : std::copy_n(anchors, 4 * count, output);
  for (int64_t i = 0; i < count; ++i) {
    if (matches[i] == 0) continue;
    expect(matches[i] > 0 && matches[i] <= box_count, "a match among the boxes");
    const float *box = boxes + 4 * int64_t(matches[i] - 1), *anchor = anchors + 4 * i;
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
